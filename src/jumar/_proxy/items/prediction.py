"""Predicts the whole benchmark's score from the chosen items."""

from dataclasses import dataclass

import numpy as np

from jumar._arrays import Array
from jumar._proxy.items.curves import Responses

_DRIFT = 0.05
"""The s.d. that extrapolating adds, as a share of the distance from the fitted range."""


@dataclass(frozen=True)
class Predictions:
    levels: Array
    """Possible full scores, in rising order."""
    surprises: Array
    """By model and level: how much better it did than a model at that level is expected to."""
    deviations: Array
    """The s.d. of each surprise, were the model at that level; not yet calibrated."""
    least: Array
    most: Array
    """The scores if every unseen item were failed, and if every one were passed."""

    @property
    def scores(self) -> Array:
        return _lowest(self.levels, self.surprises).clip(self.least, self.most)

    def intervals(self, reach: float) -> Array:
        """From the lowest to the highest level at which the surprise is within `reach` s.d.

        Unlike a margin around the score, this widens where the items cannot tell levels apart.
        """
        margins = reach * self.deviations
        low = _lowest(self.levels, self.surprises - margins)
        high = -_lowest(-self.levels[::-1], -(self.surprises + margins)[:, ::-1])
        return np.clip([low, high], self.least, self.most).T

    def misfits(self, true: Array) -> Array:
        """The `reach` that each model's interval needs to hold its true score, with a sign."""
        rows = zip(true, self.surprises, self.deviations, strict=True)
        inside = true.clip(self.levels[0], self.levels[-1])
        found = [[np.interp(at, self.levels, part) for part in parts] for at, *parts in rows]
        surprise, deviation = np.array(found).T
        misfits: Array = (surprise + inside - true) / np.maximum(deviation, 1e-9)
        return misfits


@dataclass(frozen=True)
class Predictor:
    ladder: Responses
    """Of the chosen items."""
    dispersion: float
    fitted_range: tuple[float, float]

    def predict(self, scores: Array) -> Predictions:
        """From a row for each model and a column for each chosen item. NaN is missing."""
        seen = ~np.isnan(scores)
        levels = self.ladder.scores
        surprises, variances = np.empty((2, len(scores), len(levels)))
        patterns, kinds = np.unique(seen, axis=0, return_inverse=True)
        for kind, pattern in enumerate(patterns):
            rows, ladder = kinds.ravel() == kind, self.ladder.take(np.flatnonzero(pattern))
            weights, variances[rows] = _weights(ladder)
            expected = (weights * ladder.expected).sum(axis=1)
            for row in np.flatnonzero(rows):
                surprises[row] = weights @ scores[row, pattern] - expected
        least = np.nansum(scores, axis=1) / self.ladder.size
        most = np.minimum(least + (self.ladder.size - seen.sum(axis=1)) / self.ladder.size, 1)
        beyond = levels - levels.clip(*self.fitted_range)
        deviations = np.sqrt(self.dispersion * variances + (_DRIFT * beyond) ** 2)
        return Predictions(levels, surprises, deviations, least, most)

    def weights(self) -> Array:
        """Each item's share of the influence on a model as strong as the strongest fitted."""
        level = np.abs(self.ladder.scores - self.fitted_range[1]).argmin()
        weights: Array = _weights(self.ladder)[0][level]
        return weights / float(weights.sum())


def _weights(ladder: Responses) -> tuple[Array, Array]:
    """For each level, the best linear predictor's weights, and the variance of its error.

    An item counts for itself and stands in for others. Where it would stand in with a negative
    sign it is not let to, so that passing an item never lowers a prediction.
    """
    factors, noise = ladder.factors, ladder.noise
    across = factors.transpose(0, 2, 1)
    unseen = (ladder.total_factors - factors.sum(axis=1))[:, :, None]
    precision = 1 / noise[:, :, None]
    while True:
        scaled = factors * precision
        stands_for = scaled @ np.linalg.solve(np.eye(len(unseen[0])) + across @ scaled, unseen)
        if not (negative := stands_for < 0).any():
            break
        precision[negative] = 0
    variance = (
        ((unseen - across @ stands_for) ** 2).sum(axis=(1, 2))
        + (stands_for[:, :, 0] ** 2 * noise).sum(axis=1)
        + np.maximum(ladder.total_noise - noise.sum(axis=1), 0)
    )
    return (1 + stands_for[:, :, 0]) / ladder.size, variance / ladder.size**2


def _lowest(levels: Array, surprises: Array) -> Array:
    return np.array([_settle(levels, row) for row in surprises])


def _settle(levels: Array, surprise: Array) -> float:
    """The lowest score at which the surprise falls to zero."""
    below = np.flatnonzero(surprise <= 0)
    if not len(below):
        return float(levels[-1] + surprise[-1])
    if (at := below[0]) == 0:
        return float(levels[0] + surprise[0])
    return float(np.interp(0, surprise[[at, at - 1]], levels[[at, at - 1]]))
