"""Learns from past results how each item's score rises with ability, and what varies around that.

A model of ability t scores `expected(t) + factors(t) @ z + noise` on the items, with z standard
normal. Selection and prediction both minimise the variance of the total under that one model.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from jumar._arrays import Array

Indices = NDArray[np.intp]

_LEAST_VARIANCE = 0.02
"""An item that every past model failed may yet be solved, so none counts as certain."""
_RANK = 30
_MISFIT = 0.2
"""How far the curves of equally hard items may all be off together, in s.d. of the noise."""
_LEVELS = 21
_STEP = 0.05


@dataclass(frozen=True)
class Responses:
    """What models at several levels of ability do. Each array but `loadings` has a row a level."""

    expected: Array
    slopes: Array
    """Of `expected`, against ability."""
    loadings: Array
    """A row for each item: what its residual shares with the others'."""
    size: int
    """The items of the whole benchmark, which the remaining fields describe even after `take`."""
    scores: Array
    total_factors: Array
    total_noise: Array

    @classmethod
    def of(cls, expected: Array, slopes: Array, loadings: Array) -> "Responses":
        noise = _variance(expected)
        totals = np.column_stack([slopes.sum(axis=1), np.sqrt(noise) @ loadings])
        scores = expected.mean(axis=1)
        return cls(expected, slopes, loadings, len(loadings), scores, totals, noise.sum(axis=1))

    def take(self, items: Indices) -> "Responses":
        return replace(
            self,
            expected=self.expected[:, items],
            slopes=self.slopes[:, items],
            loadings=self.loadings[items],
        )

    @property
    def noise(self) -> Array:
        return _variance(self.expected)

    @property
    def factors(self) -> Array:
        """By level, item and factor. The first factor is an error in the ability itself."""
        shared = np.sqrt(self.noise)[:, :, None] * self.loadings
        return np.concatenate([self.slopes[:, :, None], shared], axis=2)


@dataclass(frozen=True)
class Fit:
    audience: Responses
    """The abilities that items are chosen for: those seen, and two stronger."""
    ladder: Responses
    """Every ability that a prediction may need, in rising order."""
    easiness: Array
    dispersion: float
    """The size of the residuals, in units of `Responses.noise`."""
    full_scores: Array
    """Each past model's mean, with its expected score where a cell is missing."""


def fit(scores: Array) -> Fit:
    seen = ~np.isnan(scores)
    known = np.where(seen, scores, 0.0)
    ability, roughness = _abilities(known, seen)
    posterior = _posterior(known, seen, ability, roughness)

    def expected(at: Array) -> Array:
        return _shapes(at) @ posterior.T

    fitted = expected(ability)
    residuals = seen * (known - fitted) / np.sqrt(_variance(fitted))
    dispersion = max(float((residuals**2).sum() / seen.sum()), 1e-6)
    easiness = logit(expected(np.quantile(ability, [0.8]))[0].clip(1e-3, 1 - 1e-3))
    # New models are more like the strong past ones, so each counts in proportion to its rank.
    tilt = 2 * (ability.argsort(kind="stable").argsort() + 0.5) / len(ability)
    shared = _shared(residuals * np.sqrt(tilt / dispersion)[:, None])
    loadings = np.column_stack([shared, _bands(easiness)])

    def responses(at: Array) -> Responses:
        here = expected(at)
        slopes = (expected(at + _STEP) - here) / _STEP / np.sqrt(roughness)
        return Responses.of(here, slopes, loadings)

    beyond = ability.max() + max(ability.std(), 0.5) * np.array([0.5, 1])
    return Fit(
        audience=responses(np.concatenate([np.quantile(ability, [0.25, 0.6, 0.9]), beyond])),
        ladder=responses(np.linspace(ability.min() - 2, ability.max() + 4, _LEVELS)),
        easiness=easiness,
        dispersion=dispersion,
        full_scores=np.where(seen, known, fitted).mean(axis=1),
    )


def _variance(expected: Array) -> Array:
    return expected * (1 - expected) + _LEAST_VARIANCE


def _abilities(known: Array, seen: NDArray[np.bool_]) -> tuple[Array, float]:
    """Centred Rasch abilities, and the noise of a cell as a share of that of a pass or a fail."""
    ability = logit((known.sum(axis=1) + 0.5) / (seen.sum(axis=1) + 1))
    difficulty = np.zeros(known.shape[1])
    precision = 1 / 9  # a wide prior, which keeps a row or a column of zeros finite

    def step(values: Array, gradient: Array, curvature: Array) -> Array:
        pull = precision * (values - values.mean())
        change: Array = (gradient - pull) / (curvature + precision)
        return change.clip(-2, 2)

    def chances() -> Array:
        odds: Array = np.exp(-ability)[:, None] * np.exp(difficulty)
        odds += 1
        return np.divide(seen, odds, out=odds)

    by_item, by_model = known.sum(axis=0), known.sum(axis=1)
    for _ in range(8):
        total = (p := chances()).sum(axis=0)
        difficulty += step(difficulty, total - by_item, total - np.einsum("mi,mi->i", p, p))
        total = (p := chances()).sum(axis=1)
        ability += step(ability, by_model - total, total - np.einsum("mi,mi->m", p, p))
    missed = float(((known - p) ** 2).sum()) + 1e-12
    roughness = missed / (missed + float((known * (1 - known)).sum()))
    return ability - ability.mean(), max(roughness, 0.1)


def _catalogue() -> tuple[Array, Array, Array, Array, Array]:
    """Logistic curves: plain, with a floor from guessing, or with a ceiling. Last, their prior."""
    slopes = [0.1, 0.35, 0.65, 1, 1.4, 2, 2.8]
    slope, place, kind = (a.ravel() for a in np.meshgrid(slopes, np.linspace(-7, 7, 29), range(3)))
    floor, ceiling, share = np.array([[0, 1, 1], [0.2, 1, 0.3], [0, 0.7, 0.3]])[kind].T
    prior = share * (np.exp(-(((slope - 1) / 0.8) ** 2 + (place / 4) ** 2) / 2) + 1e-3)
    return slope, place * np.maximum(slope, 0.7), floor, ceiling, prior


_SLOPE, _OFFSET, _FLOOR, _CEILING, _PRIOR = _catalogue()


def _shapes(ability: Array) -> Array:
    rise: Array = expit(_SLOPE * ability[:, None] - _OFFSET)
    return _FLOOR + (_CEILING - _FLOOR) * rise


def _posterior(known: Array, seen: NDArray[np.bool_], ability: Array, roughness: float) -> Array:
    """For each item, over the catalogue. The items share a prior, which is learnt from them all."""
    shapes = _shapes(ability).clip(1e-4, 1 - 1e-4)
    log = (known.T @ np.log(shapes) + (seen - known).T @ np.log1p(-shapes)) / roughness
    likelihood = np.exp(log - log.max(axis=1, keepdims=True))
    prior = _PRIOR
    for _ in range(3):  # EM, stopped early so that the prior stays smooth where data says nothing
        prior = prior * (likelihood.T @ (1 / (likelihood @ prior))) / len(likelihood)
    likelihood *= prior
    posterior: Array = likelihood / likelihood.sum(axis=1, keepdims=True)
    return posterior


def _shared(residuals: Array) -> Array:
    """The residuals' principal components, each shrunk the more, the nearer it is to noise."""
    models, items = residuals.shape
    values, vectors = np.linalg.eigh(residuals @ residuals.T / items)
    values, vectors = values[-_RANK:].clip(0), vectors[:, -_RANK:]
    loadings: Array = residuals.T @ vectors * (values / (values + 1) / np.sqrt(models))
    return loadings


def _bands(easiness: Array) -> Array:
    """Overlapping bands of difficulty, so that the chosen items must stand for every one."""
    bands = np.exp(-((easiness[:, None] - np.arange(-7, 8)) ** 2) / 2)
    loadings: Array = _MISFIT * bands / np.linalg.norm(bands, axis=1, keepdims=True)
    return loadings
