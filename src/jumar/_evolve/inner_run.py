"""A run that is part of another run's trial. It ends with one sealed measurement and no verdict."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from jumar._kernel import loop
from jumar._kernel.budget import Budget, Limits, OwnTime
from jumar._kernel.conversation import Effort, Prompt
from jumar._kernel.errors import (
    AgentBroken,
    AgentRefused,
    BudgetExhausted,
    JumarError,
    LabError,
    ModelSilent,
    PromptsRefused,
)
from jumar._kernel.ledger.records import Look, Planned, Returned, SeedsChosen
from jumar._kernel.ledger.state import State
from jumar._kernel.plan import Reserve, TrialCost, original_price
from jumar._kernel.protocols import AgentHost, Measure, Meter, Model
from jumar._kernel.search.scheduler import Scheduler
from jumar._kernel.search.search import Search, answers, require_a_reply
from jumar._kernel.stages import Choice
from jumar._kernel.trials import Trials

_SEALED_MARGIN = 1.5


def solve(
    state: State, task: Trials, agent: AgentHost, model: Model | None, parent: Budget, failures: int
) -> None:
    """`task` has had its preflight. Whatever is the agent's fault ends up in `state.returned`."""
    parent = Budget(Limits(), parent, OwnTime())
    search = Search(
        agent, model and _NeverSilent(model), scheduler=SerialScheduler(), most_failures=failures
    )
    parts = loop.Parts(
        measure=_Inspected(task.measure), proposer=_Pick(search, parent), judge=SealedTrial()
    )
    _inherit(Trials(state, parts.measure), task.state)
    try:
        loop.run(state, parts, state.limits, parent)
    except (AgentBroken, AgentRefused, PromptsRefused) as error:
        state.record(Returned(failure=str(error)))


def _inherit(trials: Trials, checked: State) -> None:
    """Take the original's trials from the task's own preflight, so no inner run pays for it."""
    if (state := trials.state).plan:
        return
    for trial in checked.trials[0]:
        copy = replace(trial, calls=())
        if trial.phase == "preflight" and copy not in state.trials[0]:
            state.ledger.put(checked.ledger.get(trial.detail))
            state.record(copy)
    if checked.redraw and not state.redraw:
        state.record(SeedsChosen(redraw=checked.redraw))
    reserve = SealedTrial().plan(trials, state.limits)
    state.record(
        Planned(
            limits=state.limits,
            looks=reserve.looks,
            verdict_seconds=reserve.cost.seconds,
            verdict_cost=reserve.cost.cost,
            search_trials=state.limits.trials,
        )
    )


class SealedTrial:
    """The `Judge` of an inner run."""

    def plan(self, trials: Trials, limits: Limits) -> Reserve:
        state = trials.state
        cost = TrialCost(0.0, _SEALED_MARGIN * original_price(state, state.task.final_split).cost)
        return Reserve((Look(1, 0.0),), cost, cost)

    def judge(self, trials: Trials, budget: Budget) -> None:
        state = trials.state
        assert state.submission
        budget.deadline = math.inf  # the task's own time limit bounds this trial
        pick, seed = state.submission.candidate, state.submission.seeds[0]
        try:
            trial = trials.run(budget, pick, "verdict", state.task.final_split, seed)
        except BudgetExhausted:
            state.record(Returned(failure="Its pick cost more on the sealed split than was left."))
            return
        # Only the status: a message from the sealed split may quote its data.
        failure = f"Its pick failed on the sealed split ({trial.status})."
        state.record(Returned(score=trial.score, failure=failure if trial.score is None else None))


class SerialScheduler(Scheduler):
    """Inner runs go side by side, each in one slot, so that the machine's size changes no grade."""

    def steps_at_once(self, trials: Trials, budget: Budget) -> int:
        return 1

    def choose(self, trials: Trials, ask_agent: Callable[[], int]) -> int:
        return ask_agent()  # its one sealed trial starts cold


@dataclass(frozen=True)
class _Pick:
    """An agent that got no reply has lost, unless the provider was only too slow to give one."""

    search: Search
    parent: Budget

    def propose(self, trials: Trials, budget: Budget) -> Choice:
        stopped_by = self.search.take_steps(trials, budget)
        if stopped_by == "time" and not getattr(self.search.model, "refused", False):
            require_a_reply(trials.state)
        return Choice(self.search.choose(trials, self.parent), stopped_by)


class _Inspected:
    """A task's `Measure`, which the outer run inspects once for all of its inner runs."""

    def __init__(self, task: Measure) -> None:
        self.slots, self.measure, self.explain = task.slots, task.measure, task.explain

    def verify(self, meter: Meter) -> list[str]:
        return []


@dataclass
class _NeverSilent:
    """A provider's outage ends the run. Were it only a lost step, the agent would pay for it."""

    model: Model
    refused: bool = False
    """Whether the provider turned a prompt down, which is the agent's own fault."""

    @property
    def effort(self) -> Effort | None:
        return self.model.effort

    def ask(self, prompt: Prompt, meter: Meter) -> str:
        try:
            try:
                return self.model.ask(prompt, meter)
            except ModelSilent as error:
                if not answers(self.model, meter):
                    raise JumarError(str(error)) from None
            return self.model.ask(prompt, meter)  # if it alone fails again, the prompt is at fault
        except LabError:
            self.refused = True
            raise
