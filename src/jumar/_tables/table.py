"""A small table, read by row and column. What could mean two things is refused, never guessed."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._tables import numbers
from jumar._tables.cells import clean, is_absent, is_summary, key
from jumar._tables.csv import open_csv
from jumar._tables.groups import repeats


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

    def optional(self, line: Line, column: str) -> str:
        """Blank if the table has no such column."""
        return self.text(line, column) if self.has(column) else ""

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

    def is_percent(self, line: Line, column: str) -> bool:
        return self.text(line, column).endswith("%")

    def number(
        self, line: Line, column: str, *, percent: bool = False, infinite: bool = False
    ) -> float | None:
        """None for a blank cell. With `percent`, 12% is 0.12; without, it is an error."""
        if is_absent(self.text(line, column)):
            return None
        text = numbers.digits(self.text(line, column))
        value = numbers.decimal(self.text(line, column))
        if re.fullmatch(r"[+-]?inf(inity)?", text):
            value = float(text)
        if value is None:
            raise self.error(
                line,
                column,
                "is not a number. Write one like 1234.5, with no unit or thousands separator, "
                "or leave the cell blank if it is missing.",
            )
        if numbers.may_be_thousands(text) and self._decimal_marks(column) != {text[-4]}:
            raise self.error(
                line,
                column,
                f"may be a decimal or thousands. Write {text}0 or {text[:-4]}{text[-3:]}.",
            )
        if math.isinf(value) and not infinite:
            raise self.error(line, column, "is infinite. Give a finite number.")
        if not self.is_percent(line, column):
            return value
        if not percent:
            raise self.error(
                line, column, f"may mean {value:g} or {value / 100:g}. Write the one that it means."
            )
        return numbers.from_percent(value)

    def repeats(self, ignoring: Iterable[str] = ()) -> Iterator[tuple[Line, Line]]:
        """Each line that says the same as an earlier one, after that one."""
        ignored = {"", *ignoring}
        rows = (zip(self.columns, line.cells, strict=False) for line in self.lines)
        said = (tuple(cell for column, cell in row if column not in ignored) for row in rows)
        return ((self.lines[earlier], self.lines[at]) for earlier, at in repeats(said))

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
            numbers.sure_marks(cell for line in self.lines for cell in line.cells[at : at + 1])
            or numbers.sure_marks(cell for line in self.lines for cell in line.cells)
            or numbers.usual_marks(self._delimiter)
        )


def read_table(path: Path, needs: Sequence[str]) -> Table:
    """The header is the first row that has the needed columns; any above it are a title."""
    with open_csv(path, needs, f" It needs the columns {', '.join(needs)}.") as file:
        names = [*map(clean, file.header)]
        if "model" in needs and not names[0] and "model" not in map(key, names):
            names[0] = "model"  # as pandas saves an index that has no name
        header = Line(file.header_row, tuple(names))
        body: list[Line] = []
        table = Table(path, header, body, file.delimiter)
        table.need(*needs)
        lines = (Line(number, tuple(map(clean, row))) for number, row in file.rows())
        body += (line for line in lines if any(line.cells) and line.cells != header.cells)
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
    return table
