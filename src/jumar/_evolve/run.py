"""An evolve run on disk: giving the kernel its parts, and carrying it on."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from pathlib import Path

from jumar._evolve.acceptance import Argmax, Race
from jumar._evolve.agents import WarmAgents
from jumar._evolve.follow_up import LineageAndControl
from jumar._evolve.grading import AgentMeasure
from jumar._evolve.inner_runs import InnerRuns, PreparedTask, billed, settle_after_a_kill
from jumar._evolve.racing import RacingScheduler
from jumar._evolve.recursive import RecursiveHost
from jumar._evolve.result import EvolveResult, evolve_result
from jumar._evolve.setup import EvolveSetup, TaskFolder
from jumar._hosts.access import AgentHostFactory
from jumar._kernel import loop
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import InputError
from jumar._kernel.meter import LedgerMeter
from jumar._kernel.preflight import preflight
from jumar._kernel.protocols import AgentHost
from jumar._kernel.search.search import Search
from jumar._kernel.trials import Trials
from jumar._project.config import FOLDER
from jumar._runs.budget import require_prices
from jumar._runs.parts import measure_of, model_of, pool_of, runner_factory
from jumar._runs.run import Callbacks, Run, opened
from jumar._runs.search_run import SearchRun
from jumar._runs.settings import Placement, Settings, command_line
from jumar._trials.slots import cores, is_timed
from jumar._verdict.judge import PairedJudge


class EvolveRun(Run):
    """The folder's `task/` is the starting agent, and its `agent/` the outer one."""

    @cached_property
    def evolution(self) -> EvolveSetup:
        return EvolveSetup.model_validate(self.state.started.setup)

    def take_command(self) -> str:
        return f"jumar evolve export my-agent {self.folder.name}"

    def result(self) -> EvolveResult:
        return evolve_result(super().result(), self.state, self.evolution)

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

    @contextmanager
    def parts(self, limits: Limits, placement: Placement, user: Callbacks) -> Iterator[loop.Parts]:
        folder, setup = self.folder, placement.applied_to(self.evolution)
        interventions = self.interventions(user)
        require_prices(setup.settings, [], limits)
        settle_after_a_kill(folder, self.state)
        method = setup.method
        with ExitStack() as stack:
            scratch = stack.enter_context(folder.scratch())
            prepared_tasks, hosts, workers = stack.enter_context(
                self._prepared_tasks(scratch, setup.settings)
            )
            self._check(prepared_tasks, limits)
            inner = partial(model_of, method.settings)
            agents = stack.enter_context(closing(WarmAgents(hosts, folder.snapshot, 2 * workers)))
            inner_runs = InnerRuns(folder, agents, inner, workers)
            agent: AgentHost = stack.enter_context(hosts.host(folder.agent))
            if method.recursive:
                host = RecursiveHost(self.state, agent, partial(hosts.host, folder.snapshot))
                agent = stack.enter_context(closing(host))
            grader = AgentMeasure(
                inner_runs, prepared_tasks, method.limits, self.state.task.original
            )
            model = stack.enter_context(model_of(setup.settings))
            racing = RacingScheduler((Race if method.accept == "race" else Argmax)(method.seeds))
            yield loop.Parts(
                measure=grader,
                proposer=Search(agent, model, interventions=interventions, scheduler=racing),
                judge=PairedJudge(),
                after=[LineageAndControl(grader)] if method.follow_up else [],
                sealed_uses=self.sealed_uses,
            )

    @contextmanager
    def _prepared_tasks(
        self, scratch: Path, outer: Settings
    ) -> Iterator[tuple[list[PreparedTask], AgentHostFactory, int]]:
        """No task's trials, and no agent, can read another task's hidden files or any ledger."""
        entries, method = self.evolution.tasks, self.evolution.method
        with ExitStack() as stack:
            runs = [
                stack.enter_context(opened(TaskFolder.of(self.folder, e), SearchRun))
                for e in entries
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
                    elsewhere=[*secrets, scratch, self.folder.root / FOLDER],
                    pool=pool,
                )
                measures.append(stack.enter_context(opening))
            hosts = AgentHostFactory(
                [m.environment for m in measures], scratch, runner_factory(method.settings.sandbox)
            )
            yield (
                list(map(PreparedTask, entries, measures, (run.state for run in runs))),
                hosts,
                workers,
            )

    def _check(self, prepared_tasks: Sequence[PreparedTask], limits: Limits) -> None:
        """Each task's own preflight, once."""
        if self.state.trials.get(0):
            return
        for prepared in prepared_tasks:
            checked, name = prepared.checked, prepared.entry.name
            file = TaskFolder.of(self.folder, prepared.entry).ledger.relative_to(self.folder.path)
            calls = bool(checked.started.setup["config"]["models"])
            meter, trials = (
                LedgerMeter(self.state, Budget(Limits())),
                Trials(checked, prepared.measure),
            )
            try:
                with (
                    billed(meter, file, checked.ledger, 0.0 if calls else None),
                    loop.budget_left(self.state, limits) as whole,
                ):
                    trials.verify()
                    preflight(trials, whole, Limits())
            except InputError as error:
                raise InputError(f"The task {name}: {error}") from None
