"""How well any evaluator could do, given that it has one score for all of a domain's targets."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from jumar._arrays import Array
from jumar._proxy.assess.matching import TIE, Match, ahead

EXACT_UP_TO = 20
"""Models in one tangle. Time and memory double with each."""


def pa_ceiling(matches: Sequence[Match], exact_up_to: int = EXACT_UP_TO) -> tuple[float, float]:
    """For the targets of one domain: a PA that some order reaches, and one that none passes."""
    size = _size(matches)
    gains, measured = np.zeros((size, size)), np.zeros(size)
    for match in matches:
        pairs = ahead(match.reference)
        gains[np.ix_(match.rows, match.rows)] += pairs / pairs.sum() / len(matches)
        measured[match.rows] = match.measured
    # Each pair yields its larger gain, less its margin if it is put the other way round.
    margins = np.maximum(gains - gains.T, 0)
    unopposed = float(np.triu(np.maximum(gains, gains.T)).sum())
    least = most = 0.0
    # Only a cycle of margins forces a loss, so each strong component is a problem of its own.
    tangles, tangle_of = connected_components(margins > 0, connection="strong")
    for tangle in range(tangles):
        rows = np.flatnonzero(tangle_of == tangle)
        within = margins[np.ix_(rows, rows)]
        if len(rows) <= exact_up_to:
            loss = _least_loss(within)
            least, most = least + loss, most + loss
        else:
            # One of the two ways to break its ties does as well as the evaluator itself.
            upward, downward = (np.argsort(way * measured[rows], stable=True) for way in (1, -1))
            orders = (upward[::-1], downward, np.argsort(within.sum(0) - within.sum(1)))
            loss = min(_improved_loss(within, order) for order in orders)
            least, most = least + min(_unavoidable_loss(within), loss), most + loss
    return min(100 * (unopposed - most), 100), min(100 * (unopposed - least), 100)


def rmse(matches: Sequence[Match]) -> float:
    return _error(matches, [match.measured for match in matches])


def rmse_floor(matches: Sequence[Match]) -> float:
    """For the targets of one domain."""
    totals, weights = np.zeros((2, _size(matches)))
    for match in matches:
        totals[match.rows] += match.reference / len(match.rows)
        weights[match.rows] += 1 / len(match.rows)
    return _error(matches, [totals[match.rows] / weights[match.rows] for match in matches])


def _size(matches: Sequence[Match]) -> int:
    return 1 + max(int(match.rows.max()) for match in matches)


def _error(matches: Sequence[Match], scores: Sequence[Array]) -> float:
    pairs = zip(matches, scores, strict=True)
    return math.sqrt(np.mean([np.mean((ours - match.reference) ** 2) for match, ours in pairs]))


def _least_loss(margins: Array) -> float:
    """The best order of a subset is the best order of all but one of it, then that one."""
    size = len(margins)
    half = size // 2
    # A model's margins over any subset, from two small tables and not one of 2^size.
    low, high = _subset_sums(margins[:, :half]), _subset_sums(margins[:, half:])
    members = np.bitwise_count(np.arange(1 << size))
    best = np.full(1 << size, np.inf)
    best[0] = 0
    for placed in range(size):
        layer = np.flatnonzero(members == placed)
        for model in range(size):
            above = layer[layer & (1 << model) == 0]
            loss = best[above] + low[model, above & ((1 << half) - 1)] + high[model, above >> half]
            grown = above | (1 << model)
            best[grown] = np.minimum(best[grown], loss)
    return float(best[-1])


def _subset_sums(columns: Array) -> Array:
    sums = np.zeros((len(columns), 1))
    for column in columns.T:
        sums = np.hstack([sums, sums + column[:, None]])
    return sums


def _improved_loss(margins: Array, order: NDArray[np.intp]) -> float:
    """Of the order that is left when no single model gains by moving."""
    net, moved = margins - margins.T, True
    while moved:
        moved = False
        for model in range(len(order)):
            others = order[order != model]
            losses = np.concatenate([[0], np.cumsum(net[model, others])])
            if losses.min() < losses[np.argmax(order == model)] - TIE:
                order, moved = np.insert(others, losses.argmin(), model), True
    return float(np.tril(margins[np.ix_(order, order)]).sum())


def _unavoidable_loss(margins: Array) -> float:
    """Every order breaks every cycle of three, so cycles that share out the margins add up."""
    left, loss = margins.copy(), 0.0
    for a, b in np.argwhere(margins > 0):
        while left[a, b] > 0:
            ways_back = np.minimum(left[b], left[:, a])
            c = ways_back.argmax()
            if not (amount := min(left[a, b], ways_back[c])):
                break
            left[[a, b, c], [b, c, a]] -= amount
            loss += float(amount)
    return loss
