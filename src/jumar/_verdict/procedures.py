"""How many of the planned pairs a verdict takes. Each procedure stops as soon as it may."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from jumar._kernel.ledger.records import Look
from jumar._verdict.plan import AVERAGE_PAIRS, EARLY_LEVEL, FEWEST_PAIRS, LEVEL
from jumar._verdict.rules import InterimVerdict, Rules
from jumar._verdict.statistics.intervals import mean_interval, wins_needed
from jumar._verdict.statistics.paired import PairedStats
from jumar._verdict.statistics.pairs import Pair

_FUTILITY_LOOKS = (10, 20, 40, 80, 160)
_WORTH_FINDING = 2.8
"""In standard errors of the whole plan: a gain that it would find four times in five."""
_FIRST_SIGN_LOOK, _ENOUGH_FOR_A_LOSS = 6, 10


@dataclass(frozen=True)
class Procedure:
    rules: Rules
    looks: Sequence[Look]
    measure: Callable[[int], list[Pair]]
    """Gives the first so many pairs; fewer, if the budget runs out."""
    holds_back: Callable[[list[Pair]], object] = lambda pairs: None
    """Whether something else, which more pairs could settle, stands in the way of a gain."""
    pooled: int = 0
    """The pairs that an earlier verdict measured. No look leaves any of them out."""

    def run(self, static: int | None) -> tuple[InterimVerdict, list[Pair]]:
        """`static` pairs come first where no score has varied yet. If none does, they decide."""
        for size in (FEWEST_PAIRS, static) if static else ():
            stats = self._stats(pairs := self.measure(size))
            if not stats or stats.seeds or not all(pair.complete for pair in pairs):
                break
            if size == static and (not self.holds_back(pairs) or size == self.rules.planned):
                return self.rules.decide(pairs, "typical", LEVEL), pairs
        return self._average() if self.rules.planned >= AVERAGE_PAIRS else self._typical()

    def _average(self) -> tuple[InterimVerdict, list[Pair]]:
        planned, unspent = self.rules.planned, LEVEL
        early = {look.pairs: look.level for look in self.looks[:-1] if look.pairs >= AVERAGE_PAIRS}
        for size in sorted({n for n in (*_FUTILITY_LOOKS, *early) if self.pooled <= n < planned}):
            if len(pairs := self.measure(size)) < size:
                break
            found = self.rules.decide(pairs, "average", early.get(size, EARLY_LEVEL))
            shown = size in early and found.verdict == "improved" and not self.holds_back(pairs)
            if shown or found.settled or found.verdict == "worse":
                return found, pairs
            if self._hopeless(pairs):
                return found if found.verdict == "not_shown" else _no_claim(found), pairs
            unspent -= early.get(size, 0.0)
        else:
            pairs = self.measure(planned)
        return self._last(pairs, unspent), pairs

    def _hopeless(self, pairs: list[Pair]) -> bool:
        stats = self._stats(pairs)
        if not stats or not (interval := mean_interval(stats.differences)):
            return False
        worth = _WORTH_FINDING * stats.differences.std(ddof=1) / math.sqrt(self.rules.planned)
        return bool(interval[1] - self.rules.task.min_gain < worth)

    def _typical(self) -> tuple[InterimVerdict, list[Pair]]:
        """A sign test on all the planned pairs, stopped once its result is certain."""
        planned = self.rules.planned
        size = min(max(_FIRST_SIGN_LOOK, self.pooled), planned)
        while len(pairs := self.measure(size)) == size < planned:
            found, stats = self._last(pairs, LEVEL), self._stats(pairs)
            if found.settled:
                return found, pairs
            needed = (stats and wins_needed(planned, self.rules.level(stats, LEVEL))) or planned
            bar = self.rules.task.min_gain + (stats.tolerance if stats else 0.0)
            wins = int((stats.differences > bar).sum()) if stats else 0
            to_win, to_lose = needed - wins, planned - needed + 1 - (size - wins)
            if to_win <= 0 and found.verdict == "improved" and not self.holds_back(pairs):
                return found, pairs
            if to_lose <= 0 and (found.verdict == "worse" or wins or size >= _ENOUGH_FOR_A_LOSS):
                return found, pairs
            size = planned if to_win <= 0 else size + max(min(to_win, to_lose), 1)
            size = min(size, planned)
        return self._last(pairs, LEVEL), pairs

    def _last(self, pairs: list[Pair], level: float) -> InterimVerdict:
        if len(pairs) < FEWEST_PAIRS:
            return InterimVerdict(verdict="not_shown", lead="There are too few pairs for a verdict")
        many = len(pairs) >= AVERAGE_PAIRS
        return self.rules.decide(pairs, "average" if many else "typical", level)

    def _stats(self, pairs: list[Pair]) -> PairedStats | None:
        return PairedStats(pairs, self.rules.task) if any(p.complete for p in pairs) else None


def _no_claim(found: InterimVerdict) -> InterimVerdict:
    return replace(found, verdict="not_shown", lead="No gain was shown", claim=None)
