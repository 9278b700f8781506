"""Which subsets of the pieces are tried, and which pieces are then kept."""

import math
import random
import statistics
from collections.abc import Callable, Sequence

from scipy.special import stdtrit

from jumar._verdict.attribution.fit import Effect, Fit, fit, together
from jumar._verdict.attribution.needs import Needs, Subset

_TRIFLE = 0.01
"""Of the gain. A part that may give less, and is not far above the noise, is dropped."""
_MOST_LOST = 0.1
"""Of the gain, by dropping pieces that are each too small to matter."""


class Evidence:
    """The subsets that were tried. `measure` gives their gains in any origin; None is a failure."""

    def __init__(
        self,
        size: int,
        measure: Callable[[Sequence[Subset]], Sequence[float | None]],
        kinship: Callable[[int, int], int],
    ) -> None:
        self.size, self.whole = size, frozenset(range(size))
        self._measure, self._kinship = measure, kinship
        self.ran: list[Subset] = []
        self.values: list[float] = []
        self.failed: list[Subset] = []
        self.needs = Needs()

    def add(self, subsets: Sequence[Subset]) -> bool:
        """False if the budget did not reach to all of them."""
        values = self._measure(subsets)
        for subset, value in zip(subsets, values, strict=False):
            if value is None:
                self.failed.append(subset)
            else:
                self.ran.append(subset)
                self.values.append(value)
        self.needs = Needs.explaining(self.size, self.ran, self.failed, self._kinship)
        return len(values) == len(subsets)

    def value(self, subset: Subset) -> float | None:
        return self.values[self.ran.index(subset)] if subset in self.ran else None

    def fit(self) -> Fit:
        return fit(together(self.size, self.ran), self.ran, self.values)


Found = tuple[dict[Subset, Effect | None], Subset]
"""The effect of each group of pieces, and the pieces to keep."""


class RandomSubsets:
    """For scores with noise. Each trial says something of every piece."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng

    def run(self, evidence: Evidence) -> Found:
        chances = [0.7] * evidence.size
        while evidence.add([self._draw(evidence, chances) for _ in range(4)]):
            bar = _bar(found := evidence.fit())
            for group, effect in found.effects.items():
                lead = (effect.size - bar) / (effect.error or 1e-300) if effect else 0
                for piece in group:
                    chances[piece] = 0.75 if lead > 1 else 0.5 if lead < -1 else 0.65
        found = evidence.fit()
        return found.effects, evidence.needs.with_needed(_worth_keeping(found))

    def _draw(self, evidence: Evidence, chances: list[float]) -> Subset:
        """It obeys the rules by adding what is needed, or else by removing what needs it."""
        drawn = frozenset(at for at, chance in enumerate(chances) if self._rng.random() < chance)
        if self._rng.random() < 0.5:
            return evidence.needs.with_needed(drawn)
        return evidence.whole - evidence.needs.with_users(evidence.whole - drawn)


def _bar(found: Fit) -> float:
    """What a piece must gain: one trial's noise, or 60% of the usual clear gain if that is less."""
    clear = [e.size for e in found.effects.values() if e and e.size > 2.5 * e.error]
    if not clear:
        return 0.0
    trifle = min(_TRIFLE * sum(clear), 3 * found.noise)
    return max(min(found.noise, 0.6 * statistics.median(clear)), trifle)


def _worth_keeping(found: Fit) -> set[int]:
    """A piece is dropped only on evidence, and so are several small ones together."""
    bar, known = _bar(found), {group: e for group, e in found.effects.items() if e}
    small = [group for group, e in known.items() if e.size + e.error / 4 < bar]
    if not any(effect.interval[0] > 0 for effect in known.values()):
        small = [group for group in small if known[group].interval[1] < 0]
    small.sort(key=lambda group: known[group].size)
    gain = sum(max(effect.size, 0) for effect in known.values())
    while small:
        harmless = [known[g] for g in small if known[g].interval[1] > 0]
        doubt = math.hypot(*(effect.error for effect in harmless))
        if sum(effect.size for effect in harmless) <= max(_MOST_LOST * gain, 2.5 * doubt):
            break
        small.pop()
    return {piece for group in found.effects if group not in small for piece in group}


def falls_short(evidence: Evidence, kept: Subset, gain: float) -> bool:
    """Whether the trials of just these pieces clearly lose over a fifth of the whole's gain."""
    ours, whole = (
        [value for ran, value in zip(evidence.ran, evidence.values, strict=True) if ran == subset]
        for subset in (kept, evidence.whole)
    )
    if not kept or (free := len(ours) + len(whole) - 2) < 2 or not ours:
        return bool(kept) and kept in evidence.failed and not ours
    spread = math.sqrt(sum(len(side) * statistics.pvariance(side) for side in (ours, whole)) / free)
    doubt = float(stdtrit(free, 0.99)) * spread * math.sqrt(1 / len(ours) + 1 / len(whole))
    return statistics.fmean(whole) - statistics.fmean(ours) > max(doubt, 2 * _MOST_LOST * gain)


class Elimination:
    """For scores that repeat. Each piece is taken out in turn, and stays out if nothing is lost."""

    def run(self, evidence: Evidence) -> Found:
        kept, effects = evidence.whole, dict[Subset, Effect | None]()
        waiting = [*range(evidence.size)]
        while waiting:
            piece, needs = waiting.pop(0), evidence.needs
            users = needs.with_users([piece]) & kept
            group = users & needs.with_needed([piece])
            if any(user in waiting for user in users - group):
                waiting.append(piece)  # its users come first, as they may go
                continue
            waiting = [other for other in waiting if other not in group]
            sides = [kept - (users - group), kept - users]
            new = [side for side in sides if side not in (*evidence.ran, *evidence.failed)]
            enough = evidence.add(new)
            there, gone = map(evidence.value, sides)
            if enough and new and None in (there, gone):
                waiting += sorted(group)  # a new rule says what else must go with it
            elif there is None or gone is None:
                effects[group] = None
            else:
                size = 0.0 if math.isclose(there, gone, rel_tol=1e-12) else there - gone
                effects[group] = Effect(size, 0.0, (size, size))
                kept = kept - group if size <= 0 and users == group else kept
        return _disjoint(effects, evidence.size), kept


def _disjoint(effects: dict[Subset, Effect | None], size: int) -> dict[Subset, Effect | None]:
    """A piece may turn out to belong with others after it was measured. The later result holds."""
    found, placed = dict[Subset, Effect | None](), set[int]()
    for group, effect in reversed(effects.items()):
        if placed.isdisjoint(group):
            found[group] = effect
            placed |= group
    found |= {frozenset([piece]): None for piece in range(size) if piece not in placed}
    return dict(sorted(found.items(), key=lambda item: min(item[0])))
