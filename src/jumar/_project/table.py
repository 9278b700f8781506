"""The one place that reads a CSV table. What could mean two things is refused, never guessed."""

import csv
import gzip
import io
import math
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jumar._kernel.errors import InputError

BLANK_GROUP = "(blank)"

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 30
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
        if self.text(line, column).casefold() in _ABSENT:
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
    _, delimiter = max(
        ((_fit(text, delimiter, wanted), delimiter) for delimiter in _DELIMITERS),
        key=lambda pair: pair[0],
    )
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
    if (label := next(filter(None, last.cells))).casefold().rstrip(":") in _SUMMARIES and not any(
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
            raise InputError(
                f"{path}, row {line.number}: {delimiter.join(line.cells)[:120]!r} has more cells "
                f"than the header's {width}. Put quotes around any value that holds "
                f"{delimiter!r}, and give every column a name."
            )
    return table


def row_list(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - 5:,} more" * (len(numbers) > 5)
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:5]))}{more}"


def _read(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {cause}. Give a .csv or .csv.gz file.") from None


def _matches(cells: Sequence[str], wanted: set[str]) -> tuple[int, bool]:
    return len(wanted & set(map(key, cells))), sum(map(bool, cells)) > 1


def _fit(text: str, delimiter: str, wanted: set[str]) -> tuple[int, bool]:
    """How well the likeliest header reads with this delimiter."""
    top = [line for line in text[:100_000].split("\n") if line.strip()][:_TITLE_ROWS]
    rows = (next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in top)
    return max((_matches(row, wanted) for row in rows), default=(0, False))


def _lines(path: Path, text: str, delimiter: str) -> Iterator[Line]:
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, row in enumerate(rows, 1):
            cells = tuple(map(_clean, row))
            if any(cells):
                yield Line(number, cells)
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: {error}. Check that its quotes are closed, and that "
            "nothing follows a closing quote."
        ) from None


def _clean(cell: str) -> str:
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFC", cell))
    return " ".join(visible.split())


def _digits(cell: str) -> str:
    return cell.casefold().removesuffix("%").rstrip().replace("\N{MINUS SIGN}", "-")


def _marks(cells: Iterable[str]) -> set[str]:
    numbers = (text for text in map(_digits, cells) if _NUMBER.fullmatch(text))
    sure = (text for text in numbers if not _DECIMAL_OR_THOUSANDS.fullmatch(text))
    return {mark for text in sure for mark in ".," if mark in text}
