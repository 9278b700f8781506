"""Builds a proxy from past results, and says what is wrong with them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from jumar._kernel.errors import InputError
from jumar._proxy.items import validation
from jumar._proxy.items.curves import fit
from jumar._proxy.items.formats.columns import listed
from jumar._proxy.items.matrix import Matrix
from jumar._proxy.items.selection import Allowance, choose
from jumar._proxy.items.stored import Parameters, PastModel, Proxy, Size, Validation
from jumar._tables.groups import repeats
from jumar._text import count, number

FEWEST_MODELS = 6
_ENOUGH_MODELS = 15
_LEAST_COVERAGE = 0.25


def build(
    matrix: Matrix,
    items: int | None,
    budget: float | None = None,
    *,
    seed: int = 0,
    metric: str | None = None,
    other_sizes: Sequence[float] = (0.125, 0.25, 0.5, 2),
) -> Proxy:
    """At most `items` items, which cost at most `budget`. `other_sizes` multiply both limits."""
    matrix = _usable(matrix)
    allowance = _allowance(matrix, items, budget)
    choosing, folding, checking = np.random.default_rng(seed).spawn(3)
    scores, fitted = matrix.scores, fit(matrix.scores)
    truth = fitted.full_scores
    chosen = choose(fitted, allowance, choosing)
    predictor = validation.predictor(fitted, chosen)
    kinds = validation.random_splits(scores, folding), validation.stronger_splits(scores, truth)

    def check(limits: Allowance) -> list[validation.ValidationFigures]:
        return [validation.measure(scores, truth, splits, limits, checking) for splits in kinds]

    at_random, stronger = checks = check(allowance)
    if at_random.accuracy is None or stronger.accuracy is None:
        raise InputError(
            "Too many cells are missing to check the proxy: the held-out models have no score on "
            "the chosen items. Choose more items, or fill in the matrix."
        )
    found = Validation(random_split=at_random.accuracy, stronger=stronger.accuracy)
    sizes = {len(chosen): Size(items=len(chosen), **dict(found))}
    for factor in other_sizes:
        limits = allowance.times(factor)
        if limits.items and len(limits.affordable) and factor * len(chosen) < len(matrix.items):
            first, second = check(limits)
            if first.accuracy and second.accuracy:
                size = round(first.items)
                point = Size(items=size, random_split=first.accuracy, stronger=second.accuracy)
                sizes.setdefault(size, point)
    names = [matrix.items[at] for at in chosen]
    metrics = matrix.named_metrics
    past = zip(matrix.models, truth, at_random.predicted, stronger.predicted, strict=True)
    return Proxy(
        items=names,
        weights=dict(zip(names, predictor.weights().tolist(), strict=True)),
        benchmark_items=len(matrix.items),
        fitted_range=predictor.fitted_range,
        cost=None if matrix.costs is None else math.fsum(matrix.costs[chosen]),
        benchmark_cost=None if matrix.costs is None else math.fsum(matrix.costs),
        metric=metric,
        metrics={item: metrics[item] for item in names if item in metrics},
        seed=seed,
        validation=found,
        sizes=[sizes[size] for size in sorted(sizes)],
        models={
            name: PastModel(score=score, predicted=_known(one), predicted_from_weaker=_known(other))
            for name, score, one, other in past
        },
        warnings=[*matrix.notes, *_doubts(matrix, allowance, found)],
        parameters=Parameters.of(predictor, validation.reach(checks, len(scores))),
    )


def _usable(matrix: Matrix) -> Matrix:
    """Without the models and the items of which too little is known."""
    seen, notes = ~np.isnan(matrix.scores), []
    rows = seen.sum(axis=1) >= max(_LEAST_COVERAGE * seen.any(axis=0).sum(), 1)
    columns = seen[rows].any(axis=0)
    if thin := list(compress(matrix.models, ~rows)):
        notes.append(
            f"Left out {count(len(thin), 'model')} with scores on under {_LEAST_COVERAGE:.0%} of "
            f"the items: {listed(thin)}."
        )
    if rows.sum() < FEWEST_MODELS:
        too_few = (
            f"Too few models: there are results for {rows.sum()}, and choosing items and checking "
            f"them on other models takes at least {FEWEST_MODELS}."
        )
        raise InputError(" ".join([too_few, *notes]))
    if blank := list(compress(matrix.items, ~columns)):
        notes.append(
            f"Left out of the benchmark {count(len(blank), 'item')} with no score: {listed(blank)}."
        )
    scores = matrix.scores[np.ix_(rows, columns)]
    if (np.nanmax(scores, axis=0) == np.nanmin(scores, axis=0)).all():
        raise InputError("Every model has the same scores, so no item tells the models apart.")
    return replace(
        matrix,
        models=tuple(compress(matrix.models, rows)),
        items=tuple(compress(matrix.items, columns)),
        metrics=tuple(compress(matrix.metrics, columns)),
        scores=scores,
        costs=None if matrix.costs is None else matrix.costs[columns],
        notes=(*matrix.notes, *notes),
    )


def _allowance(matrix: Matrix, items: int | None, budget: float | None) -> Allowance:
    size = len(matrix.items)
    if items is None and budget is None:
        raise InputError("Say how large the proxy may be, with --items, --budget or both.")
    if items is not None and not 1 <= items <= size:
        raise InputError(
            f"--items is {items}, but the matrix has {count(size, 'item')} with scores. Give a "
            f"number from 1 to {size}."
        )
    if budget is None:
        return Allowance(items or size, math.inf, np.zeros(size))
    if not 0 < budget < math.inf:
        raise InputError(f"--budget is {budget:g}. Give a positive number, in the costs' unit.")
    if matrix.costs is None:
        raise InputError("--budget needs each item's cost, and the matrix has none. Give --costs.")
    allowance = Allowance(items or size, budget, matrix.costs)
    if not len(allowance.affordable):
        raise InputError(
            f"--budget {budget:g} buys no item: the cheapest costs {number(matrix.costs.min())}."
        )
    return allowance


def _doubts(matrix: Matrix, allowance: Allowance, found: Validation) -> list[str]:
    notes = []
    if len(matrix.models) < _ENOUGH_MODELS:
        notes.append(
            f"With only {len(matrix.models)} models, the errors and the intervals are rough."
        )
    if missing := int(np.isnan(matrix.scores).sum()):
        notes.append(
            f"Missing, and not counted as zero: {count(missing, 'cell')} of "
            f"{matrix.scores.size:,}. The full scores of those models are partly estimated, and "
            "they were checked on only the chosen items that they have."
        )
    if copies := [matrix.models[at] for _, at in repeats(row.tobytes() for row in matrix.scores)]:
        notes.append(
            f"Possible duplicate models, with the very scores of an earlier one: {listed(copies)}. "
            "Copies make the cross-validated error look smaller than it is."
        )
    if expensive := len(matrix.items) - len(allowance.affordable):
        notes.append(
            f"No proxy could include {count(expensive, 'item')} dearer than the whole budget."
        )
    for whom, accuracy in (("held-out", found.random_split), ("stronger", found.stronger)):
        if accuracy.error > accuracy.random_error + 1e-9:
            notes.append(f"On {whom} models, this method did worse than random items.")
    return notes


def _known(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
