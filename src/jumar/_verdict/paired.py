"""The statistics of paired trials: the gain, its variance, and its interval at a given level."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from jumar._arrays import Array
from jumar._kernel.errors import ItemMismatch
from jumar._kernel.items import reproduces, total
from jumar._kernel.protocols import Outcome
from jumar._kernel.task import Aggregate, Task

_ROUNDING = 1e-12
"""Scores closer than this, relative to their size, differ only by floating-point rounding."""
_POWER = 0.8


@dataclass(frozen=True)
class Pair:
    """The original and the submission on one seed."""

    original: Outcome
    submission: Outcome

    @property
    def complete(self) -> bool:
        return self.original.score is not None and self.submission.score is not None


@dataclass(frozen=True)
class VarianceSource:
    """One reason why the gain might be luck: the draw of seeds, or the draw of items."""

    unit: str
    differences: Array
    """One for each independent unit; positive favours the submission."""
    variance: float
    """Its share of the variance of the gain."""
    freedom: float | None = None
    """Of that variance, if not one less than the units."""


class PairedStats:
    """What a set of pairs says. Needs at least one pair in which both sides have a score."""

    def __init__(self, pairs: Sequence[Pair], task: Task) -> None:
        self._task = task
        scored = [o for p in pairs for o in (p.original, p.submission) if o.score is not None]
        self._itemised = not task.exact and all(reproduces(o, task.aggregate) for o in scored)
        if self._itemised:  # a printed score may be rounded by more than the items' variance
            pairs = [
                Pair(*(_unrounded(o, task) for o in (p.original, p.submission))) for p in pairs
            ]
        self._complete = [pair for pair in pairs if pair.complete]
        original = np.array([p.original.score for p in pairs if p.original.score is not None])
        submission = np.array([p.submission.score for p in pairs if p.submission.score is not None])
        self.original, self.result = _mean(original), _mean(submission)
        self.tolerance = _ROUNDING * float(np.abs([*original, *submission]).max())
        self.original_repeats = bool(np.ptp(original) <= self.tolerance)
        self.submission_repeats = bool(np.ptp(submission) <= self.tolerance)
        self.differences = self._differences(pairs)
        self.gain = _mean(self.differences)

    def _differences(self, pairs: Sequence[Pair]) -> Array:
        """No pair is dropped. A lone failure loses by the largest difference seen; two, tie."""
        scores = np.array([(p.original.score, p.submission.score) for p in pairs], dtype=float)
        differences = self._snap(self._task.final.sign * (scores[:, 1] - scores[:, 0]))
        failed = np.isnan(scores).astype(float)
        penalties = (failed[:, 0] - failed[:, 1]) * np.nanmax(np.abs(differences))
        return np.where(np.isnan(differences), penalties, differences)

    def _snap(self, differences: Array) -> Array:
        return np.where(np.abs(differences) <= self.tolerance, 0.0, differences)

    @cached_property
    def seeds(self) -> VarianceSource | None:
        """None if nothing changes with the seed."""
        equal = np.ptp(self.differences) <= self.tolerance
        if equal and self.original_repeats and self.submission_repeats:
            return None
        if self._task.strata and not equal and len(self._complete) == len(self.differences):
            return self._stratified()
        variance = 0.0 if equal else float(np.var(self.differences, ddof=1))
        return VarianceSource("pair", self.differences, variance / len(self.differences))

    def _stratified(self) -> VarianceSource:
        """Seeds are resampled within each item."""
        old, new = (
            np.array([list((getattr(pair, side).items or {}).values()) for pair in self._complete])
            for side in ("original", "submission")
        )
        pairs, items = old.shape
        shares = (new - old).var(axis=0, ddof=1) / (pairs * items**2)
        freedom = (pairs - 1) / ((shares / shares.sum()) ** 2).sum()
        return VarianceSource("pair", self.differences, float(shares.sum()), float(freedom))

    @cached_property
    def items(self) -> VarianceSource | None:
        """None unless one fixed set of items gives the metric in every trial."""
        outcomes = [side for pair in self._complete for side in (pair.original, pair.submission)]
        first, aggregate = outcomes[0], self._task.aggregate
        if all(reproduces(outcome, aggregate) for outcome in outcomes[::2]):
            for pair in self._complete:
                _check_match(pair)
        if not first.items or not self._itemised or self._task.strata:
            return None
        if any((outcome.items or {}).keys() != first.items.keys() for outcome in outcomes):
            return None  # each seed draws its own items, so the seeds' variance covers them
        ids = list(first.items)
        names = [first.groups[key] for key in ids] if first.groups else ids
        _, group, sizes = np.unique(names, return_inverse=True, return_counts=True)
        sums = np.array(
            [np.bincount(group, [(o.items or {})[key] for key in ids]) for o in outcomes]
        )
        sign, unit = self._task.final.sign, "group" if first.groups else "item"
        differences = self._snap(sign * (sums[1::2] - sums[::2]).mean(axis=0) / sizes)
        if np.ptp(differences) <= self.tolerance:
            return VarianceSource(unit, differences, 0.0)
        # The jackknife: leave out one whole group at a time.
        means = (sums.sum(axis=1, keepdims=True) - sums) / (len(ids) - sizes)
        metrics = _aggregate(means, len(ids), aggregate)
        gains = (metrics[1::2] - metrics[::2]).mean(axis=0)
        return VarianceSource(unit, differences, float(np.var(gains)) * (len(sizes) - 1))

    def interval(
        self, sources: Sequence[VarianceSource], level: float
    ) -> tuple[float, float] | None:
        """The gain's interval, with `level` in each tail; None if the data cannot give one.

        Where all differences have one size, as with 0/1 items, a t-interval can be far too narrow.
        An exact sign test must then agree before the interval may leave out zero.
        """
        margin = _margin(sources, level, 0.5)
        low, high = self.gain - margin, self.gain + margin
        if self.unproven(sources, level):
            return None if margin == 0 else (min(low, 0.0), max(high, 0.0))
        return low, high

    def unproven(self, sources: Sequence[VarianceSource], level: float) -> VarianceSource | None:
        """The source, if any, whose differences call for a sign test and do not pass it."""
        for source in sources:
            decided = source.differences[source.differences != 0]
            if len(decided) and np.ptp(np.abs(decided)) <= self.tolerance:
                wins = int((np.sign(decided) == np.sign(self.gain)).sum())
                if sign_test(wins, len(decided) - wins) > level:
                    return source
        return None

    def detectable(self, sources: Sequence[VarianceSource], level: float) -> float:
        """The gain that this much evidence would have shown four times in five."""
        return self._task.min_gain + _margin(sources, level, _POWER)


def _margin(sources: Sequence[VarianceSource], level: float, power: float) -> float:
    """Variances add, and Welch and Satterthwaite give the degrees of freedom."""
    variance = sum(source.variance for source in sources)
    if variance == 0:
        return 0.0
    shares = [
        (s.variance / variance, s.freedom or len(s.differences) - 1) for s in sources if s.variance
    ]
    freedom = 1 / sum(share**2 / units for share, units in shares)
    quantiles = special.stdtrit(freedom, power) - special.stdtrit(freedom, level)
    return float(quantiles * math.sqrt(variance))


def detectable_gain(noise: float, pairs: int, level: float) -> float:
    """What that many pairs would show four times in five, if each score has this noise."""
    source = VarianceSource("pair", np.zeros(pairs), 2 * noise * noise / pairs)
    return _margin([source], level, _POWER)


def mean(values: Iterable[float | None]) -> float | None:
    """Of those that are known."""
    known = [value for value in values if value is not None]
    return math.fsum(known) / len(known) if known else None


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """The 95% t-interval of a mean; None for one value, or values that do not vary."""
    sample = np.array(values, dtype=float)
    if len(sample) < 2 or np.ptp(sample) <= _ROUNDING * np.abs(sample).max():
        return None
    margin = _margin(
        [VarianceSource("value", sample, sample.var(ddof=1) / len(sample))], 0.025, 0.5
    )
    return float(sample.mean() - margin), float(sample.mean() + margin)


def sign_test(wins: int, losses: int) -> float:
    """The chance of at least this many wins from a fair coin."""
    return float(special.bdtr(losses, wins + losses, 0.5)) if wins else 1.0


def unseen_rate(failures: int, trials: int) -> float:
    """The highest rate of failure that these trials cannot exclude, at 95% (Clopper-Pearson)."""
    if failures >= trials:
        return 1.0
    return float(special.betaincinv(failures + 1, trials - failures, 0.95))


def _unrounded(outcome: Outcome, task: Task) -> Outcome:
    if outcome.score is None or not outcome.items:
        return outcome
    return replace(outcome, score=total(outcome.items, task.aggregate))


def _aggregate(means: Array, size: int, aggregate: Aggregate) -> Array:
    if aggregate == "root_mean":
        return np.sqrt(np.maximum(means, 0.0))
    return means * size if aggregate == "sum" else means


def _mean(values: Array) -> float:
    """Exact when the values repeat."""
    return float(values[0] + np.mean(values - values[0]))


def _check_match(pair: Pair) -> None:
    ours, theirs = pair.original.items or {}, pair.submission.items or {}
    if ours.keys() != theirs.keys():
        raise ItemMismatch(
            f"The items do not match, so they cannot be paired: on one seed the original has "
            f"{len(ours)} and the submission {len(theirs)}, with {len(ours.keys() & theirs)} in "
            "common. The evaluator must score the same items for every candidate."
        )
    if pair.original.groups != pair.submission.groups:
        raise ItemMismatch("The items do not match: the two sides put them in different groups.")
