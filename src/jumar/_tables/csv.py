"""The one place that reads a CSV table. What could mean two things is refused, never guessed."""

import csv
import gzip
import io
import math
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, count
from pathlib import Path
from typing import TextIO

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._text import listed

BLANK_GROUP = "(blank)"
BLOCK_CELLS = 50_000

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 30
_TOP_CHARACTERS = 100_000
_ABSENT = {"", "na", "n/a", "#n/a", "null", "none"}
_STATUSES = {"ok": "ok", "no_model": "no_model", "missing": "missing", "lost_in_ocr": "missing"}
_SUMMARIES = {"total", "totals", "grand total", "average", "mean", "overall"}
_INVISIBLE = re.compile(r"[\x00\u200b\ufeff]|\x1b\[[\d;]*m")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
_INFINITY = re.compile(r"[+-]?inf(inity)?")
_DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def key(name: str) -> str:
    """A column's name, without the case and spacing that people vary."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Line:
    number: int
    """As a spreadsheet counts rows: from 1, with the header and blank rows."""
    cells: tuple[str, ...]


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
    delimiter: str = ","

    @cached_property
    def columns(self) -> list[str]:
        return [key(name) for name in self.header]

    def typed(self, numbers: Sequence[int]) -> tuple[Array, Iterator[Block]] | None:
        """If the file stores these columns as numbers: they, and blocks of the other columns."""
        return None


class Table:
    def __init__(self, path: Path, header: Line, lines: list[Line], delimiter: str) -> None:
        self.path, self.lines = path, lines
        self.columns = [key(cell) for cell in header.cells]
        self._header, self._delimiter = header, delimiter
        self._position = cache(self._find)
        self._decimal_marks = cache(self._find_decimal_marks)

    def has(self, column: str) -> bool:
        return key(column) in self.columns

    def need(self, *columns: str) -> None:
        for column in columns:
            self._position(column)

    def error(self, line: Line, column: str, problem: str) -> InputError:
        value = self.text(line, column)
        shown = repr(value[:80]) if value else "a blank cell"
        return InputError(f"{self.path}, row {line.number}, column {column}: {shown} {problem}")

    def text(self, line: Line, column: str) -> str:
        position = self._position(column)
        if position >= len(line.cells):
            raise InputError(
                f"{self.path}, row {line.number}, column {column}: the row that begins with "
                f"{line.cells[0][:80]!r} ends before this column. Complete the row, or remove it."
            )
        return line.cells[position]

    def names(self, column: str, blank: str | None = None) -> list[str]:
        """One for each line. A blank cell becomes `blank`, and is an error without it."""
        first: dict[str, tuple[str, int]] = {}
        names = []
        for line in self.lines:
            name = self.text(line, column) or blank
            if name is None:
                raise self.error(line, column, "names nothing. Fill it in, or remove the row.")
            other, row = first.setdefault(name.casefold(), (name, line.number))
            if other != name:
                raise self.error(line, column, f"is {other!r} in row {row}. Spell them alike.")
            names.append(name)
        return names

    def status(self, line: Line) -> str:
        """`ok`, `no_model` or `missing`."""
        word = key(self.text(line, "status")) if self.has("status") else ""
        if word and word not in _STATUSES:
            raise self.error(line, "status", f"is not a status. Use {', '.join(_STATUSES)}.")
        return _STATUSES[word or "ok"]

    def is_percent(self, line: Line, column: str) -> bool:
        return self.text(line, column).endswith("%")

    def number(
        self, line: Line, column: str, *, percent: bool = False, infinite: bool = False
    ) -> float | None:
        """None for a blank cell. With `percent`, 12% is 0.12; without, it is an error."""
        if is_absent(self.text(line, column)):
            return None
        text = _digits(self.text(line, column))
        if not (_NUMBER.fullmatch(text) or _INFINITY.fullmatch(text)):
            raise self.error(
                line,
                column,
                "is not a number. Write one like 1234.5, with no unit or thousands separator, "
                "or leave the cell blank if it is missing.",
            )
        if _DECIMAL_OR_THOUSANDS.fullmatch(text) and self._decimal_marks(column) != {text[-4]}:
            raise self.error(
                line,
                column,
                f"may be a decimal or thousands. Write {text}0 or {text[:-4]}{text[-3:]}.",
            )
        value = float(text.replace(",", "."))
        if math.isinf(value) and not infinite:
            raise self.error(line, column, "is infinite. Give a finite number.")
        if not self.is_percent(line, column):
            return value
        if not percent:
            raise self.error(
                line, column, f"may mean {value:g} or {value / 100:g}. Write the one that it means."
            )
        # Dividing alone would leave 12.7% a rounding error away from 0.127.
        return float(f"{value / 100:.15g}")

    def rate(self, line: Line, column: str) -> float | None:
        word = self.text(line, column).casefold()
        if word in ("true", "yes", "false", "no"):
            return float(word in ("true", "yes"))
        mend = "is not a success rate. Write 0, 1, true, false, or a rate such as 0.8 or 80%."
        try:
            value = self.number(line, column, percent=True)
        except InputError:
            raise self.error(line, column, mend) from None
        if value is not None and not 0 <= value <= 1:
            raise self.error(line, column, mend)
        return value

    def repeats(self, ignoring: Iterable[str] = ()) -> Iterator[tuple[Line, Line]]:
        """Each line that says the same as an earlier one, after that one."""
        ignored = {"", *ignoring}
        first: dict[tuple[str, ...], Line] = {}
        for line in self.lines:
            cells = zip(self.columns, line.cells, strict=False)
            earlier = first.setdefault(tuple(v for c, v in cells if c not in ignored), line)
            if earlier is not line:
                yield earlier, line

    def refuse_repeats(self) -> None:
        for earlier, line in self.repeats():
            raise InputError(
                f"{self.path}, row {line.number}: this is a duplicate of row {earlier.number} "
                f"({', '.join(line.cells)[:80]}). Remove it or, if it is another run, tell the "
                "two apart in a seed column."
            )

    def _find(self, column: str) -> int:
        where = f"{self.path}, row {self._header.number}"
        if not key(column) or not self.has(column):
            found = ", ".join(filter(None, self._header.cells))[:300]
            raise InputError(
                f"{where}: there is no column {column!r}. The header has: {found}. "
                "Add the column, or check its name."
            )
        if self.columns.count(key(column)) > 1:
            raise InputError(f"{where}: two columns are named {column!r}. Rename one.")
        return self.columns.index(key(column))

    def _find_decimal_marks(self, column: str) -> set[str]:
        """What the column's other numbers use; else the table's; else what its delimiter allows."""
        at = self._position(column)
        return (
            _marks(cell for line in self.lines for cell in line.cells[at : at + 1])
            or _marks(cell for line in self.lines for cell in line.cells)
            or (set() if self._delimiter == ";" else {"."})
        )


def read_table(path: Path, needs: Sequence[str]) -> Table:
    """The header is the first row that has the needed columns; any above it are a title."""
    text, wanted = _read(path), set(map(key, needs))
    delimiter = _delimiter(text, wanted)
    lines = list(_lines(path, text, delimiter))
    if not lines:
        raise InputError(f"{path} is empty. It needs the columns {', '.join(needs)}.")
    header = max(lines[:_TITLE_ROWS], key=lambda line: _matches(line.cells, wanted))
    body = [line for line in lines if line.number > header.number and line.cells != header.cells]
    table = Table(path, header, body, delimiter)
    table.need(*needs)
    if not body:
        raise InputError(f"{path} has no rows below its header. Add some.")
    last = body[-1]
    if is_summary(label := next(filter(None, last.cells))) and not any(
        label in line.cells for line in body[:-1]
    ):
        raise InputError(
            f"{path}, row {last.number}: {label!r} looks like a summary of the rows above. "
            "Remove the row or, if it is data, rename it."
        )
    width = max(at for at, cell in enumerate(header.cells, 1) if cell)
    # An unquoted comma shifts the later cells, even where the one that it pushes out is blank.
    usual = max(len(header.cells), min(len(line.cells) for line in body))
    for line in body:
        if len(line.cells) > usual or any(line.cells[width:]):
            raise _too_long(path, line.number, line.cells, delimiter, width)
    return table


@contextmanager
def stream_table(path: Path, likely: Iterable[str]) -> Iterator[Stream]:
    """The header is the first row with the most of the `likely` columns."""
    wanted = set(map(key, likely))
    with _opened(path) as file:
        start = file.readlines(_TOP_CHARACTERS)
        delimiter = _delimiter("".join(start), wanted)
        rows = _rows(path, chain(start, file), delimiter)
        top: list[tuple[int, list[str]]] = []
        for number, row in rows:
            top += [(number, row)] * any(map(clean, row))
            if number >= len(start) or len(top) == _TITLE_ROWS:
                break
        if not top:
            raise InputError(f"{path} is empty.")
        at = max(range(len(top)), key=lambda i: _matches(list(map(trim, top[i][1])), wanted))
        header = top[at][1]
        width = max(place for place, cell in enumerate(header, 1) if clean(cell))
        for number, row in top[:at]:
            if len(row) >= width and sum(decimal(cell) is not None for cell in row) >= width / 3:
                raise InputError(
                    f"{path}, row {number}: this looks like data, but the header is below it, in "
                    f"row {top[at][0]}. Put the header first."
                )
        blocks = _blocks(path, chain(top[at + 1 :], rows), header, width, delimiter)
        yield Stream(path, list(map(trim, header[:width])), blocks, delimiter)


def clean(cell: str) -> str:
    """As it looks on a screen."""
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFC", cell))
    return " ".join(visible.split())


def trim(cell: str) -> str:
    """For an id that another program must recognise."""
    return _INVISIBLE.sub("", cell).strip()


def is_absent(cell: str) -> bool:
    return cell.casefold() in _ABSENT


def is_summary(name: str) -> bool:
    return name.casefold().rstrip(":") in _SUMMARIES


def decimal(cell: str) -> float | None:
    """Any point or comma is taken as the decimal mark, and a percent sign is passed over."""
    text = _digits(cell)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def may_be_thousands(cell: str) -> bool:
    return bool(_DECIMAL_OR_THOUSANDS.fullmatch(cell))


def row_list(numbers: Sequence[int]) -> str:
    return f"row{'s' * (len(numbers) > 1)} {listed(list(map(str, numbers)))}"


def _read(path: Path) -> str:
    with _opened(path) as file:
        return file.read()


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {cause}. Give a .csv or .csv.gz file.") from None


def _matches(cells: Sequence[str], wanted: set[str]) -> tuple[int, bool]:
    return len(wanted & set(map(key, cells))), sum(map(bool, cells)) > 1


def _delimiter(text: str, wanted: set[str]) -> str:
    return max(_DELIMITERS, key=lambda delimiter: _fit(text, delimiter, wanted))


def _fit(text: str, delimiter: str, wanted: set[str]) -> tuple[int, bool]:
    """How well the likeliest header reads with this delimiter."""
    top = [line for line in text[:_TOP_CHARACTERS].split("\n") if line.strip()][:_TITLE_ROWS]
    rows = (next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in top)
    return max((_matches(row, wanted) for row in rows), default=(0, False))


def _lines(path: Path, text: str, delimiter: str) -> Iterator[Line]:
    for number, row in _rows(path, io.StringIO(text), delimiter):
        cells = tuple(map(clean, row))
        if any(cells):
            yield Line(number, cells)


def _rows(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    numbers = count(1)
    try:
        yield from zip(numbers, rows, strict=False)
    except csv.Error as error:
        raise InputError(
            f"{path}, row {next(numbers) - 1}: {error}. Check that its quotes are closed, and that "
            "nothing follows a closing quote."
        ) from None


def _blocks(
    path: Path, rows: Iterable[tuple[int, list[str]]], header: list[str], width: int, delimiter: str
) -> Iterator[Block]:
    numbers: list[int] = []
    cells: list[str] = []
    usual = 0
    for number, row in rows:
        if row == header or not any(row):
            continue
        if len(row) != width:
            if not any(map(clean, row)):
                continue
            if len(row) < width:
                raise InputError(
                    f"{path}, row {number}: the row that begins with {row[0][:80]!r} has "
                    f"{len(row)} of the header's {width} cells. Complete the row, or remove it."
                )
            if len(row) > max(len(header), usual or len(row)) or any(map(clean, row[width:])):
                raise _too_long(path, number, row, delimiter, width)
            usual, row = usual or len(row), row[:width]
        elif usual > len(header):
            raise InputError(
                f"{path}, row {number}: the rows above have more cells than this one and the "
                f"header. Put quotes around any value that holds {delimiter!r}."
            )
        else:
            usual = width
        numbers.append(number)
        cells += row
        if len(cells) >= BLOCK_CELLS:
            yield Block(numbers, cells)
            numbers, cells = [], []
    if numbers:
        yield Block(numbers, cells)


def _too_long(
    path: Path, number: int, cells: Sequence[str], delimiter: str, width: int
) -> InputError:
    return InputError(
        f"{path}, row {number}: {delimiter.join(cells)[:120]!r} has more cells "
        f"than the header's {width}. Put quotes around any value that holds "
        f"{delimiter!r}, and give every column a name."
    )


def _digits(cell: str) -> str:
    return cell.casefold().removesuffix("%").rstrip().replace("\N{MINUS SIGN}", "-")


def _marks(cells: Iterable[str]) -> set[str]:
    numbers = (text for text in map(_digits, cells) if _NUMBER.fullmatch(text))
    sure = (text for text in numbers if not _DECIMAL_OR_THOUSANDS.fullmatch(text))
    return {mark for text in sure for mark in ".," if mark in text}
