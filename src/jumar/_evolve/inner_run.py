"""A run that is part of another run's trial. It ends with one sealed measurement and no verdict."""

import math
from dataclasses import dataclass, replace

from jumar._kernel.budget import Budget
from jumar._kernel.errors import (
    AgentBroken,
    AgentRefused,
    BudgetExhausted,
    JumarError,
    LabError,
    ModelSilent,
    PromptsRefused,
)
from jumar._kernel.ledger.records import Look, Planned, Returned
from jumar._kernel.ledger.state import State
from jumar._kernel.loop import Parts, require_a_reply, submit, what_is_left
from jumar._kernel.plan import original_price
from jumar._kernel.protocols import Effort, Meter, Model, Prompt
from jumar._kernel.search.search import MAX_FAILED_STEPS, Search, answers
from jumar._kernel.trials import Trials

_SEALED_MARGIN = 1.5


def inherit(state: State, checked: State) -> None:
    """Take the original's trials from the task's own preflight, so no inner run pays for it."""
    if state.plan:
        return
    for trial in checked.trials[0]:
        copy = replace(trial, calls=())
        if trial.phase == "preflight" and copy not in state.trials[0]:
            state.ledger.put(checked.ledger.get(trial.detail))
            state.record(copy)
    state.record(
        Planned(
            limits=state.limits,
            looks=(Look(1, 0.0),),
            verdict_seconds=0.0,
            verdict_cost=_SEALED_MARGIN * original_price(state, "sealed").cost,
            search_trials=state.limits.trials,
        )
    )


def solve(state: State, parts: Parts, parent: Budget, failed_steps: int = MAX_FAILED_STEPS) -> None:
    """Whatever is the agent's fault ends up in `state.returned`. Anything else is raised."""
    assert state.plan
    if state.returned:
        return
    budget, trials = what_is_left(state, state.limits, parent), Trials(state, parts.measure)
    model = _NeverSilent(parts.model) if parts.model else None
    search = _Serial(
        trials, parts.agent, model, parts.interventions, state.plan, most_failures=failed_steps
    )
    try:
        if not state.submission:
            if (stopped_by := search.run(budget)) == "time" and not (model and model.refused):
                require_a_reply(state)
            submit(state, search.choose(parent), stopped_by)
        assert state.submission
        budget.deadline = math.inf  # the task's own time limit bounds this trial
        pick, seed = state.submission.candidate, state.submission.seeds[0]
        trial = trials.run(budget, pick, "verdict", "sealed", seed)
        # Only the status: a message from the sealed split may quote its data.
        failure = f"Its pick failed on the sealed split ({trial.status})."
        returned = Returned(score=trial.score, failure=failure if trial.score is None else None)
    except (AgentBroken, AgentRefused, PromptsRefused) as error:
        returned = Returned(failure=str(error))
    except BudgetExhausted:
        returned = Returned(failure="Its pick cost more on the sealed split than was left.")
    finally:
        budget.cancel()
    state.record(returned)


class _Serial(Search):
    """Inner runs go side by side, each in one slot, so that the machine's size changes no grade."""

    @property
    def _steps_at_once(self) -> int:
        return 1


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
