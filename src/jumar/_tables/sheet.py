"""A whole table as named columns of text."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import countOf, indexOf
from pathlib import Path

import numpy as np

from jumar._arrays import Indices
from jumar._kernel.errors import InputError
from jumar._tables.cells import clean, is_summary, key
from jumar._tables.csv import Stream
from jumar._tables.groups import repeats
from jumar._tables.texts import Texts


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: Indices
    """Each row's number in the file."""
    columns: dict[str, Texts]
    delimiter: str | None
    """None unless it is a CSV file."""

    @classmethod
    def of(cls, stream: Stream) -> "Sheet":
        names = [clean(name) or f"Unnamed: {at}" for at, name in enumerate(stream.header)]
        for _, at in repeats(map(key, names)):
            raise InputError(f"{stream.path}: two columns are named {names[at]!r}. Rename one.")
        rows, columns = [np.empty(0, int)], {name: Texts() for name in names}
        for block in stream.blocks:
            rows.append(np.array(block.rows))
            for at, column in enumerate(columns.values()):
                column.extend(block.column(at))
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

    def first(self, name: str) -> str:
        return next(iter(self.columns[name]))

    def where(self, name: str, cell: str) -> str:
        """Its first place in the column."""
        at, shown = indexOf(self.columns[name], cell), repr(cell[:80])
        return (
            f"{self.path}, row {self.rows[at]}, column {name}: {shown if cell else 'a blank cell'}"
        )

    def only(self, kept: Sequence[bool]) -> "Sheet":
        """Takes this sheet's columns one by one, so that the table is never held twice."""
        columns = {name: self.columns.pop(name).only(kept) for name in [*self.columns]}
        return replace(self, rows=self.rows[np.array(kept)], columns=columns)

    def _refuse_summary(self) -> None:
        for name, cells in self.columns.items():
            for cell in filter(is_summary, cells.last(3)):
                if countOf(cells, cell) == 1:
                    raise InputError(
                        f"{self.where(name, cell)} looks like a summary of the rows above. Remove "
                        "the row or, if it is data, rename it."
                    )
