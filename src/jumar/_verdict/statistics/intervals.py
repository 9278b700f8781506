"""Intervals and tests for paired differences. `level` is always the chance in one tail."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from jumar._arrays import Array

Interval = tuple[float, float]
ROUNDING = 1e-12
"""Scores closer than this, relative to their size, differ only by floating-point rounding."""
_POWER = 0.8
_RUNS, _SUSPECT = 10, 0.1
"""Units that may depend on their neighbours are taken in so many runs; at this chance, they may."""


@dataclass(frozen=True)
class Luck:
    """One reason why a mean gain might be luck: the draw of seeds, or the draw of data."""

    variance: float
    freedom: float
    skew: float = 0.0
    """The third cumulant of the mean."""

    @classmethod
    def of_mean(cls, values: Array) -> "Luck":
        errors = (values - values.mean()) / len(values)
        variance = float(errors @ errors) * len(values) / max(len(values) - 1, 1)
        return cls(variance, len(values) - 1, float((errors**3).sum()))

    @classmethod
    def of_jackknife(cls, without: Array, sizes: Array) -> "Luck":
        """From the gain without each unit, in the data's order. A few large units count as few."""
        units = len(without)
        luck = cls.of_mean(pseudo := (units - 1) * (without.mean() - without))
        freedom = max(float(sizes.sum() ** 2 / (sizes @ sizes)) - 1, 0.5)
        if units < 2 * _RUNS or not luck.variance:
            return cls(luck.variance, freedom, luck.skew)
        runs = cls.of_mean(np.bincount(np.arange(units) * _RUNS // units, pseudo) * _RUNS / units)
        alike = float(pseudo[1:] @ pseudo[:-1] / (pseudo @ pseudo))
        spread = special.chdtrc(runs.freedom, runs.freedom * runs.variance / luck.variance)
        if min(spread, special.ndtr(-alike * math.sqrt(units))) > _SUSPECT / 2:
            return cls(luck.variance, freedom, luck.skew)
        neighbours = luck.variance * min((1 + alike) / (1 - alike), units / 4)
        variance = max(luck.variance, runs.variance, neighbours)
        return cls(variance, min(freedom, runs.freedom), luck.skew)


def margins(lucks: Sequence[Luck], level: float) -> Interval:
    """How far below and above the mean its interval reaches.

    Variances add, with Welch's degrees of freedom. A long tail is under-sampled more often than
    not, so the side that the skew points to gets twice the usual correction.
    """
    if not (variance := sum(luck.variance for luck in lucks)):
        return 0.0, 0.0
    t = -float(special.stdtrit(_freedom(lucks), level))
    lean = sum(luck.skew for luck in lucks) / variance * (2 * t * t + 1) / 3
    return t * math.sqrt(variance) + max(-lean, 0), t * math.sqrt(variance) + max(lean, 0)


def detectable(lucks: Sequence[Luck], level: float) -> float:
    """The true gain that would be shown four times in five."""
    if not (variance := sum(luck.variance for luck in lucks)):
        return 0.0
    quantiles = special.stdtrit(_freedom(lucks), [level, _POWER])
    return float(quantiles[1] - quantiles[0]) * math.sqrt(variance)


def _freedom(lucks: Sequence[Luck]) -> float:
    whole = sum(luck.variance for luck in lucks)
    return 1 / sum((luck.variance / whole) ** 2 / luck.freedom for luck in lucks if luck.variance)


def mean(values: Iterable[float | None]) -> float | None:
    """Of those that are known."""
    known = [value for value in values if value is not None]
    return math.fsum(known) / len(known) if known else None


def mean_interval(values: Sequence[float] | Array, level: float = 0.025) -> Interval | None:
    """The plain t-interval; None for one value, or for values that do not vary."""
    sample = np.array(values, dtype=float)
    if len(sample) < 2 or np.ptp(sample) <= ROUNDING * np.abs(sample).max():
        return None
    margin, _ = margins([Luck(Luck.of_mean(sample).variance, len(sample) - 1)], level)
    return float(sample.mean() - margin), float(sample.mean() + margin)


def median_interval(values: Array, level: float) -> Interval | None:
    """The one that goes with an exact sign test; None if there are too few values for that."""
    if (wins := wins_needed(len(values), level)) is None:
        return None
    ordered = np.sort(values)
    return float(ordered[len(values) - wins]), float(ordered[wins - 1])


def wins_needed(pairs: int, level: float) -> int | None:
    enough = (
        wins for wins in range(pairs // 2, pairs + 1) if sign_test(wins, pairs - wins) <= level
    )
    return next(enough, None)


def sign_test(wins: int, losses: int) -> float:
    """The chance of at least this many wins from a fair coin."""
    return float(special.bdtr(losses, wins + losses, 0.5)) if wins else 1.0


def unseen_rate(failures: int, trials: int) -> float:
    """The highest rate of failure that these trials cannot exclude, at 95% (Clopper-Pearson)."""
    if failures >= trials:
        return 1.0
    return float(special.betaincinv(failures + 1, trials - failures, 0.95))
