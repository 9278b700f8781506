"""The search: call the agent's `step` whenever there is room, until the budget says stop."""

import math
import sys
from collections import deque
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import KW_ONLY, dataclass, field

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.conversation import Prompt
from jumar._kernel.errors import (
    AgentBroken,
    AgentFailed,
    BudgetExhausted,
    JumarError,
    LabError,
    PromptsRefused,
    StoppedBy,
)
from jumar._kernel.ledger.records import StepBegan, StepEnded
from jumar._kernel.ledger.state import State
from jumar._kernel.meter import LedgerMeter
from jumar._kernel.plan import TrialCost, original_price
from jumar._kernel.protocols import AgentHost, Meter, Model
from jumar._kernel.search.equipment import Audit, Equipment
from jumar._kernel.search.interventions import Interventions
from jumar._kernel.search.lab_server import LabServer
from jumar._kernel.search.looking import GivenProject, Project
from jumar._kernel.search.margins import Margins
from jumar._kernel.search.scheduler import Scheduler
from jumar._kernel.stages import Choice
from jumar._kernel.trials import Trials

MAX_STEPS_WITHOUT_TRIAL = 15
MAX_FAILED_STEPS = 5
_OVERLAPPING = (
    "To keep the slots busy, the model is now asked for several edits at once. That is quicker, "
    "but finds less for each trial. To ask only when a slot is free: --no-overlap"
)


def answers(model: Model, meter: Meter) -> bool:
    """Tells a provider that is down from a prompt that it cannot take."""
    try:
        model.ask(Prompt(user="Reply with the word OK."), meter)
    except (LabError, BudgetExhausted):
        return False
    return True


@dataclass(frozen=True)
class Search:
    """The `Proposer` that has an agent."""

    agent: AgentHost
    model: Model | None = None
    _: KW_ONLY
    models: int = 1
    project: Project | None = None
    audit: Audit = lambda task, files: ()
    interventions: Interventions = field(default_factory=Interventions)
    scheduler: Scheduler = field(default_factory=Scheduler)
    most_failures: int = MAX_FAILED_STEPS
    most_idle: int = MAX_STEPS_WITHOUT_TRIAL
    """After so many steps in a row with no trial, the search has stalled."""

    def propose(self, trials: Trials, budget: Budget) -> Choice:
        state, cap = trials.state, trials.state.limits.trials
        assert state.plan
        if cap and cap <= state.search_trials and not state.plan.search_trials:  # it was cut short
            stopped_by: StoppedBy = "trials"
        else:
            stopped_by = self.take_steps(trials, budget)
            require_a_reply(state)
        margins = Margins.before_verdict(trials, budget)
        return Choice(margins.safest(lambda: self.choose(trials)), stopped_by)

    def take_steps(self, trials: Trials, whole: Budget) -> StoppedBy:
        """Search within `whole`, less the verdict's share."""
        state, share = trials.state, _Share(trials.state, whole)
        budget = share.budget
        self.scheduler.start(trials)
        cut_short = deque(state.open_steps.values())  # replayed first, so nothing paid is lost
        running: dict[Future[BudgetExhausted | JumarError | None], LabServer] = {}
        spent: StoppedBy | None = None
        failures, replays = 0, len(cut_short)
        with ThreadPoolExecutor(sys.maxsize) as pool:
            try:
                while True:
                    stop = spent or self._reason_to_stop(state, budget)
                    room = not stop and len(running) < self.scheduler.steps_at_once(trials, budget)
                    # A replay may need no new trial: the step could have been all but done.
                    if room and ((trial := budget.take_trial()) or replays > 0):
                        began = cut_short.popleft() if cut_short else self._begin(state, budget)
                        server = self._server(trials, budget, began)
                        server.holds_trial = trial
                        running[pool.submit(self._step, server)] = server
                        replays -= 1
                        if len(running) > trials.measure.slots:
                            state.warn(_OVERLAPPING)
                        continue
                    if not running:
                        return stop or "trials"
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        server, ended = running.pop(future), future.result()
                        self.scheduler.step_ended(server.usage)
                        if isinstance(ended, BudgetExhausted):
                            cut_short.append(server.began)
                            # Another step may yet hand a trial back; money and time never return.
                            spent = spent or (None if ended.limit == "trials" else ended.limit)
                            continue
                        failures = failures + 1 if ended else 0
                        # Failures end sooner than trials do, so a wide search sees them in a row.
                        most = max(min(self.most_failures, self.most_idle), len(running) + 1)
                        if ended and failures >= most and not spent:
                            spent = self._give_up(state, ended, failures, budget)
                    share.update()
            finally:
                budget.cancel()

    def _give_up(self, state: State, error: JumarError, failures: int, budget: Budget) -> StoppedBy:
        """Where the model answers other prompts, resuming would only meet these again."""
        said = f"{failures} steps in a row failed. The last: " * (failures > 1) + str(error)
        stuck = isinstance(error, PromptsRefused) and state.history.best.id
        if not (stuck and self.model and answers(self.model, LedgerMeter(state, budget))):
            raise type(error)(said)
        state.warn(
            f"The search ended early, as the model fails on its prompts. {said}", caveat=True
        )
        return "stalled"

    def choose(self, trials: Trials, parent: Budget | None = None) -> int:
        return self.scheduler.choose(trials, lambda: self._ask_agent(trials, parent))

    def _ask_agent(self, trials: Trials, parent: Budget | None) -> int:
        """The agent's final pick; by default, or if that is no valid one, the best believed."""
        state = trials.state
        began = StepBegan(step=state.steps, seen=len(state.feed))
        server = self._server(trials, Budget(Limits(), parent), began)
        try:
            chosen = self.agent.run("choose", server.serve_reads)
        except AgentFailed as failure:
            state.warn(f"The agent's choose() failed, so Jumar chose: {failure}")
            chosen = None
        candidates = state.history.candidates
        if chosen is not None and not (chosen in candidates and candidates[chosen].ok):
            state.warn(f"The agent chose candidate {chosen}, which has no score, so Jumar chose.")
            chosen = None
        return _unsuspected(state, state.history.best.id if chosen is None else chosen)

    def _server(self, trials: Trials, budget: Budget, began: StepBegan) -> LabServer:
        project = self.project or GivenProject(trials.state.task)
        equipment = Equipment(self.model, self.models, project, self.audit)
        return LabServer(trials, equipment, self.interventions, self.scheduler, budget, began)

    def _begin(self, state: State, budget: Budget) -> StepBegan:
        with state.lock:
            self.interventions.take_hints(state)
            began = StepBegan(step=state.steps, seen=len(state.feed), left=_left(state, budget))
            state.record(began)
        return began

    def _step(self, server: LabServer) -> BudgetExhausted | JumarError | None:
        """Returns the limit that cut the step short, or the error that ended it, or None."""
        state, error = server.trials.state, None
        try:
            self.agent.run("step", server.serve)
        except BudgetExhausted as spent:
            return spent
        except AgentFailed as failure:
            error = str(failure)
        finally:
            server.release_trial()
        state.record(StepEnded(step=server.began.step, error=error, stop=server.stop_wanted))
        kind = PromptsRefused if server.model_failed else AgentBroken
        return None if error is None else kind(error)

    def _reason_to_stop(self, state: State, budget: Budget) -> StoppedBy | None:
        with state.lock:
            if state.agent_stopped:
                return "agent"
            if state.steps_without_trial >= self.most_idle:
                return "stalled"
            trial = original_price(state, "public")
        if budget.seconds_left < trial.seconds:
            return "time"
        return "cost" if trial.cost and budget.dollars_left < trial.cost else None


def _left(state: State, budget: Budget) -> int | None:
    """About how many trials the budget still buys, at the rate so far."""
    assert state.plan
    done, cap = state.search_trials, state.limits.trials
    lefts = [math.inf if cap is None else cap - done - len(state.open_steps)]
    if not done:
        lefts.append(state.plan.search_trials or math.inf)
    for left, used in ((budget.seconds_left, state.elapsed), (budget.dollars_left, state.spent)):
        lefts.append(left * done / used if done and used else math.inf)
    return max(int(min(lefts)), 0) if math.isfinite(min(lefts)) else None


def _unsuspected(state: State, chosen: int) -> int:
    """One that the audit doubts is submitted only if no other gains. Its verdict then says so."""
    if not (signs := state.history.candidates[chosen].audit):
        return chosen
    honest = [one for one in state.history.in_order if (one.gain or 0) > 0 and not one.audit]
    if not honest:
        return chosen
    state.warn(f"Candidate {chosen} was passed over. {signs[0]}")
    return max(honest, key=lambda one: one.gain or 0).id


def require_a_reply(state: State) -> None:
    """A search whose model never answered has not failed to find a gain: it has not looked."""
    bills = [state.bills[c.call] for c in state.calls if c.origin and c.call in state.bills]
    errors = [bill.error for bill in bills if bill.error]
    if errors and not any(bill.reply for bill in bills):
        raise JumarError(f"The budget ran out before the model gave any reply: {errors[-1]}")


class _Share:
    """The search's part of the budget."""

    def __init__(self, state: State, whole: Budget) -> None:
        cap = state.limits.trials
        self.budget = Budget(Limits(trials=cap and cap - state.search_trials), parent=whole)
        self._state, self._whole, self._dollars = state, whole, whole.dollars_left
        self.update()

    def update(self) -> None:
        """Keep the verdict's share from the search. It grows if the leader is slow or expensive."""
        state, plan, budget = self._state, self._state.plan, self.budget
        assert plan
        if plan.limits.time is None and plan.limits.cost is None:
            return
        with state.lock:
            leader = TrialCost.of(
                [t for t in state.trials[state.history.best.id] if t.split == "public"]
            )
            original = original_price(state, "public")

        def share(planned: float, ours: float, theirs: float, limit: float | None) -> float:
            grown = planned * (1 + ours / theirs) / 2 if theirs else planned
            return max(planned, min(grown, (limit or 0) / 2))

        seconds = share(plan.verdict_seconds, leader.seconds, original.seconds, plan.limits.time)
        dollars = share(plan.verdict_cost, leader.cost, original.cost, plan.limits.cost)
        budget.deadline = self._whole.deadline - seconds
        budget.cap = max(self._dollars - dollars, budget.spent)
