"""Measuring any two candidates of a run in pairs: both on one seed, and on one machine."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from jumar._kernel.budget import Budget
from jumar._kernel.errors import JumarError
from jumar._kernel.ledger.records import Phase
from jumar._kernel.task import Split
from jumar._kernel.trials import Trials
from jumar._verdict.statistics.pairs import Pair

_MOST_MOVES = 4


@dataclass(frozen=True)
class Comparison:
    trials: Trials
    original: int
    submission: int
    seeds: Sequence[int]
    phase: Phase
    split: Split
    _pairs: list[Pair] = field(default_factory=list, init=False)

    def measure(self, budget: Budget, pairs: int) -> None:
        """Run what is missing of the first `pairs` pairs. May raise `BudgetExhausted`."""
        missing = range(len(self._pairs), pairs)
        self.trials.each(budget, lambda index: self._pair(budget, index), missing)

    def pairs(self) -> list[Pair]:
        """The finished pairs up to the first gap: a later one must not count for being quicker."""
        state, pairs = self.trials.state, self._pairs
        ours, theirs = (
            {
                t.seed: t
                for t in state.trials[side]
                if (t.phase, t.split) == (self.phase, self.split)
            }
            for side in (self.submission, self.original)
        )
        for seed in self.seeds[len(pairs) :]:
            if seed not in ours or seed not in theirs or ours[seed].node != theirs[seed].node:
                break
            outcomes = state.outcome(theirs[seed]), state.outcome(ours[seed])
            pairs.append(Pair.of(*outcomes, aggregate=state.task.aggregate))
        return list(pairs)

    def _pair(self, budget: Budget, index: int) -> None:
        def node(side: int, *, again: bool = False) -> str | None:
            seed = self.seeds[index]
            return self.trials.run(budget, side, self.phase, self.split, seed, again=again).node

        # Who goes first alternates, so that a drifting machine favours neither.
        order = [self.original, self.submission][:: -1 if index % 2 else 1]
        nodes = {side: node(side) for side in order}
        for side in itertools.islice(itertools.cycle(order), _MOST_MOVES):
            if len({*nodes.values()}) > 1:  # a node was lost between the two
                nodes[side] = node(side, again=True)
        if len({*nodes.values()}) > 1:
            raise JumarError("No node lasts long enough for both halves of a pair.")
