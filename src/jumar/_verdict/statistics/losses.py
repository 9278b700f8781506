"""The regression gate's statistic: by what share one number got worse."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jumar._arrays import Array
from jumar._verdict.statistics.intervals import ROUNDING, Interval, Luck, margins

_TRIMMED, _LEAST_TO_TRIM = 0.2, 10


@dataclass(frozen=True)
class Loss:
    """Positive is worse. 0.1 is a tenth of the original's value."""

    original: float
    result: float
    _centre: float
    _luck: Luck
    _of_logs: bool = False

    @classmethod
    def of_scores(cls, originals: Sequence[float], results: Sequence[float], sign: int) -> "Loss":
        """The mean's. `sign` is 1 where higher is better."""
        old, new = np.array(originals), np.array(results)
        shares = sign * (old - new) / (abs(old.mean()) or 1.0)
        shares[np.abs(shares) <= ROUNDING] = 0.0
        return cls(float(old.mean()), float(new.mean()), float(shares.mean()), _plain(shares))

    @classmethod
    def of_times(cls, originals: Sequence[float], results: Sequence[float]) -> "Loss":
        """A trimmed mean of log ratios, with Yuen's variance, as a busy machine makes outliers."""
        if min(*originals, *results) <= 0:
            return cls.of_scores(originals, results, -1)
        logs = np.sort(np.log(np.array(results) / np.array(originals)))
        size = len(logs)
        cut = int(_TRIMMED * size) * (size >= _LEAST_TO_TRIM)
        kept = logs[cut : size - cut]
        pulled_in = np.clip(logs, kept[0], kept[-1])
        variance = size * float(pulled_in.var()) / max(len(kept) * (len(kept) - 1), 1)
        original, centre = float(np.median(originals)), float(kept.mean())
        luck = Luck(variance, max(len(kept) - 1, 1))
        return cls(original, original * math.exp(centre), centre, luck, _of_logs=True)

    @property
    def share(self) -> float:
        return self._as_share(self._centre)

    def interval(self, level: float) -> Interval:
        below, above = margins([self._luck], level)
        return self._as_share(self._centre - below), self._as_share(self._centre + above)

    def _as_share(self, value: float) -> float:
        return math.expm1(min(value, 700)) if self._of_logs else value


def _plain(values: Array) -> Luck:
    return Luck(Luck.of_mean(values).variance, max(len(values) - 1, 1))
