"""What kind of value each column holds. What could mean two things is refused, or said."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from jumar._kernel.errors import InputError
from jumar._tables.cells import is_blank
from jumar._tables.dates import date_readings
from jumar._tables.numbers import number, number_readings, unit
from jumar._tables.read import Sheet

Kind = Literal["number", "date", "category", "text", "group"]

FEW_CLASSES = 10
MOST_CLASSES = 100


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    values: list[Any]
    """Floats for numbers, else strings, with dates in ISO 8601; None where blank."""


def is_unlabelled(cell: str) -> bool:
    """`None` is often a class, and so is `-` beside `+`."""
    return is_blank(cell) and cell.casefold() not in ("none", "-")


@dataclass
class Reader:
    sheet: Sheet
    notes: list[str]

    def feature(self, name: str) -> Column:
        cells, filled = self.sheet.columns[name], self._filled(name)
        codes = any(re.fullmatch(r"0\d+", cell) for cell in filled)
        if not codes and (column := self._numbers(name) or self._mostly_numbers(name)):
            return column
        try:
            if not codes and (column := self._dates(name)):
                return column
        except InputError as doubt:
            self.notes.append(f"{doubt} For now, the column is a category.")
        else:
            if stray := self._stray(name, share=0.8):
                self.notes.append(f"{stray} So the column is a category.")
        wordy = sum(cell.count(" ") for cell in filled) >= 2 * len(filled)
        kind: Kind = "text" if wordy and len(filled) > FEW_CLASSES else "category"
        return Column(name, kind, [cell or None for cell in cells])

    def time(self, name: str) -> Column:
        self._refuse_blanks(name, "time")
        cells = self.sheet.columns[name]
        if all(re.fullmatch(r"\d\d?\.(19|20)\d\d", cell) for cell in cells):
            raise InputError(f"{self.sheet.where(name, 0)} may be a month. Write it as 2024-03.")
        if all(re.fullmatch(r"[0-3]?\d[0-3]\d(19|20)\d\d", cell) for cell in cells):
            raise InputError(
                f"{self.sheet.where(name, 0)} may be a date that ends in its year, which would "
                "sort wrongly as a number. Write dates as 2024-03-31."
            )
        if column := self._numbers(name) or self._dates(name):
            return column
        first = next((at for at, cell in enumerate(cells) if not date_readings([cell])), None)
        problem = (
            f"{self.sheet.path}, column {name}: the dates are not all written in one way."
            if first is None
            else f"{self.sheet.where(name, first)} is not a date."
        )
        raise InputError(f"{self._stray(name, share=0.5) or problem} Write dates as 2024-03-31.")

    def group(self, name: str) -> list[str]:
        self._refuse_blanks(name, "group")
        return [re.sub(r"\.0$", "", cell.casefold()) for cell in self.sheet.columns[name]]

    def target(self, name: str, classify: bool | None) -> Column:
        """A number to predict, or a category. `classify` is None if the values are to decide."""
        cells, numbers = self.sheet.columns[name], self._numbers(name)
        if numbers and None in numbers.values:
            at = numbers.values.index(None)
            raise InputError(f"{self.sheet.where(name, at)} is no number. Leave the cell blank.")
        distinct = set(numbers.values if numbers else cells)
        if len(distinct) == 1:
            raise InputError(
                f"{self.sheet.path}: {name} is {cells[0]!r} in every row. With only one class or "
                "value, there is nothing to predict."
            )
        if numbers:
            if classify is None:
                whole = len(distinct) <= FEW_CLASSES and all(float(v) % 1 == 0 for v in distinct)
                classify = whole and len(distinct) <= len(cells) / 5
                if classify and len(distinct) > 2:
                    self.notes.append(
                        f"The {len(distinct)} whole numbers in {name} are taken as classes. If "
                        "they are amounts, start again with --metric rmse."
                    )
                elif not classify and len(distinct) <= min(MOST_CLASSES, len(cells) / 10):
                    self.notes.append(
                        f"The {len(distinct)} different numbers in {name} are taken as amounts. "
                        "If they are classes, start again with --metric log_loss."
                    )
            if not classify:
                return numbers
            cells = [repr(value).removesuffix(".0") for value in numbers.values]
        elif classify is None and (stray := self._stray(name, share=0.6)):
            raise InputError(f"{stray} Mend it or, if these are classes, give --metric log_loss.")
        elif classify is False:
            stray = self._stray(name, share=0) or f"{self.sheet.where(name, 0)} is not a number."
            raise InputError(f"{stray} This metric needs numbers; for classes, use log_loss.")
        return self._classes(name, cells)

    def _classes(self, name: str, cells: list[str]) -> Column:
        spelt: dict[str, str] = {}
        for at, cell in enumerate(cells):
            if (other := spelt.setdefault(cell.casefold(), cell)) != cell:
                raise InputError(f"{self.sheet.where(name, at)} is also {other!r}. Spell it alike.")
        if len(spelt) > min(MOST_CLASSES, len(cells) / 4):
            raise InputError(
                f"{self.sheet.path}: {name} has {len(spelt):,} different values in {len(cells):,} "
                f"rows, such as {cells[0][:80]!r}. That is too many for classes. If they are "
                "amounts, write them as bare numbers and use --metric rmse."
            )
        if rare := [repr(label) for label, count in Counter(cells).items() if count < 5]:
            self.notes.append(f"These classes have fewer than 5 rows: {', '.join(rare)[:300]}.")
        return Column(name, "category", cells)

    def _filled(self, name: str) -> list[str]:
        return [cell for cell in dict.fromkeys(self.sheet.columns[name]) if not is_blank(cell)]

    def _where(self, name: str, cell: str) -> str:
        return self.sheet.where(name, self.sheet.columns[name].index(cell))

    def _refuse_blanks(self, name: str, what: str) -> None:
        for at, cell in enumerate(self.sheet.columns[name]):
            if is_blank(cell) if what == "time" else not cell:
                raise InputError(
                    f"{self.sheet.where(name, at)} gives no {what}, so the row belongs to no "
                    "split. Fill it in, or remove the row."
                )

    @cached_property
    def _readings(self) -> dict[str, dict[str, dict[str, float]]]:
        return {name: number_readings(self._filled(name)) for name in self.sheet.columns}

    def _numbers(self, name: str) -> Column | None:
        if not (readings := self._readings[name]):
            return None
        units = {unit(cell): cell for cell in self._filled(name)}
        if len(units.keys() - {""}) > 1 or units.keys() == {"", "%"}:
            one, other = list(units.values())[-2:]
            raise InputError(f"{self._where(name, other)} has another unit than {one!r}. Use one.")
        first, *others = readings.values()
        if others and others[0] != first:
            cell = next(cell for cell in first if first[cell] != others[0][cell])
            first = readings[self._decimal_mark(name, cell)]
        return Column(name, "number", [first.get(cell) for cell in self.sheet.columns[name]])

    def _mostly_numbers(self, name: str) -> Column | None:
        """A few words among the numbers, such as `unknown`, are taken as blanks."""
        cells = self.sheet.columns[name]
        words = {c for c in self._filled(name) if all(number(c, mark) is None for mark in ".,")}
        count = sum(cell in words for cell in cells)
        rest = [cell for cell in self._filled(name) if cell not in words]
        if not words or count > len(cells) / 10 or len(rest) <= FEW_CLASSES:
            return None
        if not number_readings(rest):
            return None
        blanked = {**self.sheet.columns, name: ["" if cell in words else cell for cell in cells]}
        if column := Reader(replace(self.sheet, columns=blanked), [])._numbers(name):
            self.notes.append(
                f"{self._where(name, min(words))} is not a number. Such cells are taken as "
                f"blank: {count:,} in this column."
            )
        return column

    def _decimal_mark(self, name: str, cell: str) -> str:
        """For a column in which every mark has three digits after it."""
        sure = {next(iter(marks)) for marks in self._readings.values() if len(marks) == 1}
        if "." in cell and self.sheet.delimiter in (None, ",") and "," not in sure:
            return "."
        if len(sure) == 1 and self.sheet.delimiter:
            return sure.pop()
        if not sure and unit(cell) in ("$", "£") and "," in cell:
            return "."
        raise InputError(
            f"{self._where(name, cell)} may be a decimal or thousands. Save the table with no "
            "thousands separators or, if it is a decimal, add a 0 to this one."
        )

    def _dates(self, name: str) -> Column | None:
        if not (readings := date_readings(self._filled(name))):
            return None
        first, *others = readings
        if others:
            cell = next(cell for cell in first if first[cell] != others[0][cell])
            raise InputError(
                f"{self._where(name, cell)} is ambiguous: it may be {first[cell]:%Y-%m-%d} or "
                f"{others[0][cell]:%Y-%m-%d}. Write the dates in that form."
            )
        zoned = {bool(when.tzinfo): cell for cell, when in first.items()}
        if len(zoned) > 1:
            raise InputError(
                f"{self._where(name, zoned[False])} has no time zone, but {zoned[True]!r} has. "
                "Give all of them one, or none."
            )
        text = {cell: when.isoformat() for cell, when in first.items()}
        return Column(name, "date", [text.get(cell) for cell in self.sheet.columns[name]])

    def _stray(self, name: str, share: float) -> str | None:
        """If more than this share of the cells are numbers: the first that spoils the column."""
        cells = [cell for cell in self.sheet.columns[name] if not is_blank(cell)]
        bad = [{cell for cell in set(cells) if number(cell, mark) is None} for mark in ".,"]
        neither, fewest = bad[0] & bad[1], min(bad, key=len)
        if not fewest or sum(cell not in neither for cell in cells) <= share * len(cells):
            return None
        cell = next(cell for cell in cells if cell in fewest)
        return f"{self._where(name, cell)} is not a number like the others."
