"""Turns the cells of a table into numbers, a block at a time."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from jumar._arrays import Array
from jumar._kernel.errors import InputError
from jumar._tables.csv import clean, decimal, is_absent, may_be_thousands

Where = Callable[[int], str]
"""The file, row and column of the cell at a position in a block."""

_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0, "nan": math.nan}
_GLANCE = 200
_PLAIN = re.compile(r"(?:[0-9.eE+-]+|nan|NaN)*+")


class CellBlocks:
    """Remembers how the cells were written, as a table must keep to one unit."""

    def __init__(self) -> None:
        self._first: dict[bool, str] = {}
        """By whether it has a percent sign, the first cell that is not 0."""

    def read(self, cells: Sequence[str], where: Where) -> Array:
        few = len(set(cells[:: len(cells) // _GLANCE + 1])) < _GLANCE / 10
        values = None if few else _plain(cells)
        if values is None:
            known = {cell: self._one(cell, cells, where) for cell in dict.fromkeys(cells)}
            return np.fromiter(map(known.__getitem__, cells), float, len(cells))
        for at in np.flatnonzero(np.abs(values) > 0)[:1]:
            self._one(cells[at], cells, where)
        return values

    @property
    def in_percent(self) -> bool:
        return True in self._first

    def _one(self, cell: str, cells: Sequence[str], where: Where) -> float:
        text = clean(cell)
        value = math.nan if is_absent(text) else _WORDS.get(text.casefold(), decimal(text))
        if value is None:
            raise InputError(
                f"{where(cells.index(cell))}: {text[:80]!r} is not a score. Write a number from "
                "0 to 1, or leave the cell blank if it is missing. Remove a row or column that "
                "holds no scores."
            )
        percent = text.endswith("%")
        if abs(value) > 0 and percent not in self._first:
            self._first[percent] = f"{where(cells.index(cell))} has {text!r}"
            if len(self._first) > 1:
                raise InputError(
                    f"Percentages are mixed with fractions: {self._first[True]}, but "
                    f"{self._first[False]}. Write every score as a fraction from 0 to 1."
                )
        return float(f"{value / 100:.15g}") if percent else value


class Costs:
    """Remembers the decimal marks, as a cost of 1,250 could be either of two numbers."""

    def __init__(self, delimiter: str) -> None:
        self._usual = set() if delimiter == ";" else {"."}
        self._sure: set[str] = set()
        self._doubtful: dict[str, str] = {}

    def read(self, cells: Sequence[str], where: Where) -> Array:
        values = _plain(cells) if "." in self._sure else None
        if values is None or np.any((values < 0) | np.isinf(values)):
            known = {cell: self._one(cell, cells, where) for cell in dict.fromkeys(cells)}
            return np.fromiter(map(known.__getitem__, cells), float, len(cells))
        return values

    def finish(self) -> None:
        for mark, cell in self._doubtful.items():
            if (self._sure or self._usual) != {mark}:
                raise InputError(
                    f"{cell} may be a decimal or thousands. Write costs like 1234.5, with no "
                    "thousands separator."
                )

    def _one(self, cell: str, cells: Sequence[str], where: Where) -> float:
        text = clean(cell)
        if is_absent(text) or text.casefold() == "nan":
            return math.nan
        value = decimal(text)
        if value is None or text.endswith("%") or not 0 <= value < math.inf:
            raise InputError(
                f"{where(cells.index(cell))}: {text[:80]!r} is not a cost. Write a number of 0 "
                "or more, with no unit, or leave the cell blank if it is not known."
            )
        if not may_be_thousands(text):
            self._sure.update(mark for mark in ".," if mark in text)
        elif text[-4] not in self._doubtful:
            self._doubtful[text[-4]] = f"{where(cells.index(cell))}: {text!r}"
        return value


def _plain(cells: Sequence[str]) -> Array | None:
    """The fast way, for cells that are all blank or written as a program writes them."""
    if _PLAIN.fullmatch("".join(cells)):
        with suppress(ValueError):
            filled = cells if all(cells) else [cell or "nan" for cell in cells]
            return np.fromiter(map(float, filled), float, len(cells))
    return None
