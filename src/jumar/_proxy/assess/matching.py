"""Score and pairwise agreement, for many rescorings or resamplings of the models at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy import special

from jumar._arrays import Array
from jumar._proxy.assess.references import References, Target
from jumar._proxy.evaluators.results import Scores
from jumar._text import count

FEWEST = 6
RESAMPLES = 4000
TIE = 1e-12
"""Equal scores that were summed in another order differ by less than this."""
_NO_VARIANCE = 1e-14
"""More than rounding leaves of a constant on [0, 1]."""

Measure = Callable[[Array, Array, Array], Array]
"""Of measured scores, references, and how often each model counts. Models are the last axis."""


@dataclass(frozen=True)
class Match:
    """A target, over the models that have both a measured score and a reference."""

    target: Target
    rows: NDArray[np.intp]
    """Which of the references' models."""
    measured: Array
    reference: Array


def match(
    measured: Scores, references: References, fewest: int = FEWEST
) -> tuple[list[Match], dict[str, str]]:
    """The targets that count, and why each of the others does not."""
    domains = {domain for scores in measured.values() for domain in scores}
    matches, left_out = [], {}
    for target, reference in zip(references.targets, references.values.T, strict=True):
        ours = np.array([measured.get(m, {}).get(target.domain) for m in references.models], float)
        rows = np.flatnonzero(~np.isnan(ours + reference))
        if target.domain not in domains:
            left_out[target.name] = f"its domain, {target.domain}, was not measured"
        elif len(rows) < max(fewest, 2):
            left_out[target.name] = (
                f"too few models: {count(len(rows), 'model')} with both a score and a "
                f"reference, and it needs {max(fewest, 2)}"
            )
        elif np.ptp(reference[rows]) <= TIE:
            left_out[target.name] = "its references are all tied"
        else:
            matches.append(Match(target, rows, ours[rows], reference[rows]))
    return matches, left_out


def concordance(x: Array, y: Array, counts: Array) -> Array:
    """Score. It is 0 where either side is constant, and NaN where no model counts."""
    powers = (np.ones_like(y), x, y, x * x, y * y, x * y)
    sums = np.array([counts @ t if t.ndim == 1 else np.vecdot(counts, t) for t in powers])
    mean_x, mean_y, xx, yy, xy = ratio(sums[1:], sums[0])
    var_x, var_y = xx - mean_x**2, yy - mean_y**2
    score = ratio(200 * (xy - mean_x * mean_y), var_x + var_y + (mean_x - mean_y) ** 2)
    return np.where(np.minimum(var_x, var_y) <= _NO_VARIANCE, 0.0, np.clip(score, -100, 100))


def pairwise(x: Array, y: Array, counts: Array) -> Array:
    """PA. It is NaN where the references order no pair."""
    better, worse = np.nonzero(ahead(y))
    gap = x[..., better] - x[..., worse]
    pairs = counts[..., better] * counts[..., worse]
    credit = np.where(np.abs(gap) <= TIE, 0.5, gap > 0)
    return ratio(100 * (pairs * credit).sum(-1), pairs.sum(-1))


def ahead(scores: Array) -> NDArray[np.bool_]:
    """Whether the row's model is strictly above the column's."""
    return scores[:, None] - scores[None, :] > TIE


def over_targets(values: Sequence[Array]) -> Array:
    """The mean of those that are not NaN."""
    stacked = np.array(values)
    return ratio(np.nansum(stacked, axis=0), (~np.isnan(stacked)).sum(0))


def resampled(measure: Measure, matches: Sequence[Match], counts: Array) -> Array:
    """The mean over targets, for each row of counts."""
    return over_targets([measure(m.measured, m.reference, counts[:, m.rows]) for m in matches])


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


def ratio(above: Array, below: Array) -> Array:
    """NaN where there is nothing to divide by."""
    return np.asarray(above / np.where(below > 0, below, np.nan))
