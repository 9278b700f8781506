"""A regression of the trials' scores on the pieces that they had."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from jumar._verdict.attribution.needs import Subset

_RIDGE = 1e-6


@dataclass(frozen=True)
class Effect:
    size: float
    error: float
    """Its standard error."""
    interval: tuple[float, float]


@dataclass(frozen=True)
class Fit:
    effects: dict[Subset, Effect | None]
    """For each group of pieces. None where the trials cannot tell it from others."""
    noise: float


def together(size: int, ran: Sequence[Subset]) -> list[Subset]:
    """The pieces, in groups that never ran apart."""
    groups: dict[tuple[bool, ...], set[int]] = {}
    for piece in range(size):
        groups.setdefault(tuple(piece in subset for subset in ran), set()).add(piece)
    return [*map(frozenset, groups.values())]


def fit(groups: Sequence[Subset], ran: Sequence[Subset], values: Sequence[float]) -> Fit:
    """Intervals are at 95%. Each trial's own miss widens them, since effects may not add up."""
    has = np.array([[group <= subset for group in groups] for subset in ran], float)
    has, scores = has - has.mean(axis=0), np.array(values) - np.mean(values)
    free = len(ran) - 1 - int(np.linalg.matrix_rank(has))
    if free < 2:
        return Fit(dict.fromkeys(groups), 0.0)
    inverse = np.linalg.inv(has.T @ has + _RIDGE * np.eye(len(groups)))
    weights = inverse @ has.T
    sizes = weights @ scores
    misses = scores - has @ sizes
    noise = float(np.sqrt(misses @ misses / free))
    own = weights**2 @ misses**2 * len(ran) / free
    errors = np.sqrt(np.maximum(noise**2 * inverse.diagonal(), own))
    reach = float(stdtrit(free, 0.975))
    effects: dict[Subset, Effect | None] = dict.fromkeys(groups)
    for at, group in enumerate(groups):
        if inverse[at, at] < 0.001 / _RIDGE:
            size, error = float(sizes[at]), float(errors[at])
            effects[group] = Effect(size, error, (size - reach * error, size + reach * error))
    return Fit(effects, noise)
