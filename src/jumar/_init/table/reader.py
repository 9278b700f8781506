"""What kind of value each column holds."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import Any

from jumar._init.table.amounts import Amounts
from jumar._init.table.column import FEW_CLASSES, MOST_CLASSES, Column, Kind
from jumar._kernel.errors import InputError
from jumar._tables.cells import is_blank
from jumar._tables.dates import date_readings
from jumar._tables.sheet import Sheet
from jumar._tables.texts import distinct

_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|^\w+://|^www\.")
"""Scripts that put no spaces between words, and addresses."""
_SERIAL = re.compile(r"[\da-fA-F]*\d[\da-fA-F]*")
_GLANCE = 2000


class Reader:
    def __init__(self, sheet: Sheet, notes: list[str]) -> None:
        self.sheet, self.notes, self._amounts = sheet, notes, Amounts(sheet, notes)

    def feature(self, name: str) -> Column:
        codes = self.sheet.columns[name].has(r"^0\d+$")
        if not codes and (column := self._amounts.read(name) or self._amounts.despite_words(name)):
            return column
        try:
            if not codes and (column := self._dates(name)):
                return column
        except InputError as doubt:
            self.notes.append(f"{doubt} For now, the column is a category.")
        else:
            if stray := self._amounts.stray(name, share=0.8):
                self.notes.append(f"{stray} So the column is a category.")
        return self._as_written(name, "text" if self._is_text(name) else "category")

    def as_told(self, name: str, kind: Kind) -> Column:
        if kind not in ("number", "date"):
            return self._as_written(name, kind)
        if kind == "number":
            column = self._amounts.read(name) or self._amounts.despite_words(name, forced=True)
        else:
            column = self._dates(name)
        if not column:
            raise InputError(f"{self.sheet.path}: the cells of {name} cannot be read as {kind}s.")
        return column

    def time(self, name: str) -> Column:
        self._refuse_blanks(name, "time", is_blank)
        first = self.sheet.where(name, self.sheet.first(name))
        if self._all(name, r"\d\d?\.(?:19|20)\d\d"):
            raise InputError(f"{first} may be a month. Write it as 2024-03.")
        if self._all(name, r"[0-3]?\d[0-3]\d(?:19|20)\d\d"):
            raise InputError(
                f"{first} may be a date that ends in its year, which would sort wrongly as a "
                "number. Write dates as 2024-03-31."
            )
        if column := self._amounts.read(name) or self._dates(name):
            return column
        odd = next((cell for cell in self._different(name) if not date_readings([cell])), None)
        problem = (
            f"{self.sheet.path}, column {name}: the dates are not all written in one way."
            if odd is None
            else f"{self.sheet.where(name, odd)} is not a date."
        )
        stray = self._amounts.stray(name, share=0.5)
        raise InputError(f"{stray or problem} Write dates as 2024-03-31.")

    def group(self, name: str) -> Column:
        self._refuse_blanks(name, "group", lambda cell: not cell)
        cells, places = distinct(self.sheet.columns[name])
        return Column.of(name, "group", [cell.lower().removesuffix(".0") for cell in cells], places)

    def target(self, name: str, classify: bool | None) -> Column:
        """A number to predict, or a category. `classify` is None if the values are to decide."""
        cells, numbers = self.sheet.columns[name], self._amounts.read(name)
        if numbers and numbers.blank.any():
            if classify:
                return self._classes(self._as_written(name, "category"))
            blank = next(filter(is_blank, self._different(name)))
            raise InputError(f"{self.sheet.where(name, blank)} is no number. Leave the cell blank.")
        values, places = distinct(numbers.cells.tolist() if numbers else cells)
        if len(values) == 1:
            raise InputError(
                f"{self.sheet.path}: {name} is {self.sheet.first(name)!r} in every row. With "
                "only one class or value, there is nothing to predict."
            )
        if numbers:
            if not (self._are_classes(name, values) if classify is None else classify):
                return numbers
            labels = [repr(value).removesuffix(".0") for value in values]
            return self._classes(Column.of(name, "category", labels, places))
        if classify is None and (stray := self._amounts.stray(name, share=0.6)):
            raise InputError(f"{stray} Mend it or, if these are classes, give --metric log_loss.")
        if classify is False:
            first = f"{self.sheet.where(name, self.sheet.first(name))} is not a number."
            stray = self._amounts.stray(name, share=0) or first
            raise InputError(f"{stray} This metric needs numbers; for classes, use log_loss.")
        return self._classes(self._as_written(name, "category"))

    def _are_classes(self, name: str, values: list[Any]) -> bool:
        rows, size = len(self.sheet.rows), len(values)
        whole = size <= FEW_CLASSES and all(value % 1 == 0 for value in values)
        if (classes := whole and size <= rows / 5) and size > 2:
            self.notes.append(
                f"The {size} whole numbers in {name} are taken as classes. If they are amounts, "
                "start again with --metric rmse."
            )
        elif not classes and size <= min(MOST_CLASSES, rows / 10):
            self.notes.append(
                f"The {size} different numbers in {name} are taken as amounts. If they are "
                "classes, start again with --metric log_loss."
            )
        return classes

    def _classes(self, column: Column) -> Column:
        name, rows, spelt = column.name, len(column.cells), dict[str, str]()
        counts = Counter(column.cells)
        for cell in counts:
            if (other := spelt.setdefault(cell.casefold(), cell)) != cell:
                raise InputError(
                    f"{self.sheet.where(name, cell)} is also {other!r}. Spell it alike."
                )
        if len(counts) > min(MOST_CLASSES, rows / 4):
            raise InputError(
                f"{self.sheet.path}: {name} has {len(counts):,} different values in {rows:,} rows, "
                f"such as {next(iter(counts))[:80]!r}. That is too many for classes. If they are "
                "amounts, write them as bare numbers and use --metric rmse."
            )
        if rare := [repr(label) for label, count in counts.items() if count < 5]:
            self.notes.append(f"These classes have fewer than 5 rows: {', '.join(rare)[:300]}.")
        return column

    def _as_written(self, name: str, kind: Kind) -> Column:
        cells, places = distinct(self.sheet.columns[name])
        return Column.of(name, kind, [cell or None for cell in cells], places)

    def _is_text(self, name: str) -> bool:
        """Sentences; or cells that seldom repeat, and that differ in more than a serial number."""
        different = self._different(name)
        some = different[:: len(different) // _GLANCE + 1]
        some = [cell for cell in some if not is_blank(cell)]
        if len(some) <= FEW_CLASSES:
            return False
        if sum(cell.count(" ") for cell in some) >= 2 * len(some):
            return True
        shapes = len({_SERIAL.sub("0", cell) for cell in some})
        seldom = len(different) > min(len(self.sheet.rows) / 3, 10 * _GLANCE)
        unspaced = 2 * sum(bool(_UNSPACED.search(cell)) for cell in some) > len(some)
        spaced = 2 * sum(" " in cell for cell in some) > len(some)
        return seldom and ((unspaced and shapes > 1) or (spaced and shapes > FEW_CLASSES))

    def _dates(self, name: str) -> Column | None:
        cells, places = distinct(self.sheet.columns[name])
        if not date_readings([c for c in cells[:_GLANCE] if not is_blank(c)]):
            return None
        if not (readings := date_readings([cell for cell in cells if not is_blank(cell)])):
            return None
        first, *others = readings
        if others:
            cell = next(cell for cell in first if first[cell] != others[0][cell])
            raise InputError(
                f"{self.sheet.where(name, cell)} is ambiguous: it may be {first[cell]:%Y-%m-%d} or "
                f"{others[0][cell]:%Y-%m-%d}. Write the dates in that form."
            )
        zoned = {bool(when.tzinfo): cell for cell, when in first.items()}
        if len(zoned) > 1:
            raise InputError(
                f"{self.sheet.where(name, zoned[False])} has no time zone, but {zoned[True]!r} "
                "has. Give all of them one, or none."
            )
        values = [datetime.isoformat(first.pop(c)) if c in first else None for c in cells]
        return Column.of(name, "date", values, places)

    def _different(self, name: str) -> list[str]:
        return self.sheet.columns[name].different()

    def _all(self, name: str, pattern: str) -> bool:
        return next(self.sheet.columns[name].other_than(pattern), None) is None

    def _refuse_blanks(self, name: str, what: str, blank: Callable[[str], bool]) -> None:
        for cell in filter(blank, self._different(name)):
            raise InputError(
                f"{self.sheet.where(name, cell)} gives no {what}, so the row belongs to no split. "
                "Fill it in, or remove the row."
            )
