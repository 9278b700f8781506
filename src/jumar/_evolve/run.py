"""An evolve run on disk: giving the kernel its parts, and carrying it on."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NoReturn

from jumar._evolve.acceptance import Argmax, Race
from jumar._evolve.follow_up import KEPT_BACK, follow_up
from jumar._evolve.grading import AgentMeasure
from jumar._evolve.inner_runs import InnerRuns, PreparedTask, billed, settle_after_a_kill
from jumar._evolve.recursive import RecursiveHost
from jumar._evolve.result import EvolveResult, evolve_result
from jumar._evolve.setup import EvolveSetup, TaskFolder
from jumar._hosts.access import AgentHostFactory
from jumar._kernel import loop
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import BudgetExhausted, InputError
from jumar._kernel.meter import LedgerMeter
from jumar._kernel.preflight import preflight
from jumar._kernel.protocols import AgentHost
from jumar._kernel.task import Files
from jumar._kernel.trials import Trials
from jumar._runs import run as _runs
from jumar._runs.folder import FOLDER
from jumar._runs.parts import measure_of, model_of, pool_of
from jumar._runs.settings import Placement, Settings, command_line
from jumar._trials.slots import cores, is_timed


class EvolveRun(_runs.Run):
    """The folder's `task/` is the starting agent, and its `agent/` the outer one."""

    @cached_property
    def evolution(self) -> EvolveSetup:
        return EvolveSetup.model_validate(self.state.started.setup)

    @property
    def snapshot(self) -> NoReturn:
        raise InputError(
            f"Run {self.folder.id} evolved an agent, and has no files of yours to change. Write "
            f"the agent to a folder with: jumar evolve export FOLDER {self.folder.name}"
        )

    def result(self) -> EvolveResult:
        return evolve_result(super().result(), self.state, self.evolution)

    def encode(self, files: Files) -> dict[str, bytes]:
        return {path: text.encode() for path, text in files.items()}

    def reproduction(self) -> dict[str, str]:
        outer, method = self.evolution.settings, self.evolution.method
        own = {
            key: getattr(method.settings, key) for key in ("model", "base_url", "price", "effort")
        }
        flags = {
            "from": method.branch,
            "outer": outer.agent,
            **outer.model_dump(exclude={"agent"}),
            **{f"inner_{key}": value for key, value in (own | vars(method.limits)).items()},
            **method.model_dump(exclude={"settings", "limits", "branch", "follow_up"}),
            **vars(self.state.limits),
            "seed": self.state.started.seed,
        }
        agent = [] if method.branch else [method.settings.agent or ""]
        return {"Command": command_line(["evolve", *agent], flags)}

    def sit(self, limits: Limits, placement: Placement, user: _runs.Callbacks) -> None:
        state, interventions = self.state, self.interventions(user)
        settle_after_a_kill(self.folder, state)
        with self.keeping_work(), self._parts(placement, limits) as (parts, grader):
            loop.run(state, replace(parts, interventions=interventions), limits)
            if self.evolution.method.follow_up:
                state.warn("Now the lineage and the control, on the verdict's seeds.")
                budget = loop.what_is_left(state, limits, None)
                try:
                    with suppress(BudgetExhausted):  # the result says what is missing
                        follow_up(state, grader, budget)
                finally:
                    budget.cancel()

    @contextmanager
    def _parts(
        self, placement: Placement, limits: Limits
    ) -> Iterator[tuple[loop.Parts, AgentMeasure]]:
        folder, setup = self.folder, placement.applied_to(self.evolution)
        method = setup.method
        with ExitStack() as stack:
            scratch = stack.enter_context(folder.scratch())
            grounds, hosts, workers = stack.enter_context(self._grounds(scratch, setup.settings))
            self._check(grounds, limits)
            inner = partial(model_of, method.settings, capped=method.limits.cost is not None)
            inner_runs = InnerRuns(folder, hosts, inner, workers)
            agent: AgentHost = stack.enter_context(hosts.host(folder.agent))
            if method.recursive:
                seat = RecursiveHost(self.state, agent, partial(hosts.host, folder.snapshot))
                agent = stack.enter_context(closing(seat))
            grader = AgentMeasure(inner_runs, grounds, method.limits, self.state.task.original)
            parts = loop.Parts(
                measure=grader,
                agent=agent,
                model=stack.enter_context(model_of(setup.settings, capped=limits.cost is not None)),
                earlier_looks=lambda: folder.earlier_sealed_looks(setup.sealed_hashes),
                acceptance=(Race if method.accept == "race" else Argmax)(method.seeds),
                labels=False,
                kept_back=KEPT_BACK * method.follow_up,
            )
            yield parts, grader

    @contextmanager
    def _grounds(
        self, scratch: Path, outer: Settings
    ) -> Iterator[tuple[list[PreparedTask], AgentHostFactory, int]]:
        """No task's trials, and no agent, can read another task's hidden files or any ledger."""
        entries, method = self.evolution.tasks, self.evolution.method
        with ExitStack() as stack:
            runs = [
                stack.enter_context(_runs.opened(TaskFolder.of(self.folder, e))) for e in entries
            ]
            secrets = [(r.folder.root / p).resolve() for r in runs for p in r.setup.layout.guarded]
            pool = stack.enter_context(pool_of(outer, [run.setup.config for run in runs]))
            measures, workers = [], pool.shape.slots if pool else outer.workers or cores()
            for number, run in enumerate(runs):
                (place := scratch / f"t{number}").mkdir()
                opening = measure_of(
                    run.folder,
                    Placement(1 if is_timed(run.snapshot) else workers).applied_to(run.setup),
                    run.state.task,
                    place,
                    capped=method.limits.cost is not None,
                    elsewhere=[*secrets, scratch, self.folder.root / FOLDER],
                    pool=pool,
                )
                measures.append(stack.enter_context(opening))
            hosts = AgentHostFactory(
                [m.setting for m in measures], scratch, sandbox=method.settings.sandbox
            )
            yield (
                list(map(PreparedTask, entries, measures, (run.state for run in runs))),
                hosts,
                workers,
            )

    def _check(self, grounds: Sequence[PreparedTask], limits: Limits) -> None:
        """Each task's own preflight, once."""
        if self.state.trials.get(0):
            return
        whole = loop.what_is_left(self.state, limits, None)
        for prepared in grounds:
            checked, name = prepared.checked, prepared.entry.name
            file = TaskFolder.of(self.folder, prepared.entry).ledger.relative_to(self.folder.path)
            calls = bool(checked.started.setup["config"]["models"])
            meter, trials = (
                LedgerMeter(self.state, Budget(Limits())),
                Trials(checked, prepared.measure),
            )
            try:
                with billed(meter, file, checked.ledger, 0.0 if calls else None):
                    trials.inspect()
                    preflight(trials, whole, Limits())
            except InputError as error:
                raise InputError(f"The task {name}: {error}") from None
