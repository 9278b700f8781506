"""A table with a row for each model and a column for each item."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress, cycle

import numpy as np

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._proxy.items.formats import checks, columns
from jumar._proxy.items.formats.cells import ScoreReader
from jumar._proxy.items.matrix import Matrix
from jumar._tables.cells import clean, key
from jumar._tables.csv import Block, Stream
from jumar._text import count

TRANSPOSED = "Give each model a row and each item a column, and name the first column 'model'."

_FAMILY = re.compile(r"gpt|claude|llama|gemini|gemma|qwen|mi[sx]tral|deepseek|grok", re.IGNORECASE)


def read_wide(stream: Stream, model_at: int, *, rated: bool) -> Matrix:
    path, header = stream.path, stream.header
    indices = [
        at
        for at, name in enumerate(header)
        if (at < model_at or name.startswith("__")) and columns.is_index(name)
    ]
    skipped = {model_at, *indices, *columns.present(stream, ["date"])}
    kept = [at not in skipped for at in range(len(header))]
    items = _items(stream, kept)
    checks.refuse_settings(path, items)
    reader, rows = ScoreReader(), dict[str, tuple[str, int]]()
    typed = stream.typed(list(compress(range(len(header)), kept)))
    parts, blocks = ([typed[0]], typed[1]) if typed else ([], stream.blocks)
    place = sorted(skipped).index if typed else int
    for block in blocks:
        _add_models(stream, block, place(model_at), rows)
        for at in indices:
            _check_index(stream, block, at, block.column(place(at)))
        if not typed:
            parts.append(_scores(stream, block, kept, items, reader))
    if not rows:
        raise InputError(f"{path} has no rows below its header. Add one for each model.")
    models = tuple(name for name, _ in rows.values())
    scores = np.concatenate(parts).reshape(len(models), len(items))
    unnamed = columns.is_index(header[model_at])
    if unnamed and (len(models) >= len(items) or all(map(str.isdecimal, models))):
        raise InputError(f"{path} has no column 'model', and may be transposed. {TRANSPOSED}")
    if _share_of_models(items) > 0.5 > _share_of_models(models):
        raise InputError(
            f"{path} looks transposed: its columns are {columns.listed(items, 3)}. {TRANSPOSED}"
        )
    checks.refuse_summaries(path, models, items, scores)
    rated = checks.are_ratings(scores, expected=rated)
    scores, notes = checks.unit_scale(
        path,
        scores,
        lambda at: f"model {models[at // len(items)]!r} on item {items[at % len(items)]!r}",
        in_percent=reader.in_percent,
        ratings=rated,
    )
    checks.refuse_odd_columns(path, items, scores)
    notes += tuple(f"{path}: column {at + 1} numbers the rows, and was left out." for at in indices)
    if len(models) > 3 * len(items):
        notes += (
            f"{path} has {count(len(models), 'model')}, such as {models[0]!r}, and only "
            f"{count(len(items), 'item')}, such as {items[0]!r}. Check that it is not transposed.",
        )
    return Matrix(
        models, items, scores, notes=notes, metrics=(checks.RATINGS,) * len(items) * rated
    )


def _items(stream: Stream, kept: Sequence[bool]) -> tuple[str, ...]:
    items = tuple(compress(stream.header, kept))
    if not items:
        raise InputError(f"{stream.path} has no items. Add a column for each.")
    for at, name in compress(enumerate(stream.header, 1), kept):
        if not name or name.startswith("Unnamed: "):
            raise InputError(f"{stream.path}: column {at} has no name. Name it, or remove it.")
    for name, times in Counter(map(clean, items)).items():
        if times > 1:
            raise InputError(
                f"{stream.path}: duplicate item: {times} columns are named {name!r}. Keep one, "
                "or name them apart."
            )
    return items


def _add_models(stream: Stream, block: Block, at: int, rows: dict[str, tuple[str, int]]) -> None:
    for row, name in zip(block.rows, map(clean, block.column(at)), strict=True):
        where = f"{stream.path}, row {row}"
        if not name:
            raise InputError(f"{where}: the model has no name. Fill it in, or remove the row.")
        if key(name) == "date":
            raise InputError(f"{where}: with a row of dates, this looks transposed. {TRANSPOSED}")
        other, first = rows.setdefault(name.casefold(), (name, row))
        if first != row:
            raise InputError(
                f"{where}: duplicate model: {name!r} is also {other!r} in row {first}. Keep one "
                "row, or name them apart. A long table needs the columns model, item and score."
            )


def _check_index(stream: Stream, block: Block, at: int, cells: Sequence[str]) -> None:
    for row, cell in zip(block.rows, map(clean, cells), strict=True):
        if not cell.isdecimal():
            raise InputError(
                f"{stream.path}, row {row}: column {at + 1} has no item's name, and {cell[:80]!r} "
                "is not a row's number. Name the column, or remove it."
            )


def _scores(
    stream: Stream, block: Block, kept: Sequence[bool], items: Sequence[str], reader: ScoreReader
) -> Array:
    def where(at: int) -> str:
        return f"{stream.path}, row {block.rows[at // len(items)]}, column {items[at % len(items)]}"

    return reader.read(list(compress(block.cells, cycle(kept))), where)


def _share_of_models(names: Sequence[str]) -> float:
    return sum(bool(_FAMILY.search(name)) for name in names) / len(names)
