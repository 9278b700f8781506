"""A control: a second search on the same snapshot, by another agent. Its verdict judges the first
run's submission against its own agent's pick."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from jumar._kernel import loop
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import AgentBroken, InputError
from jumar._kernel.ledger.records import Proposed, Returned
from jumar._kernel.ledger.state import State
from jumar._kernel.stages import Choice, Proposer
from jumar._kernel.task import Version
from jumar._kernel.trials import Trials
from jumar._runs.budget import control_limits
from jumar._runs.create import write_ledger
from jumar._runs.folder import ControlFolder
from jumar._runs.run import Callbacks, opened, state_only
from jumar._runs.settings import Placement
from jumar._runs.task_run import TaskRun
from jumar._verdict.judge import PairedJudge
from jumar._verdict.result import Result, control_of


@dataclass(frozen=True)
class ControlRun(TaskRun):
    compared: Version
    """The first run's submission."""

    @contextmanager
    def parts(self, limits: Limits, placement: Placement, user: Callbacks) -> Iterator[loop.Parts]:
        settings = placement.applied_to(self.setup).settings
        own = settings.model_copy(update={"agent_command": None})
        with self.searching(own, limits, user) as (parts, search):
            # Its verdict compares two searches, so it is no further use of the sealed split.
            proposer = _Against(search, self.compared)
            yield loop.Parts(measure=parts.measure, proposer=proposer, judge=PairedJudge())

    def take_command(self) -> None:
        return None


@dataclass(frozen=True)
class _Against:
    """Enters the first run's submission only once the search is over, so no agent hears of it."""

    search: Proposer
    compared: Version

    def propose(self, trials: Trials, budget: Budget) -> Choice:
        pick, state = self.search.propose(trials, budget), trials.state
        files = {path: state.ledger.put(text) for path, text in self.compared.files.items()}
        modes, number = dict(self.compared.modes), len(state.proposals)
        same = [
            p for p in state.proposals if (p.files, p.modes, p.rejected) == (files, modes, None)
        ]
        if not same:
            state.record(Proposed(candidate=number, parent=0, files=files, modes=modes, rival=True))
        return Choice(same[0].candidate if same else number, pick.stopped_by, pick.candidate)


def run_control(run: TaskRun, limits: Limits, placement: Placement, user: Callbacks) -> None:
    state, setup, folder = run.state, run.setup, ControlFolder(run.folder.path)
    limits = control_limits(limits, setup.settings, setup.config, state.search_trials)
    if not folder.ledger.exists():
        started = replace(state.started, limits=limits, seed=state.seed("control"))
        write_ledger(folder.ledger, started)
    kind = partial(ControlRun, compared=state.version(state.shown))
    with opened(folder, kind, user.watch) as control:
        control.state.warn(f"Now the control, `{setup.settings.control}`.")
        try:
            if not control.state.finished or limits != control.state.limits:
                control.resume(limits, placement, user)
        except (InputError, AgentBroken) as error:  # the run's own verdict still stands
            why = f"The control could not run: {str(error).splitlines()[0]}"
            control.state.record(Returned(failure=why))
            state.warn(why)


def control_result(run: TaskRun, result: Result) -> Result:
    """The run's result, with its control's or with the reason why there is none."""
    if not result.verdict:
        return result
    why = None
    if (folder := ControlFolder(run.folder.path)).ledger.exists():
        with opened(folder, state_only) as state:
            if _keeps_up(state, run.state):
                return replace(result, control=control_of(state, run.setup.settings.control or ""))
            why = state.returned and state.returned.failure
    unfinished = why or f"The control is unfinished: jumar resume {run.folder.name}"
    return replace(result, caveats=(unfinished, *result.caveats))


def _keeps_up(control: State, run: State) -> bool:
    """Whether the control has had the budget behind the verdict that stands, and is judged."""
    ours, theirs = control.judged_limits, run.judged_limits
    # Where the run has no cap on trials, the control may have one.
    return bool(ours and theirs and replace(ours, trials=theirs.trials and ours.trials) == theirs)
