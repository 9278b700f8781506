"""Which cells of a table are scores or costs. They are read a block at a time."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._tables import numbers
from jumar._tables.cells import clean, is_absent

Where = Callable[[int], str]
"""The file, row and column of the cell at a position in a block."""
Place = Callable[[], str]

_WORDS = {
    **numbers.BOOLEANS,
    **dict.fromkeys(("pass", "passed", "correct", "success"), 1.0),
    **dict.fromkeys(("fail", "failed", "incorrect", "wrong", "failure"), 0.0),
    "nan": math.nan,
}
_GLANCE = 200


def score_in(text: str) -> float | None:
    """NaN if it is missing, and None if it is no score. A percent sign is passed over."""
    return math.nan if is_absent(text) else _WORDS.get(text.casefold(), numbers.decimal(text))


class ScoreReader:
    """Remembers how the cells were written, as a table must keep to one unit."""

    def __init__(self) -> None:
        self._first: dict[bool, str] = {}
        """By whether it has a percent sign, the first cell that is not 0."""

    def read(self, cells: Sequence[str], where: Where) -> Array:
        few = len(set(cells[:: len(cells) // _GLANCE + 1])) < _GLANCE / 10
        values = None if few else numbers.printed_numbers(cells)
        if values is None:
            return _each(cells, where, self._one)
        for at in np.flatnonzero(np.abs(values) > 0)[:1]:
            self._one(cells[at], partial(where, int(at)))
        return values

    @property
    def in_percent(self) -> bool:
        return True in self._first

    def _one(self, text: str, place: Place) -> float:
        if (value := score_in(text)) is None:
            raise InputError(
                f"{place()}: {text[:80]!r} is not a score. Write a number from "
                "0 to 1, or leave the cell blank if it is missing. Remove a row or column that "
                "holds no scores."
            )
        percent = text.endswith("%")
        if abs(value) > 0 and percent not in self._first:
            self._first[percent] = f"{place()} has {text!r}"
            if len(self._first) > 1:
                raise InputError(
                    f"Percentages are mixed with fractions: {self._first[True]}, but "
                    f"{self._first[False]}. Write every score as a fraction from 0 to 1."
                )
        return numbers.from_percent(value) if percent else value


class CostReader:
    """Remembers the decimal marks, as a cost of 1,250 could be either of two numbers."""

    def __init__(self, delimiter: str | None) -> None:
        self._usual = numbers.usual_marks(delimiter)
        self._sure: set[str] = set()
        self._doubtful: dict[str, str] = {}
        self._currency = ""

    def read(self, cells: Sequence[str], where: Where) -> Array:
        values = numbers.printed_numbers(cells) if "." in self._sure else None
        if values is None or np.any((values < 0) | np.isinf(values)):
            return _each(cells, where, self._one)
        return values

    def finish(self) -> None:
        for mark, cell in self._doubtful.items():
            if (self._sure or self._usual) != {mark}:
                raise InputError(
                    f"{cell} may be a decimal or thousands. Write costs like 1234.5, with no "
                    "thousands separator."
                )

    def _one(self, text: str, place: Place) -> float:
        if is_absent(text) or text.casefold() == "nan":
            return math.nan
        if (sign := numbers.unit(text)) not in ("", "%"):
            if sign != (self._currency or sign):
                raise InputError(f"{place()}: {text!r} is not in {self._currency}, as others are.")
            text, self._currency = text.replace(sign, "").strip(), sign
        value = numbers.decimal(text)
        if value is None or text.endswith("%") or not 0 <= value < math.inf:
            raise InputError(
                f"{place()}: {text[:80]!r} is not a cost. Write a number of 0 "
                "or more, or leave the cell blank if it is not known."
            )
        if not numbers.may_be_thousands(text):
            self._sure.update(mark for mark in ".," if mark in text)
        elif text[-4] not in self._doubtful:
            self._doubtful[text[-4]] = f"{place()}: {text!r}"
        return value


def _each(cells: Sequence[str], where: Where, read: Callable[[str, Place], float]) -> Array:
    def one(cell: str) -> float:
        return read(clean(cell), lambda: where(cells.index(cell)))

    known = {cell: one(cell) for cell in dict.fromkeys(cells)}
    return np.fromiter(map(known.__getitem__, cells), float, len(cells))
