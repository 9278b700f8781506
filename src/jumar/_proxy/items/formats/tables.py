"""Opens a table, and tells a wide one from a long one by its header."""

from dataclasses import replace
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._proxy.items.formats import columns
from jumar._proxy.items.formats.long import read_long
from jumar._proxy.items.formats.metrics import BuiltOn, is_among
from jumar._proxy.items.formats.wide import TRANSPOSED, read_wide
from jumar._proxy.items.matrix import Matrix
from jumar._tables.read import open_table

_NARROW = 8
"""A table with more columns, one of which is called `task`, may have an item of that name."""


def read_results(path: Path, metric: str | None, built_on: BuiltOn) -> Matrix:
    with open_table(path, columns.KNOWN) as stream:
        found = f"The header has {columns.listed(stream.header)}."
        model_at = columns.find(stream, columns.MODEL)
        if model_at is None:
            if columns.present(stream, columns.SCORE):
                raise InputError(f"{path} has no column 'model'. {found} Add one.")
            raise InputError(
                f"{path} has no column 'model', and may be transposed. {found} {TRANSPOSED}"
            )
        if columns.present(stream, columns.ITEM):
            known = {name for names in built_on.values() for name in names}
            fitting = [name for name in stream.header if is_among(name, known)]
            scores = [metric] if metric else fitting or columns.SCORE
            narrow = len(stream.header) <= _NARROW or columns.present(stream, columns.SCORE)
            if narrow or columns.present(stream, scores):
                item_at = columns.find(stream, columns.ITEM)
                score_at = columns.find(stream, scores)
                if item_at is None or score_at is None:
                    raise InputError(
                        f"{path} has a column of items, but no column {scores[0]!r}. {found} "
                        "Choose the column of scores with --metric."
                    )
                return read_long(stream, model_at, item_at, score_at)
        matrix = read_wide(stream, model_at)
    unused = (f"{path} has one score for each item, so --metric was not used.",) * bool(metric)
    return replace(matrix, notes=matrix.notes + unused)
