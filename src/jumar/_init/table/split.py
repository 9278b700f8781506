"""Dividing rows between training, the public split and the sealed one."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from jumar._arrays import Indices

SHARES = {"train": 0.6, "public": 0.2, "sealed": 0.2}

Splits = dict[str, Indices]


def alike(columns: Iterable[Indices], rows: int) -> Indices:
    """One number for each row, shared by the rows that agree in every column."""
    key = np.zeros(rows, np.intp)
    for codes in columns:
        key = np.unique(key * (int(codes.max()) + 1) + codes, return_inverse=True)[1]
        if key.max() == rows - 1:
            break
    return key


def tie(first: Indices, second: Indices) -> Indices:
    """One number for each row, shared by all the rows that either of the two connects."""
    shift = int(first.max()) + 1
    size = shift + int(second.max()) + 1
    links = coo_array((np.ones(len(first), bool), (first, second + shift)), (size, size))
    return np.unique(connected_components(links, directed=False)[1][first], return_inverse=True)[1]


def at_random(units: Indices, classes: Indices | None, rng: Generator) -> Splits:
    """Each unit goes whole to the split that is furthest behind, one class after another."""
    _, firsts, sizes = np.unique(units, return_index=True, return_counts=True)
    order = rng.permutation(len(sizes))
    if classes is not None:
        order = order[np.argsort(classes[firsts[order]], kind="stable")]
    places = np.empty(len(sizes), np.intp)
    places[order] = _fill((size, size, size) for size in sizes[order].tolist())
    return _splits(places[units], rng)


def periods(ranks: Indices) -> Indices:
    """Each row's split by its time's rank: earliest first, and cut only between two ranks."""
    ends = np.cumsum(np.bincount(ranks)) / len(ranks)
    first = int(np.abs(ends[:-2] - SHARES["train"]).argmin())
    second = first + 1 + int(np.abs(ends[first + 1 : -1] - 1 + SHARES["sealed"]).argmin())
    return np.searchsorted([first, second], ranks)


def by_time(ranks: Indices, groups: Indices | None, rng: Generator) -> Splits:
    """With `groups`, each goes to one split, and loses its rows from the other splits' times."""
    places = periods(ranks)
    if groups is not None:
        rows = np.zeros((groups.max() + 1, len(SHARES)), np.intp)
        np.add.at(rows, (groups, places), 1)
        order = rng.permutation(len(rows))  # those that have no choice go first
        order = order[np.argsort((rows[order] > 0).sum(axis=1), kind="stable")]
        homes = np.empty(len(rows), np.intp)
        homes[order] = _fill(rows[order].tolist())
        places = np.where(homes[groups] == places, places, -1)
    # Shuffled first, since the file's order among rows of one time may follow their labels.
    shuffled = _splits(places, rng)
    return {name: rows[np.argsort(ranks[rows], kind="stable")] for name, rows in shuffled.items()}


def _fill(units: Iterable[tuple[int, int, int]]) -> list[int]:
    """A split for each unit, given how many rows it would bring to each."""
    (x, y, z), filled, places = SHARES.values(), [0, 0, 0], []
    for sizes in units:
        behind = [
            (filled[0] + sizes[0] / 2) / x if sizes[0] else np.inf,
            (filled[1] + sizes[1] / 2) / y if sizes[1] else np.inf,
            (filled[2] + sizes[2] / 2) / z if sizes[2] else np.inf,
        ]
        places.append(place := behind.index(min(behind)))
        filled[place] += sizes[place]
    return places


def _splits(places: Indices, rng: Generator) -> Splits:
    return {name: rng.permutation(np.flatnonzero(places == at)) for at, name in enumerate(SHARES)}
