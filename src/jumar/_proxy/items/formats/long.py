"""A table with a row for each result."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._proxy.items.formats import checks, columns
from jumar._proxy.items.formats.cells import CostReader, ScoreReader, Where
from jumar._proxy.items.matrix import Matrix
from jumar._tables import groups
from jumar._tables.cells import clean, trim
from jumar._tables.csv import Block, Stream

Codes = NDArray[np.integer]

_MOST_CELLS = 100_000_000
_UNNAMED = set(columns.SCORE) - {"accuracy", "acc", "reward"}


class _Names(dict[str, int]):
    """Numbers the names in some columns, joined by a colon, as they first appear."""

    def __init__(self, places: Sequence[int], tidy: Callable[[str], str]) -> None:
        self.places, self._tidy = places, tidy
        self.codes: dict[str, int] = {}
        self._parts: list[Codes] = []

    def __missing__(self, cell: str) -> int:
        return self.setdefault(cell, self.codes.setdefault(self._tidy(cell), len(self.codes)))

    def add(self, block: Block) -> None:
        self._parts.append(np.fromiter(map(self.__getitem__, self.cells(block)), np.int32))

    def cells(self, block: Block) -> list[str]:
        if len(self.places) == 1:
            return block.column(self.places[0])
        rows = zip(*(map(self._tidy, block.column(at)) for at in self.places), strict=True)
        return [":".join(row) * all(row) for row in rows]

    def take(self) -> Codes:
        parts, self._parts = self._parts, []
        return np.concatenate(parts)


def read_long(
    stream: Stream, model_at: int, item_at: Sequence[int], score_at: int, *, rated: bool
) -> Matrix:
    path, cost_at = stream.path, columns.find(stream, columns.COST)
    model, item = _Names([model_at], clean), _Names(item_at, trim)
    repeats = [_Names([at], clean) for at in columns.present(stream, columns.REPEAT)]
    score_reader, cost_reader = ScoreReader(), CostReader(stream.delimiter)
    row_parts, score_parts, cost_parts = [], [], []
    for block in stream.blocks:
        for names in (model, item, *repeats):
            names.add(block)
        for names in (model, item):
            _refuse_blank(stream, block, names)
        row_parts.append(np.array(block.rows, np.int32))
        score_parts.append(score_reader.read(*_column(stream, block, score_at)))
        if cost_at is not None:
            cost_parts.append(cost_reader.read(*_column(stream, block, cost_at)))
    if not row_parts:
        raise InputError(f"{path} has no rows below its header. Add one for each result.")
    cost_reader.finish()
    models, items, rows = tuple(model.codes), tuple(item.codes), np.concatenate(row_parts)
    shape = len(models), len(items)
    if shape[0] * shape[1] > _MOST_CELLS:
        raise InputError(
            f"{path} names {shape[0]:,} models and {shape[1]:,} items, which is too many. "
            "Check that an item has the same id for every model."
        )
    cells = model.take() * len(items) + item.take()

    def name(at: int) -> str:
        row, column = divmod(int(cells[at]), len(items))
        return f"model {models[row]!r} on item {items[column]!r} (row {rows[at]})"

    _refuse_duplicates(stream, cells, repeats, rows, name)
    values = np.concatenate(score_parts)
    del score_parts
    listed = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape) > 0
    _refuse_respellings(stream, models, items, listed)
    checks.refuse_summaries(path, models, items, _means(cells, values, listed.size).reshape(shape))
    rated = checks.are_ratings(values, expected=rated)
    values, notes = checks.unit_scale(
        path, values, name, in_percent=score_reader.in_percent, ratings=rated
    )
    scores = _means(cells, values, listed.size).reshape(shape)
    costs = None
    if cost_parts:
        costs = _means(cells % len(items), np.concatenate(cost_parts), len(items))
        if unknown := [items[at] for at in np.flatnonzero(np.isnan(costs))]:
            costs = None
            notes += (f"{path}: costs were left out, as {columns.listed(unknown, 3)} had none.",)
    if len(cells) > listed.sum():
        by = ", ".join(stream.header[names.places[0]] for names in repeats)
        notes += (f"{path}: a model's scores on an item were averaged over {by}.",)
    used = {model_at, *item_at, score_at, cost_at, *(names.places[0] for names in repeats)}
    used.update(columns.present(stream, ["date"]))
    unused = [n for at, n in enumerate(stream.header) if at not in used and not columns.is_index(n)]
    if unused:
        notes += (
            f"{path}: the scores are those of {stream.header[score_at]!r}. "
            f"Not read: {columns.listed(unused)}.",
        )
    metric = checks.RATINGS if rated else _metric(stream, score_at)
    return Matrix(models, items, scores, costs, notes, (metric,) * len(items))


def _metric(stream: Stream, at: int) -> str:
    """`score` could hold any metric. So could `correct` and the like, unless there is a choice."""
    name, alone = stream.columns[at], len(columns.present(stream, columns.SCORE)) == 1
    return "" if name == "score" or (alone and name in _UNNAMED) else stream.header[at]


def _column(stream: Stream, block: Block, at: int) -> tuple[list[str], Where]:
    name = stream.header[at]
    return block.column(at), lambda row: f"{stream.path}, row {block.rows[row]}, column {name}"


def _refuse_blank(stream: Stream, block: Block, names: _Names) -> None:
    if "" in names.codes:
        where = _column(stream, block, names.places[-1])[1]
        at = [names[cell] for cell in names.cells(block)].index(names.codes[""])
        raise InputError(f"{where(at)}: a blank cell names nothing. Fill it in, or remove the row.")


def _refuse_duplicates(
    stream: Stream, cells: Codes, repeats: Sequence[_Names], rows: Codes, name: Where
) -> None:
    keys = [*(names.take() for names in repeats), cells]
    order = np.lexsort(keys)
    same = np.logical_and.reduce([np.diff(codes[order]) == 0 for codes in keys])
    if same.any():
        at = int(same.argmax())
        raise InputError(
            f"{stream.path}: {name(order[at + 1])} is a duplicate of row {rows[order[at]]}. "
            "Remove it or, if it is another run, tell the two apart in a seed column, and they "
            "will be averaged. Items of different tasks need different ids."
        )


def _refuse_respellings(
    stream: Stream, models: Sequence[str], items: Sequence[str], listed: NDArray[np.bool_]
) -> None:
    for other, at in groups.repeats(map(str.casefold, models)):
        raise InputError(
            f"{stream.path}: duplicate model: {models[at]!r} is also {models[other]!r}. Spell "
            "them alike, or name them apart."
        )
    spellings = (clean(item).casefold().removesuffix(".0").lstrip("0") for item in items)
    for other, at in groups.repeats(spellings):
        if not np.any(listed[:, at] & listed[:, other]):
            raise InputError(
                f"{stream.path}: no model has both the items {items[other]!r} and {items[at]!r}, "
                "so they look like one. Spell them alike, or name them apart."
            )


def _means(groups: Codes, values: Array, size: int) -> Array:
    known = ~np.isnan(values)
    totals = np.bincount(groups, np.where(known, values, 0), size)
    counts = np.bincount(groups[known], minlength=size)
    means: Array = np.divide(totals, counts, out=np.full(size, np.nan), where=counts > 0)
    return means
