"""What a set of pairs says: the gain, and each kind of luck in it."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from jumar._arrays import Array
from jumar._kernel.errors import ItemMismatch
from jumar._kernel.task import Task
from jumar._verdict.statistics.intervals import (
    ROUNDING,
    Interval,
    Luck,
    margins,
    mean_interval,
    median_interval,
    sign_test,
)
from jumar._verdict.statistics.pairs import Pair, Sample, Side

_THREE_PAIRS_LEVEL = 0.025


class PairedStats:
    """Needs at least one pair in which both sides have a score. Positive favours the submission."""

    def __init__(self, pairs: Sequence[Pair], task: Task) -> None:
        self._task, self._complete = task, [pair for pair in pairs if pair.complete]
        sides = [(pair.original, pair.submission) for pair in pairs]
        scored = (side for both in sides for side in both if side.score is not None)
        self._sampled = not task.exact and all(side.sample for side in scored)
        scores = np.array([[self._score(side) for side in both] for both in sides], dtype=float)
        self._signed = task.final.sign * scores
        original, submission = (column[~np.isnan(column)] for column in scores.T)
        self.original, self.result = _mean(original), _mean(submission)
        self.tolerance = ROUNDING * float(np.nanmax(np.abs(scores)))
        self.original_repeats = bool(np.ptp(original) <= self.tolerance)
        self.submission_repeats = bool(np.ptp(submission) <= self.tolerance)
        # No pair is dropped. A lone failure loses by the largest difference seen; two, tie.
        differences, failed = self._snap(np.diff(self._signed)[:, 0]), np.isnan(scores) * 1.0
        penalties = (failed[:, 0] - failed[:, 1]) * np.nanmax(np.abs(differences))
        self.differences: Array = np.where(np.isnan(differences), penalties, differences)
        self.gain = _mean(self.differences)
        self.distinct = len(set(original))
        self.median = float(np.median(self.differences))

    def _score(self, side: Side) -> float | None:
        """A printed score may be rounded by more than the data's luck."""
        return side.sample.score if self._sampled and side.sample else side.score

    def _snap(self, differences: Array) -> Array:
        return np.where(np.abs(differences) <= self.tolerance, 0.0, differences)

    @cached_property
    def seeds(self) -> Luck | None:
        """None if nothing changes with the seed."""
        if np.ptp(self.differences) > self.tolerance:
            return Luck.of_mean(self.differences)
        repeats = self.original_repeats and self.submission_repeats
        return None if repeats else Luck(0.0, len(self.differences) - 1)

    @cached_property
    def samples(self) -> list[tuple[Sample, Sample]]:
        """Of each complete pair; empty unless items or predictions give every score."""
        found = [(pair.original.sample, pair.submission.sample) for pair in self._complete]
        if self._task.exact or not all(theirs for theirs, _ in found):
            return []
        for theirs, ours in found:
            if theirs and theirs.means is not None and (not ours or ours.key != theirs.key):
                raise ItemMismatch(
                    "The items do not match, so they cannot be paired: on one seed the original "
                    f"has {theirs.examples} and the submission {ours.examples if ours else 0}. The "
                    "evaluator must score the same items, in the same groups, for every candidate."
                )
        paired = [(a, b) for a, b in found if a and b and a.key == b.key]
        return paired if len(paired) == len(found) and not self._task.strata else []

    @cached_property
    def data(self) -> Luck | None:
        """None unless all seeds have the same data. If not, their luck includes that of data."""
        if len({theirs.key for theirs, _ in self.samples}) != 1:
            return None
        if len(sizes := self.samples[0][0].sizes) == 1:
            return Luck(0.0, 0.0)
        without = np.mean([ours.without - theirs.without for theirs, ours in self.samples], axis=0)
        if np.ptp(without) <= self.tolerance / len(sizes):
            return Luck(0.0, len(sizes) - 1)
        return Luck.of_jackknife(self._task.final.sign * without, sizes)

    def tally(self, level: float) -> tuple[int, int] | None:
        """The units won and lost, if those are too few for the data's interval to be trusted.

        Where all differences have one size, as with 0/1 items, a t-interval can be far too narrow.
        An exact sign test must then agree.
        """
        by_unit = [
            b.means - a.means
            for a, b in self.samples
            if a.means is not None and b.means is not None
        ]
        if not self.data or not by_unit:
            return None
        differences = self._snap(self._task.final.sign * np.mean(by_unit, axis=0))
        decided = differences[differences != 0]
        if not len(decided) or np.ptp(np.abs(decided)) > self.tolerance:
            return None
        wins, losses = int((decided > 0).sum()), int((decided < 0).sum())
        return (wins, losses) if sign_test(max(wins, losses), min(wins, losses)) > level else None

    def average(self, level: float, data: Luck | None) -> Interval:
        below, above = margins([luck for luck in (self.seeds, data) if luck], level)
        return self.gain - below, self.gain + above

    def typical(self, level: float, data: Luck | None) -> Interval | None:
        """Around the median; None if there are too few pairs for this level."""
        if not (interval := median_interval(self.differences, level) or self._by_ranks(level)):
            return None
        below, above = margins([data] if data else [], level)
        low, high = (abs(end - self.median) for end in interval)
        return self.median - math.hypot(low, below), self.median + math.hypot(high, above)

    def _by_ranks(self, level: float) -> Interval | None:
        """With too few pairs for a sign test, every score of one side must beat all of the other's.

        That test assumes that the two sides vary alike, and three pairs pass it one time in twenty.
        So a t-interval must agree.
        """
        size, (original, submission) = len(self.differences), self._signed.T
        least = min(1 / math.comb(2 * size, size), _THREE_PAIRS_LEVEL)
        if level < least or len(self._complete) < size:
            return None
        low, high = mean_interval(self.differences, level) or (self.gain, self.gain)
        lowest, highest = submission.min() - original.max(), submission.max() - original.min()
        return min(float(lowest), low), max(float(highest), high)


def _mean(values: Array) -> float:
    """Exact when the values repeat."""
    return float(values[0] + np.mean(values - values[0]))
