"""What to believe about each candidate, given noisy scores.

The best single score is mostly luck, and becomes a bar that honest gains cannot clear. So each
candidate has a normal belief about its true gain: its parent's belief, widened by how much edits
usually change things, and then updated with its own scores.

No question costs more as the run grows, and no answer depends on the order in which news came.
"""

import bisect
import math
import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_MAD_TO_SD = 1.4826
_OUTLIER = 3.0
_NORMAL = statistics.NormalDist()
_WORTH_OF_AN_EDIT = 0.06
MOST_REPEATS = 8
RECENT = 150
"""So many of the latest candidates show what edits do, and pass their beliefs to their children.
An older one's prior is its parent's plain mean."""
_CONTENDERS, _MANY_SCORES = 8, 4
"""Of older candidates, the best few with one score may lead; so too with two, three, and more."""


class Belief(NamedTuple):
    """About a candidate's true score, signed so that higher is better."""

    mean: float
    sd: float


class _Scores(NamedTuple):
    first: float
    mean: float
    size: int


class Beliefs:
    """By candidate, of those that have scores. Higher scores are better."""

    def __init__(self) -> None:
        self._parents: dict[int, int | None] = {}
        self._scores: dict[int, _Scores] = {}
        self._ids: list[int] = []
        self._ranks: dict[int, list[tuple[float, int]]] = defaultdict(list)
        self._squares: dict[int, float] = {}
        self._freedom = 0
        self.noise = 0.0
        """The standard deviation of one score, from all candidates that were measured again."""
        self._known: dict[int, Belief] = {}
        self._effects: tuple[float, float] | None = None

    def add(self, key: int, parent: int | None) -> None:
        self._parents[key] = parent

    def update(self, key: int, scores: Sequence[float]) -> None:
        """These are now all of its scores; none, if it has failed."""
        repeated = len(scores) > 1 or key in self._squares
        if old := self._scores.pop(key, None):
            rank = self._ranks[min(old.size, _MANY_SCORES)]
            del rank[bisect.bisect_left(rank, (-old.mean, key))]
            del self._ids[bisect.bisect_left(self._ids, key)]
            self._squares.pop(key, None)
            self._freedom -= old.size - 1
        if scores:
            self._scores[key] = new = _Scores(scores[0], statistics.fmean(scores), len(scores))
            bisect.insort(self._ranks[min(new.size, _MANY_SCORES)], (-new.mean, key))
            bisect.insort(self._ids, key)
            self._freedom += new.size - 1
        if len(scores) > 1:
            offsets = [score - scores[0] for score in scores]  # exactly 0 if the scores repeat
            centre = statistics.fmean(offsets)
            self._squares[key] = sum((offset - centre) * (offset - centre) for offset in offsets)
        if repeated:
            self.noise = math.sqrt(math.fsum(self._squares.values()) / (self._freedom or 1))
        if repeated or self.noise:
            self._known, self._effects = {}, None
        self._known.pop(key, None)

    def __contains__(self, key: int) -> bool:
        return key in self._scores

    def __getitem__(self, key: int) -> Belief:
        if self.noise and not self._effects:
            self._fit()
        if key not in self._known:
            self._known[key] = self._updated(key, self._above(key), chained=False)
        return self._known[key]

    def leader(self, but: int | None = None) -> int | None:
        """The one believed best; in a tie, the earliest."""
        ranked = [key for rank in self._ranks.values() for _, key in rank[:_CONTENDERS]]
        recent = self._ids[-RECENT:] if self.noise else []
        keys = sorted(key for key in {*ranked, *recent} if key != but)
        return max(keys, key=lambda key: self[key].mean, default=None)

    def worth_measuring(self, challenger: int) -> int | None:
        """Which of the challenger and its best rival to measure again; None if neither is worth it.

        A repeat is worth what it is expected to add by changing the leader: its knowledge gradient.
        It must beat what a new candidate would add, which goes with the spread of edits' effects.
        """
        noise = self.noise
        if not noise or challenger not in self or (rival := self.leader(challenger)) is None:
            return None
        unsure = max((challenger, rival), key=lambda key: self[key].sd)
        assert self._effects
        sd, spread = self[unsure].sd, self._effects[1]
        swing = sd * (sd / math.hypot(sd, noise))  # how far one more score may move the belief
        gap = abs(self[challenger].mean - self[rival].mean) / swing
        worth = swing * (_NORMAL.pdf(gap) - gap * _NORMAL.cdf(-gap))
        bar = _WORTH_OF_AN_EDIT * spread * (spread / math.hypot(spread, noise))
        return unsure if worth > bar else None

    def _fit(self) -> None:
        scores, recent = self._scores, {key: self._above(key) for key in self._ids[-RECENT:]}
        changes = [scores[k].first - scores[up].mean for k, up in recent.items() if up is not None]
        self._effects = _effects(changes, self.noise)
        for key, above in recent.items():  # a parent comes before its children
            self._known[key] = self._updated(key, above, chained=True)

    def _above(self, key: int) -> int | None:
        """Its nearest ancestor that has scores."""
        above = self._parents[key]
        while above is not None and above not in self._scores:
            above = self._parents.get(above)
        return above

    def _plain(self, key: int) -> Belief:
        scores = self._scores[key]
        return Belief(scores.mean, self.noise / math.sqrt(scores.size))

    def _updated(self, key: int, above: int | None, *, chained: bool) -> Belief:
        mean, error = own = self._plain(key)
        if above is None or not self._effects:
            return own
        parent, (drift, spread) = self[above] if chained else self._plain(above), self._effects
        prior, width = parent.mean + drift, math.hypot(parent.sd, spread)
        if abs(mean - prior) > _OUTLIER * math.hypot(width, error):
            width = abs(mean - prior)  # effects have heavy tails: believe a clear jump
        weight = (width / math.hypot(width, error)) ** 2
        return Belief(prior + weight * (mean - prior), error * math.sqrt(weight))


def _effects(changes: Sequence[float], noise: float) -> tuple[float, float]:
    """The typical true effect of an edit, and its spread. Disasters do not sway either."""
    if len(changes) < 5:
        return 0.0, 2 * noise
    centre = statistics.median(changes)
    seen = _MAD_TO_SD * statistics.median([abs(change - centre) for change in changes])
    spread = math.sqrt(max(seen * seen - noise * noise, noise * noise / 4))
    return max(min(centre, 0.0), -spread), spread
