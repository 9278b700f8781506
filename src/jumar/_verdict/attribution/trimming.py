"""`run --trim`: the search's pick loses its idle parts before it is frozen."""

from dataclasses import dataclass, replace

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import InputError
from jumar._kernel.stages import Choice, Proposer
from jumar._kernel.trials import Trials
from jumar._verdict.attribution.attribute import Attribution

SHARE = 0.2
"""Of the search's time and money."""


@dataclass(frozen=True)
class Trimming:
    search: Proposer

    def propose(self, trials: Trials, budget: Budget) -> Choice:
        choice, state = self.search.propose(trials, budget), trials.state
        if not choice.candidate or (work := Attribution(state, choice.candidate)).size < 2:
            return choice
        time, cost = state.limits.time, state.limits.cost
        own = Limits(
            time=time and min(SHARE * time, budget.seconds_left / 2),
            cost=cost and min(SHARE * cost, budget.dollars_left / 2),
        )
        state.warn(work.estimate(trials.measure.slots))
        try:
            state.record(found := work.run(trials, Budget(own, parent=budget)))
        except InputError as error:
            state.warn(f"The submission is not trimmed. {error}", caveat=True)
            return choice
        ran = found.trimmed and state.history.candidates[found.trimmed].ok
        return replace(choice, candidate=found.trimmed) if found.trimmed and ran else choice
