"""Dividing rows between training, the public split and the sealed one."""

import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import accumulate
from typing import Any

from scipy.cluster.hierarchy import DisjointSet

from jumar._tables.groups import grouped, repeats

SHARES = {"train": 0.6, "public": 0.2, "sealed": 0.2}

Splits = dict[str, list[int]]


def tie(*keys: Sequence[Hashable]) -> list[int]:
    """One number for each row, shared by all the rows that any of the keys connects."""
    rows = range(len(keys[0]))
    connected = DisjointSet(rows)
    for values in keys:
        for earlier, row in repeats(values):
            connected.merge(earlier, row)
    return [connected[row] for row in rows]


def at_random(units: list[int], classes: list[str] | None, rng: random.Random) -> Splits:
    """Each unit goes whole to the split that is furthest behind, one class after another."""
    order = list(grouped(range(len(units)), units.__getitem__).values())
    rng.shuffle(order)
    if classes:
        order.sort(key=lambda rows: classes[rows[0]])
    splits: Splits = {name: [] for name in SHARES}
    for rows in order:
        behind = min(SHARES, key=lambda name: (len(splits[name]) + len(rows) / 2) / SHARES[name])
        splits[behind] += rows
    for rows in splits.values():
        rng.shuffle(rows)
    return splits


def by_time(times: list[Any], rng: random.Random) -> Splits:
    """Earliest first, and cut only between two different times, of which there must be three."""
    counts = sorted(Counter(times).items())
    ends = list(accumulate(count for _, count in counts))

    def cut(share: float, low: int, high: int) -> int:
        return min(range(low, high), key=lambda at: abs(ends[at] - share * len(times)))

    first = cut(SHARES["train"], 0, len(counts) - 2)
    second = cut(1 - SHARES["sealed"], first + 1, len(counts) - 1)
    lasts = [counts[first][0], counts[second][0]]
    parts: list[list[int]] = [[], [], []]
    # Shuffled first, since the file's order among rows of one time may follow their labels.
    for row in sorted(rng.sample(range(len(times)), len(times)), key=times.__getitem__):
        parts[bisect_left(lasts, times[row])].append(row)
    return dict(zip(SHARES, parts, strict=True))
