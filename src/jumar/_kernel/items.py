"""Per-example scores, and the metric that they add up to."""

import hashlib
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from jumar._arrays import Array
from jumar._kernel.protocols import Outcome
from jumar._kernel.task import Aggregate

UNKNOWN_METRIC = "unknown"
"""`Outcome.rows`, for predictions from which Jumar cannot compute the score."""


def from_mean(mean: Any, size: float, aggregate: Aggregate) -> Any:
    """The metric of `size` examples with this mean, or with each of these means."""
    if aggregate == "root_mean":
        return np.sqrt(np.maximum(mean, 0.0))
    return mean * size if aggregate == "sum" else mean


def total(outcome: Outcome, aggregate: Aggregate) -> float:
    values = np.fromiter((outcome.items or {}).values(), float)
    mean = np.average(values, weights=outcome.sizes)
    return float(from_mean(mean, sum(outcome.sizes or [len(values)]), aggregate))


def reproduces(outcome: Outcome, aggregate: Aggregate) -> bool:
    """Whether the items give the score."""
    if not outcome.items or outcome.score is None:
        return False
    return prints_as(total(outcome, aggregate), outcome.score)


def prints_as(value: float, printed: float) -> bool:
    """As far as the printed digits can tell."""
    decimals = -int(Decimal(repr(float(printed))).as_tuple().exponent)
    return abs(value - printed) <= max(0.51 * 10.0 ** -max(decimals, 2), 1e-4 * abs(printed))


def in_order(ids: Sequence[str]) -> list[str]:
    """The same whatever order they were printed in, with `q2` before `q10`."""
    return sorted(sorted(ids), key=len)


def fingerprint(*names: Sequence[object]) -> str:
    text = "\0".join("\n".join(map(str, part)) for part in names)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def blocks_of(rows: int, groups: Sequence[object] | None, most: int) -> np.ndarray[Any, Any]:
    """For each row, its block: at most `most` runs of neighbours, which split no group."""
    place = np.arange(rows)
    if groups is not None:
        first: dict[object, int] = {}
        place = np.array([first.setdefault(group, len(first)) for group in groups])
    units = int(place.max()) + 1
    return place * most // units if units > most else place


def block_means(values: Array, sizes: Array, block: np.ndarray[Any, Any]) -> tuple[Array, Array]:
    totals = np.bincount(block, sizes)
    return np.bincount(block, values * sizes) / totals, totals.astype(float)
