"""A whole table as named columns of text, held in Arrow's arrays so that millions of rows fit."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jumar._arrays import Indices
from jumar._kernel.errors import InputError
from jumar._tables.cells import clean, is_summary, key
from jumar._tables.csv import Stream
from jumar._tables.groups import repeats

Cells: TypeAlias = pa.ChunkedArray
_UNCLEAN = r"[^ -~]|^ | $|  "


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: Indices
    """Each row's number in the file."""
    columns: dict[str, Cells]
    delimiter: str | None
    """None unless it is a CSV file."""

    @classmethod
    def of(cls, stream: Stream) -> "Sheet":
        names = [clean(name) or f"Unnamed: {at}" for at, name in enumerate(stream.header)]
        for _, at in repeats(map(key, names)):
            raise InputError(f"{stream.path}: two columns are named {names[at]!r}. Rename one.")
        rows, chunks = [np.empty(0, int)], [list[pa.Array]() for _ in names]
        for block in stream.blocks:
            rows.append(np.array(block.rows))
            for at, column in enumerate(chunks):
                column.append(_cleaned(block.column(at)))
        columns = dict(zip(names, (pa.chunked_array(c, pa.string()) for c in chunks), strict=True))
        sheet = cls(stream.path, np.concatenate(rows), columns, stream.delimiter)
        sheet._refuse_summary()
        return sheet

    def find(self, wanted: str) -> str:
        names = {key(name): name for name in self.columns}
        if name := names.get(key(clean(wanted))):
            return name
        close = difflib.get_close_matches(key(wanted), names, 1)
        hint = f" Did you mean {names[close[0]]!r}?" if close else ""
        raise InputError(
            f"{self.path} has no column {wanted!r}.{hint} Its header has: "
            f"{', '.join(self.columns)[:300]}."
        )

    def cell(self, name: str, at: int) -> str:
        return str(self.columns[name][at].as_py())

    def where(self, name: str, cell: str) -> str:
        """Its first place in the column."""
        at, shown = pc.index(self.columns[name], cell).as_py(), repr(cell[:80])
        return (
            f"{self.path}, row {self.rows[at]}, column {name}: {shown if cell else 'a blank cell'}"
        )

    def only(self, kept: Indices) -> "Sheet":
        """Takes this sheet's columns one by one, so that the table is never held twice."""
        columns = {name: self.columns.pop(name).take(kept) for name in [*self.columns]}
        return replace(self, rows=self.rows[kept], columns=columns)

    def _refuse_summary(self) -> None:
        for name, cells in self.columns.items():
            for cell in filter(is_summary, cells[-3:].to_pylist()):
                if pc.sum(pc.equal(cells, cell)).as_py() == 1:
                    raise InputError(
                        f"{self.where(name, cell)} looks like a summary of the rows above. Remove "
                        "the row or, if it is data, rename it."
                    )


def distinct(cells: Cells) -> tuple[pa.Array, Indices]:
    """The different cells in the order of their first rows, and each row's place among them."""
    encoded = cells.dictionary_encode(null_encoding="encode").combine_chunks()
    return encoded.dictionary, encoded.indices.to_numpy()


def _cleaned(cells: Sequence[str]) -> pa.Array:
    array = pa.array(cells, pa.string())
    if pc.any(pc.match_substring_regex(array, _UNCLEAN)).as_py():
        cleaned = {cell: clean(cell) for cell in set(cells)}
        return pa.array([cleaned[cell] for cell in cells], pa.string())
    return array
