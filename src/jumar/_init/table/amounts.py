"""Reading a column as numbers. What could mean two things is refused, or said."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from jumar._init.table.column import FEW_CLASSES, Column
from jumar._kernel.errors import InputError
from jumar._tables.cells import is_blank
from jumar._tables.numbers import number, number_readings, unit
from jumar._tables.sheet import Sheet
from jumar._tables.texts import Texts, distinct

_PRINTED = r"(?:-?\d{1,100}(?:\.\d+)?(?:[eE][-+]?\d\d?)?)?"
_SURELY_DECIMAL = r"^-?(?:0|\d{4,})\.|\.(?:\d\d?|\d{4,})(?:$|[eE])"
_WITH_UNIT = re.compile(r"(.*\d) ?((?:[^\W\d]|[°/²³]){1,12})\.?")
_GLANCE = 2000
"""So many cells show that a column is not of numbers."""


@dataclass
class Amounts:
    sheet: Sheet
    notes: list[str]
    _samples: dict[str, list[str]] = field(default_factory=dict)

    def read(self, name: str, blanks: Collection[str] = ()) -> Column | None:
        """None unless every cell is a number, is blank, or is one of the `blanks`."""
        if printed := not blanks and self._printed(name):
            return printed
        if not blanks and self.share(name) < 0.5 and not self._suffix(self._sample(name)):
            return None
        cells, places = distinct(self.sheet.columns[name])
        filled = [cell for cell in cells if not is_blank(cell) and cell not in blanks]
        suffix = self._suffix(filled)
        bare = {cell: _WITH_UNIT.sub(r"\1", cell) if suffix else cell for cell in filled}
        if not (readings := number_readings(bare.values())):
            return None
        units = {unit(cell): cell for cell in filled}
        if len(units.keys() - {""}) > 1 or units.keys() == {"", "%"}:
            one, other = list(units.values())[-2:]
            where = self.sheet.where(name, other)
            raise InputError(f"{where} has another unit than {one!r}. Use one.")
        first, *others = readings.values()
        if others and others[0] != first:
            cell = next(cell for cell in filled if first[bare[cell]] != others[0][bare[cell]])
            first = readings[self._decimal_mark(name, cell)]
        if suffix:
            self.notes.append(f"{name} is read as numbers, without its unit: {suffix}.")
        values = [first[bare[cell]] if cell in bare else None for cell in cells]
        return Column.of(name, "number", values, places)

    def despite_words(self, name: str, *, forced: bool = False) -> Column | None:
        """A few words among the numbers, such as `unknown`, are taken as blanks."""
        if not forced and self.share(name) < 0.5:
            return None
        words, rest = self._words(name)
        cells = self.sheet.columns[name]
        count = sum(map({*words}.__contains__, cells))
        few = count <= len(cells) / 10 and rest > FEW_CLASSES
        if not words or not (few or forced) or not (column := self.read(name, {*words})):
            return None
        self.notes.append(
            f"{self.sheet.where(name, min(words))} is not a number. Such cells are taken as "
            f"blank: {count:,} in this column."
        )
        return column

    def stray(self, name: str, share: float) -> str | None:
        """If more than this share of the cells are numbers: the first that spoils the column."""
        if self.share(name) <= share:
            return None
        cells = [cell for cell in self.sheet.columns[name].different() if not is_blank(cell)]
        fewest = min(
            ([cell for cell in cells if number(cell, mark) is None] for mark in ".,"), key=len
        )
        return (
            f"{self.sheet.where(name, fewest[0])} is not a number like the others."
            if fewest
            else None
        )

    def share(self, name: str) -> float:
        """About what share of its filled cells are numbers."""
        cells = self._sample(name)
        return sum(map(_is_number, cells)) / max(len(cells), 1)

    def _sample(self, name: str) -> list[str]:
        """Some of its filled cells, from all over."""
        if name not in self._samples:
            cells = self.sheet.columns[name]
            step = sum(map(bool, cells)) // _GLANCE + 1
            some = islice(filter(None, cells), 0, None, step)
            self._samples[name] = [cell for cell in some if not is_blank(cell)]
        return self._samples[name]

    def _words(self, name: str) -> tuple[list[str], int]:
        """Its different cells that are no numbers, and how many others there are."""
        cells = self.sheet.columns[name]
        odd = dict.fromkeys(cells.other_than(_PRINTED))
        words = [cell for cell in odd if not _is_number(cell) and not is_blank(cell)]
        return words, len({*cells}) - len(words) - sum(map(is_blank, odd))

    def _printed(self, name: str) -> Column | None:
        """The fast way, for numbers as a program writes them."""
        cells = self.sheet.columns[name]
        if (blanks := _blanks_among_numbers(cells)) is None:
            return None
        if cells.has(r"\d\.") and not cells.has(_SURELY_DECIMAL):
            return None
        amounts = np.fromiter((float(blanks.get(cell, cell)) for cell in cells), float)
        return None if np.isnan(amounts).all() else Column(name, "number", amounts)

    @staticmethod
    def _suffix(cells: list[str]) -> str:
        """The unit that all of them end in, as in `5.0 min`."""
        found: set[str] = set()
        for cell in cells:
            if not (parts := _WITH_UNIT.fullmatch(cell)) or _is_number(cell):
                return ""
            found.add(parts[2])
        stems = {one.removesuffix("s") if len(one) > 3 else one for one in found}
        return min(found) if len(stems) == 1 else ""

    @cached_property
    def _sure_marks(self) -> set[str]:
        readings = (number_readings(self._sample(name)) for name in self.sheet.columns)
        return {next(iter(marks)) for marks in readings if len(marks) == 1}

    def _decimal_mark(self, name: str, cell: str) -> str:
        """For a column in which every mark has three digits after it."""
        sure = self._sure_marks
        if "." in cell and self.sheet.delimiter in (None, ",") and "," not in sure:
            return "."
        if len(sure) == 1 and self.sheet.delimiter:
            return next(iter(sure))
        if not sure and unit(cell) in ("$", "£") and "," in cell:
            return "."
        raise InputError(
            f"{self.sheet.where(name, cell)} may be a decimal or thousands. Save the table with no "
            "thousands separators or, if it is a decimal, add a 0 to this one."
        )


def _is_number(cell: str) -> bool:
    return any(number(cell, mark) is not None for mark in ".,")


def _blanks_among_numbers(cells: Texts) -> dict[str, str] | None:
    """Each way that it writes a blank, mapped to `nan`; if all else is a plain number."""
    blanks = {"": "nan"}
    for cell in cells.other_than(_PRINTED):
        if cell not in blanks and (not is_blank(cell) or len(blanks) > FEW_CLASSES):
            return None
        blanks[cell] = "nan"
    return blanks
