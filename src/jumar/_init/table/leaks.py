"""Columns that would give the labels away."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.random import Generator

from jumar._init.table.column import FEW_CLASSES, Column

_INDEX = re.compile(r"(?i)unnamed: \d+(\.\d+)?|__index_level_\d+__")
_ID = re.compile(r"(?i:(^|[\W_])(id|index|idx|uuid|key|no|nr|row)\.?$)|[a-z]I[dD]$")
_ENOUGH = 10
"""Rows, below which a pattern may be chance."""
_ALIKE = 0.9995
_SAMPLE, _OF_EACH_CLASS, _FORMULA_ROWS, _REACH = 30_000, 300, 5000, 7


def is_index(column: Column, different: int) -> bool:
    """Files are often sorted by their label, and then a row's id tells it."""
    filled = int((~column.blank).sum())
    unique = filled >= _ENOUGH and different >= 0.95 * filled
    if column.kind != "number":
        return unique and column.kind == "category"
    values = column.cells[~column.blank]
    if (values % 1).any():
        return False
    steps = set(np.unique(np.sign(np.diff(values))))
    counts = unique and (steps in ({1}, {-1}) or np.ptp(values) == filled - 1)
    return bool(counts or _INDEX.fullmatch(column.name) or (unique and _ID.search(column.name)))


class Leaks:
    """Of a large table it looks at a sample, in which no class is missing."""

    def __init__(self, target: Column, rng: Generator) -> None:
        self._target, self._rows = target, np.arange(len(target.cells))
        if len(self._rows) > _SAMPLE:
            chances = np.full(len(self._rows), _SAMPLE / len(self._rows))
            if target.kind == "category":
                codes = target.codes
                chances = np.maximum(chances, _OF_EACH_CLASS / np.bincount(codes)[codes])
            self._rows = np.flatnonzero(rng.random(len(chances)) < chances)
        self._labels = target.at(self._rows)

    def made_from_target(self, column: Column) -> str | None:
        """How the column is made from the target, if it plainly is."""
        values, numbers = column.at(self._rows), column.kind == "number"
        pairs = [(x, y) for x, y in zip(values, self._labels, strict=True) if x is not None]
        if _follows([x is None for x in values], self._labels):
            return "whether it is blank is a function of the target"
        if len(pairs) < _ENOUGH:
            return None
        xs, ys = zip(*pairs, strict=True)
        if xs == ys:
            return "it is a copy of the target"
        if _follows(xs, ys):
            return "it is a function of the target"
        if self._target.kind == "number":
            if numbers and _move_together(xs, ys):
                return "it is a copy or a function of the target"
            if _in_bands(xs, ys):
                return "it is the target, rounded or put in bands"
            if numbers and len(set(ys)) > FEW_CLASSES and self._is_shifted(column):
                return "it is the target of a nearby row"
        if column.kind in ("text", "category") and _quotes(xs, ys):
            return "it has the target written in it"
        return None

    def doubts(self, columns: list[Column]) -> list[str]:
        """The target follows from these columns. That may be a leak, or only an easy task."""
        labels, telling, full = self._labels, [], {}
        for column in columns:
            values = column.at(self._rows)
            if column.kind == "number" and not column.blank.any():
                full[column.name] = values[:: len(values) // _FORMULA_ROWS + 1]
            if (column.name in full and _in_bands(labels, values)) or _follows(labels, values):
                telling.append(column.name)
        if not telling and self._target.kind == "number" and 0 < len(full) < len(labels) / 3:
            telling = _formula(
                full | {self._target.name: labels[:: len(labels) // _FORMULA_ROWS + 1]}
            )
        if not telling:
            return []
        return [
            f"{self._target.name} can be worked out almost exactly from {', '.join(telling)[:300]}"
            ". If you would not know that at the time of a prediction, start again with "
            "--column NAME=ignore."
        ]

    def _is_shifted(self, column: Column) -> bool:
        xs, ys = column.cells, self._target.cells
        rows = self._rows[ys[self._rows] != Counter(self._labels).most_common(1)[0][0]]
        padded = np.pad(xs, _REACH, constant_values=np.nan)
        return any((padded[rows + by] == ys[rows]).mean() > 0.8 for by in range(2 * _REACH + 1))


def _follows(values: Sequence[Any], causes: Sequence[Any]) -> bool:
    """Whether rows with one cause have one value, but for a few."""
    seen: defaultdict[Any, Counter[Any]] = defaultdict(Counter)
    for value, cause in zip(values, causes, strict=True):
        seen[cause][value] += 1
    repeated = [counts for counts in seen.values() if counts.total() > 1]
    overall = Counter(value for counts in repeated for value in counts.elements())
    if len(seen) > len(values) / 3:
        return False  # the repeats may be no more than duplicate rows
    blind = overall.total() - max(overall.values())
    misses = sum(counts.total() - max(counts.values()) for counts in repeated)
    return blind >= _ENOUGH / 2 and misses <= 0.03 * blind


def _move_together(xs: Sequence[float], ys: Sequence[float]) -> bool:
    if len(set(xs)) < 2 or len(set(ys)) < 2:
        return False
    ranks = [np.unique(values, return_inverse=True)[1] for values in (xs, ys)]
    if np.mean(np.equal(xs, ys)) >= 0.9 and np.mean(np.not_equal(ys, np.median(ys))) > 0.5:
        return True
    # One far row can make any two columns correlate, so the ranks must agree too.
    ranked, linear = abs(np.corrcoef(ranks[0], ranks[1])[0, 1]), abs(np.corrcoef(xs, ys)[0, 1])
    return bool(ranked > _ALIKE or (linear > _ALIKE and ranked > 0.99))


def _in_bands(values: Sequence[Any], amounts: Sequence[float]) -> bool:
    """Whether each value belongs to one stretch of the amounts."""
    counts = Counter(values)
    if len(counts) > len(values) / 3 or len(values) - max(counts.values()) < _ENOUGH / 2:
        return False
    if len(set(zip(amounts, values, strict=True))) > len(set(amounts)):
        return False
    order = sorted(range(len(values)), key=amounts.__getitem__)
    return sum(1 for _ in groupby(values[at] for at in order)) == len(counts)


def _quotes(cells: Sequence[str], labels: Sequence[Any]) -> bool:
    """Whether nearly every cell has its own row's label, and many lack another row's."""

    def has(cell: str, label: Any) -> bool:
        if isinstance(label, str):
            word = re.escape(label.casefold())
            return bool(re.search(rf"(?<![^\W_]){word}(?![^\W_])", cell.casefold()))
        return abs(label) in map(float, re.findall(r"\d+(?:\.\d+)?", cell.replace(",", "")))

    some = list(zip(cells, labels, strict=True))[:: len(cells) // 500 + 1]
    if sum(has(cell, label) for cell, label in some) < 0.95 * len(some):
        return False
    others = list(dict.fromkeys(label for _, label in some))[:FEW_CLASSES]
    return sum(all(has(cell, label) for label in others) for cell, _ in some) < len(some) / 2


def _formula(columns: dict[str, list[float]]) -> list[str]:
    """The columns of which the last one is a weighted sum, or a product."""
    table, names = np.array([*columns.values()]).T, np.array([*columns])
    positive = table.min(axis=0) > 0
    forms = [(table, names), (np.log(table[:, positive]), names[positive])]
    for values, kept in forms if positive[-1] else forms[:1]:
        spread = values.std(axis=0)
        scaled = (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
        weights = np.linalg.lstsq(scaled[:, :-1], scaled[:, -1])[0]
        if (scaled[:, :-1] @ weights - scaled[:, -1]).std() < 0.005:
            return [str(name) for name in kept[:-1][abs(weights) > 0.01]]
    return []
