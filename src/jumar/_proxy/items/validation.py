"""Measures a proxy on models that had no part in fitting it or in choosing its items."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from jumar._arrays import Array
from jumar._proxy.assess.matching import TIE, ahead
from jumar._proxy.items.curves import Fit, Indices, fit
from jumar._proxy.items.prediction import Predictor
from jumar._proxy.items.selection import Allowance, at_random, choose
from jumar._proxy.items.stored import Accuracy

FOLDS = 5
WEAKEST = 0.7
_RANDOM_DRAWS = 100


@dataclass(frozen=True)
class Split:
    fit: Fit
    held_out: Indices


@dataclass(frozen=True)
class ValidationFigures:
    accuracy: Accuracy | None
    """None if no held-out model had a score on the items."""
    items: float
    """How many were chosen, on average."""
    predicted: Array
    """For each model, from the first split that held it out; NaN if none did."""
    misfit: float
    """The root mean square of `Predictions.misfits`: 1 if the claimed s.d. are right."""


def predictor(fitted: Fit, items: Indices) -> Predictor:
    span = float(fitted.full_scores.min()), float(fitted.full_scores.max())
    return Predictor(fitted.ladder.take(items), fitted.dispersion, span)


def random_splits(scores: Array, rng: np.random.Generator) -> list[Split]:
    folds = np.array_split(rng.permutation(len(scores)), min(FOLDS, len(scores) // 2))
    return [_split(scores, fold) for fold in folds]


def stronger_splits(scores: Array, truth: Array) -> list[Split]:
    """One split, several times: these models err together, so one choice of items says little."""
    strongest = np.argsort(truth, kind="stable")[round(WEAKEST * len(truth)) :]
    return [_split(scores, strongest)] * FOLDS


def measure(
    scores: Array,
    truth: Array,
    splits: Sequence[Split],
    allowance: Allowance,
    rng: np.random.Generator,
) -> ValidationFigures:
    predicted = np.full(len(scores), np.nan)
    ours, theirs = np.zeros((2, 4))
    sizes, standardised = [], []
    for split in splits:
        items = choose(split.fit, allowance, rng)
        sizes.append(len(items))
        rows = split.held_out[~np.isnan(scores[np.ix_(split.held_out, items)]).all(axis=1)]
        if not len(rows):
            continue
        held, true = scores[rows], truth[rows]
        found = predictor(split.fit, items).predict(held[:, items])
        guesses = found.scores
        predicted[rows] = np.where(np.isnan(predicted[rows]), guesses, predicted[rows])
        standardised += list(found.misfits(true))
        ours += _tally(guesses, true)
        for _ in range(_RANDOM_DRAWS):
            drawn = held[:, at_random(allowance, rng)]
            some = ~np.isnan(drawn).all(axis=1)
            theirs += _tally(np.nanmean(drawn[some], axis=1), true[some])
    if not (ours[1] and theirs[1]):
        return ValidationFigures(None, float(np.mean(sizes)), predicted, 0.0)
    accuracy = Accuracy(
        models=int((~np.isnan(predicted)).sum()),
        error=ours[0] / ours[1],
        random_error=theirs[0] / theirs[1],
        pa=100 * ours[2] / ours[3] if ours[3] else None,
        random_pa=100 * theirs[2] / theirs[3] if theirs[3] else None,
    )
    misfit = math.sqrt(np.mean(np.square(standardised)))
    return ValidationFigures(accuracy, float(np.mean(sizes)), predicted, misfit)


def reach(checks: Sequence[ValidationFigures], models: int) -> float:
    """How many claimed s.d. a 95% interval spans on each side.

    The worse check decides, since a new model is seldom as like the past ones as they are like
    each other. Neither may narrow the interval: on few models, a small error can be luck.
    """
    return float(stdtrit(models - 1, 0.975)) * max(1.0, *(check.misfit for check in checks))


def agreeing_pairs(found: Array, true: Array) -> tuple[float, int]:
    """Of the pairs not truly tied: how many are in order, a tie as a half, and how many in all."""
    gaps = (found[:, None] - found)[ahead(true)]
    return float((gaps > TIE).sum() + (np.abs(gaps) <= TIE).sum() / 2), len(gaps)


def _split(scores: Array, held_out: Indices) -> Split:
    return Split(fit(np.delete(scores, held_out, axis=0)), held_out)


def _tally(found: Array, true: Array) -> Array:
    return np.array([np.abs(found - true).sum(), len(true), *agreeing_pairs(found, true)])
