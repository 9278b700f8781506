"""An evolve run on disk: giving the kernel its parts, and carrying it on."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NoReturn

from jumar import _runs
from jumar._evolve.arena import Arena, Ground, billed, settle_after_a_kill
from jumar._evolve.findings import EvolveResult, findings
from jumar._evolve.follow_up import KEPT_BACK, follow_up
from jumar._evolve.grading import Grader
from jumar._evolve.seat import Seat
from jumar._evolve.setup import EvolveSetup, TaskFolder
from jumar._kernel import loop
from jumar._kernel.acceptance import Argmax, Race
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import InputError, Spent
from jumar._kernel.meter import LedgerMeter
from jumar._kernel.preflight import preflight
from jumar._kernel.protocols import AgentHost
from jumar._kernel.task import Files
from jumar._kernel.trials import Trials
from jumar._project.store import FOLDER
from jumar._settings import Machines, Settings, command_line
from jumar._wiring import measure_of, model_of, pool_of
from jumar._workers.hosts import Hosts
from jumar._workers.slots import cores, is_timed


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
        return findings(super().result(), self.state, self.evolution)

    def encode(self, files: Files) -> dict[str, bytes]:
        return {path: text.encode() for path, text in files.items()}

    def recipe(self) -> dict[str, str]:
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

    def sit(self, limits: Limits, machines: Machines, user: _runs.User) -> None:
        state, oversight = self.state, self.oversight(user)
        settle_after_a_kill(self.folder, state)
        with self.keeping_work(), self._parts(machines, limits) as (parts, grader):
            loop.run(state, replace(parts, oversight=oversight), limits)
            if self.evolution.method.follow_up:
                state.warn("Now the lineage and the control, on the verdict's seeds.")
                budget = loop.what_is_left(state, limits, None)
                try:
                    with suppress(Spent):  # the result says what is missing
                        follow_up(state, grader, budget)
                finally:
                    budget.cancel()

    @contextmanager
    def _parts(self, machines: Machines, limits: Limits) -> Iterator[tuple[loop.Parts, Grader]]:
        folder, setup = self.folder, machines.applied_to(self.evolution)
        method = setup.method
        with ExitStack() as stack:
            scratch = stack.enter_context(folder.scratch())
            grounds, hosts, workers = stack.enter_context(self._grounds(scratch, setup.settings))
            self._check(grounds, limits)
            inner = partial(model_of, method.settings, capped=method.limits.cost is not None)
            arena = Arena(folder, hosts, inner, workers)
            agent: AgentHost = stack.enter_context(hosts.host(folder.agent))
            if method.recursive:
                seat = Seat(self.state, agent, partial(hosts.host, folder.snapshot))
                agent = stack.enter_context(closing(seat))
            grader = Grader(arena, grounds, method.limits, self.state.task.original)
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
    def _grounds(self, scratch: Path, outer: Settings) -> Iterator[tuple[list[Ground], Hosts, int]]:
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
                    Machines(1 if is_timed(run.snapshot) else workers).applied_to(run.setup),
                    run.state.task,
                    place,
                    capped=method.limits.cost is not None,
                    elsewhere=[*secrets, scratch, self.folder.root / FOLDER],
                    pool=pool,
                )
                measures.append(stack.enter_context(opening))
            hosts = Hosts([m.setting for m in measures], scratch, sandbox=method.settings.sandbox)
            yield list(map(Ground, entries, measures, (run.state for run in runs))), hosts, workers

    def _check(self, grounds: Sequence[Ground], limits: Limits) -> None:
        """Each task's own preflight, once."""
        if self.state.trials.get(0):
            return
        whole = loop.what_is_left(self.state, limits, None)
        for ground in grounds:
            checked, name = ground.checked, ground.entry.name
            file = TaskFolder.of(self.folder, ground.entry).ledger.relative_to(self.folder.path)
            calls = bool(checked.started.setup["config"]["models"])
            meter, trials = (
                LedgerMeter(self.state, Budget(Limits())),
                Trials(checked, ground.measure),
            )
            try:
                with billed(meter, file, checked.ledger, 0.0 if calls else None):
                    trials.inspect()
                    preflight(trials, whole, Limits())
            except InputError as error:
                raise InputError(f"The task {name}: {error}") from None
