"""The one place that splits CSV text into a header and rows, or joins rows into it."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import TextIO

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._tables.cells import clean, key, trim
from jumar._tables.numbers import decimal
from jumar._text import escape_formula

BLOCK_CELLS = 50_000

_DELIMITERS = ",;\t|"
TITLE_ROWS = 30
_TOP_CHARACTERS = 100_000

NumberedRow = tuple[int, list[str]]


@dataclass(frozen=True)
class Block:
    """Some rows of a large table."""

    rows: Sequence[int]
    """Their numbers."""
    cells: list[str]
    """As written, row after row, each as long as the header."""

    def column(self, at: int) -> list[str]:
        return self.cells[at :: len(self.cells) // len(self.rows)]


@dataclass(frozen=True)
class Stream:
    """A table too large to hold as text. It can be read once."""

    path: Path
    header: Sequence[str]
    blocks: Iterator[Block]
    delimiter: str | None = None
    """None unless it is a CSV file."""

    @cached_property
    def columns(self) -> list[str]:
        return [key(name) for name in self.header]

    def typed(self, numbers: Sequence[int]) -> tuple[Array, Iterator[Block]] | None:
        """If the file stores these columns as numbers: they, and blocks of the other columns."""
        return None


class CsvFile:
    """The header is the first row with the most of the `wanted` columns."""

    def __init__(self, path: Path, file: TextIO, wanted: set[str], if_empty: str) -> None:
        start = file.readlines(_TOP_CHARACTERS)
        self.path, self.delimiter = path, max(_DELIMITERS, key=lambda d: _fit(start, d, wanted))
        rows = self._split(chain(start, file))
        top: list[NumberedRow] = []
        for number, row in rows:
            top += [(number, row)] * any(map(clean, row))
            if number >= len(start) or len(top) == TITLE_ROWS:
                break
        if not top:
            raise InputError(f"{path} is empty.{if_empty}")
        at = max(range(len(top)), key=lambda i: _matches(list(map(clean, top[i][1])), wanted))
        self._title, self._body = top[:at], chain(top[at + 1 :], rows)
        self.header_row, self._written = top[at]
        width = max(place for place, cell in enumerate(self._written, 1) if clean(cell))
        self.header = self._written[:width]

    def rows(self) -> Iterator[NumberedRow]:
        """Those below the header. None is longer than it, but one may be shorter."""
        written, width, usual = self._written, len(self.header), 0
        quote = f"Put quotes around any value that holds {self.delimiter!r}"
        for number, row in self._body:
            if row == written or not any(row):
                continue
            # An unquoted comma shifts the later cells, even where the one pushed out is blank.
            if not len(row) == width == usual:
                if not any(map(clean, row)):
                    continue
                length = max(len(row), len(written))
                usual = usual or length
                if length > usual or any(map(clean, row[width:])):
                    raise InputError(
                        f"{self.path}, row {number}: {self.delimiter.join(row)[:120]!r} has more "
                        f"cells than the header's {width}. {quote}, and give every column a name."
                    )
                if length < usual:
                    raise InputError(
                        f"{self.path}, row {number}: the rows above have more cells than this one "
                        f"and the header. {quote}."
                    )
                row = row[:width]
            yield number, row

    def stream(self) -> Stream:
        width = len(self.header)
        for number, row in self._title:
            if len(row) >= width and sum(decimal(cell) is not None for cell in row) >= width / 3:
                raise InputError(
                    f"{self.path}, row {number}: this looks like data, but the header is below "
                    f"it, in row {self.header_row}. Put the header first."
                )
        return Stream(self.path, list(map(trim, self.header)), self._blocks(width), self.delimiter)

    def _blocks(self, width: int) -> Iterator[Block]:
        numbers: list[int] = []
        cells: list[str] = []
        for number, row in self.rows():
            if len(row) < width:
                raise InputError(
                    f"{self.path}, row {number}: the row that begins with {row[0][:80]!r} has "
                    f"{len(row)} of the header's {width} cells. Complete the row, or remove it."
                )
            numbers.append(number)
            cells += row
            if len(cells) >= BLOCK_CELLS:
                yield Block(numbers, cells)
                numbers, cells = [], []
        if numbers:
            yield Block(numbers, cells)

    def _split(self, lines: Iterable[str]) -> Iterator[NumberedRow]:
        rows = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        numbers = count(1)
        try:
            yield from zip(numbers, rows, strict=False)
        except csv.Error as error:
            raise InputError(
                f"{self.path}, row {next(numbers) - 1}: {error}. Check that its quotes are closed, "
                "and that nothing follows a closing quote."
            ) from None


@contextmanager
def open_csv(path: Path, likely: Iterable[str], if_empty: str = "") -> Iterator[CsvFile]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield CsvFile(path, file, set(map(key, likely)), if_empty)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {cause}. Give a .csv or .csv.gz file.") from None


def for_spreadsheet(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(escape_formula, row) for row in rows)
    return text.getvalue()


def _matches(cells: Sequence[str], wanted: set[str]) -> tuple[int, bool]:
    return len(wanted & set(map(key, cells))), sum(map(bool, cells)) > 1


def _fit(lines: list[str], delimiter: str, wanted: set[str]) -> tuple[int, bool]:
    """How well the likeliest header reads with this delimiter."""
    top = [line[:_TOP_CHARACTERS].rstrip("\n") for line in lines if line.strip()][:TITLE_ROWS]
    rows = (next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in top)
    return max((_matches(row, wanted) for row in rows), default=(0, False))
