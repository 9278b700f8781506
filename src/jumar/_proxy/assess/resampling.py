"""The bootstrap over models, for panels that may have only six."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy import special

from jumar._arrays import Array
from jumar._proxy.assess.matching import Match

RESAMPLES = 4000


def resample(matches: Sequence[Match], seed: int) -> Array:
    """How often each model is drawn, a row for each resample. A model that no target has is not."""
    used = np.unique(np.concatenate([match.rows for match in matches]))
    counts = np.zeros((RESAMPLES, used[-1] + 1))
    chances = np.full(len(used), 1 / len(used))
    counts[:, used] = np.random.default_rng(seed).multinomial(len(used), chances, RESAMPLES)
    return counts


def interval(estimate: float, draws: Array, matches: Sequence[Match]) -> tuple[float, float]:
    """95%: the span of Student's interval and Hesterberg's expanded percentile interval.

    A percentile interval of n models is too narrow twice over: resampling shrinks the variance by
    (n - 1) / n, and it takes that variance as known. Both of these undo both. But the first ignores
    skew, and the second leans towards zero as Score does on few models, so neither covers alone.
    """
    n = fmean(len(match.rows) for match in matches)
    deviations = float(special.stdtrit(n - 1, 0.975)) * math.sqrt(n / (n - 1))
    reach, tail = deviations * float(np.nanstd(draws)), special.ndtr(-deviations)
    low, high = np.nanquantile(draws, [tail, 1 - tail]).tolist()
    return min(low, estimate - reach), max(high, estimate + reach)
