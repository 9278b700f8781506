"""What the trials so far say about each constant: whether it has any effect, and where it crashes.

Every trial tests the group of constants that it changed. An identical score shows that none of
them has an effect; a score beyond the noise shows that at least one has.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from jumar import Candidate, Knob

Values = dict[str, float]
"""By each knob's key."""

IDENTICAL = 20  # tune: off
"""How much likelier an identical score is if nothing changed. A coarse metric may tie by chance."""
CLEAR = 1e-4  # tune: off
NOT_CRASHES = ("ok", "unmet", "duplicate", "unmeasured", "declined")


@dataclass(frozen=True)
class Change:
    parent: Candidate
    child: Candidate
    before: Values
    after: Values
    """Both hold only the constants that differ."""

    @property
    def is_probe(self) -> bool:
        return bool(self.child.tags.get("probe"))

    @property
    def same_seed(self) -> bool:
        return bool(self.child.tags.get("same_seed"))

    @property
    def identical(self) -> bool:
        """Between different seeds of a noisy task, a tie is chance."""
        same_luck = self.same_seed or not self.parent.doubt
        return self.child.ok and same_luck and self.child.scores[0] in self.parent.scores

    def odds_of_no_effect(self, noise: float, repeatable: bool) -> float:
        """The likelihood ratio of what was seen."""
        if self.identical:
            return IDENTICAL
        if not (self.child.ok and self.parent.ok):
            return 1 if self.child.status in (*NOT_CRASHES, "unusable") else 0.05
        if not noise or (repeatable and self.same_seed):
            return CLEAR
        ours, theirs = self.child.scores, self.parent.scores
        gap = sum(ours) / len(ours) - sum(theirs) / len(theirs)
        z = gap / (noise * math.sqrt(1 / len(ours) + 1 / len(theirs)))
        spread = 4 if self.is_probe else 2  # of an effect, in units of noise; a probe moves further
        return max(spread * math.exp(-z * z / 2 * (1 - 1 / spread**2)), CLEAR)


def chances(knobs: Sequence[Knob], changes: Sequence[Change], noise: float) -> dict[str, float]:
    """That each constant has an effect, by belief propagation over the groups."""
    repeatable = any(change.identical for change in changes)
    tests = [(change.after, change.odds_of_no_effect(noise, repeatable)) for change in changes]
    said: dict[str, dict[int, float]] = {knob.key: {} for knob in knobs}  # log odds, by test
    odds = {knob.key: _logit(knob.chance) for knob in knobs}
    for _ in range(4):
        priors = _priors(knobs, {key: _chance(odds[key]) for key in said if said[key]})
        odds = {key: priors[key] + sum(said[key].values()) for key in said}
        for n, (group, ratio) in enumerate(tests):
            dead = {key: _chance(said[key].get(n, 0) - odds[key]) for key in group}
            all_dead = math.prod(dead.values())
            for key in group:
                others = all_dead / dead[key]
                news = -math.log(others * ratio + 1 - others)
                odds[key] += news - said[key].get(n, 0)
                said[key][n] = news
    return {key: _chance(odds[key]) for key in odds}


def _priors(knobs: Sequence[Knob], tested: dict[str, float]) -> dict[str, float]:
    """Constants tend to be dead together: those of one file or function, that look alike."""
    places, priors = defaultdict(list), {}
    for knob in knobs:
        places[knob.place, knob.chance].append(knob)
    for neighbours in places.values():
        known = [tested[knob.key] for knob in neighbours if knob.key in tested]
        for knob in neighbours:
            total, count = sum(known) - tested.get(knob.key, 0), len(known) - (knob.key in tested)
            priors[knob.key] = _logit((4 * knob.chance + total) / (4 + count))
    return priors


class Crashes:
    """A crash is blamed on the changes that went further than any that has worked."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self.worked: dict[str, list[float]] = defaultdict(list)
        for change in changes:
            for key, value in change.after.items() if change.child.ok else ():
                self.worked[key].append(value)
        self.suspects = [
            {
                key: (change.before[key], value)
                for key, value in change.after.items()
                if not any(_reaches(v, change.before[key], value) for v in self.worked[key])
            }
            for change in changes
            if change.child.status not in NOT_CRASHES
        ]

    def risk(self, values: Values) -> float:
        """That these values crash as others did; never 1, since a crash may be chance."""
        shares = [
            sum(_reaches(values[key], *move) for key, move in moves.items()) / len(moves)
            for moves in self.suspects
            if moves
        ]
        return 1 - math.prod(1 - 0.9 * share for share in shares)

    def trust(self, key: str) -> float:
        """Low for one that has only ever crashed, such as a size that must match another."""
        blame = sum(1 / len(moves) for moves in self.suspects if key in moves)
        return 1 if self.worked[key] else 0.1 ** min(blame, 9)


def _reaches(value: float, start: float, end: float) -> bool:
    return (value - end) * (end - start) >= 0


def _logit(chance: float) -> float:
    return math.log(chance / (1 - chance))


def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-min(max(log_odds, -20), 20)))
