"""Opening a CSV or Parquet table: as a stream of blocks, or as named columns of text."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._tables.cells import clean, is_summary, key
from jumar._tables.csv import Stream, open_csv
from jumar._tables.groups import repeats


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: list[int]
    """Each row's number in the file."""
    columns: dict[str, list[str]]
    delimiter: str | None
    """None for Parquet."""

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

    def where(self, name: str, at: int) -> str:
        cell = self.columns[name][at]
        shown = repr(cell[:80]) if cell else "a blank cell"
        return f"{self.path}, row {self.rows[at]}, column {name}: {shown}"

    def only(self, kept: list[int]) -> "Sheet":
        columns = {name: [cells[at] for at in kept] for name, cells in self.columns.items()}
        return Sheet(self.path, [self.rows[at] for at in kept], columns, self.delimiter)


@contextmanager
def open_table(path: Path, likely: Iterable[str]) -> Iterator[Stream]:
    if path.suffix.lower() in (".parquet", ".pq"):
        from jumar._tables.parquet import stream_parquet

        with stream_parquet(path) as stream:
            yield stream
    else:
        with open_csv(path, likely) as file:
            yield file.stream()


def read_sheet(path: Path, likely: list[str]) -> Sheet:
    with open_table(path, likely) as stream:
        names = [clean(name) or f"Unnamed: {at}" for at, name in enumerate(stream.header)]
        rows: list[int] = []
        columns: list[list[str]] = [[] for _ in names]
        for block in stream.blocks:
            rows += block.rows
            for at, cells in enumerate(columns):
                cells += map(clean, block.column(at))
    for _, at in repeats(map(key, names)):
        raise InputError(f"{path}: two columns are named {names[at]!r}. Rename one.")
    sheet = Sheet(path, rows, dict(zip(names, columns, strict=True)), stream.delimiter)
    for name, cells in sheet.columns.items():
        for at in range(len(cells))[-3:]:
            if is_summary(cells[at]) and cells.count(cells[at]) == 1:
                raise InputError(
                    f"{sheet.where(name, at)} looks like a summary of the rows above. Remove the "
                    "row or, if it is data, rename it."
                )
    return sheet
