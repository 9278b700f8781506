"""The one place that reads a cell as a number."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

import numpy as np

from jumar._arrays import Array

BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}

_GRAMMAR = r"[+-]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
_THOUSANDS = r"[1-9]\d{{0,2}}(?:(?:[{0} '\u2019]\d\d)*[{0} '\u2019]\d{{3}})+"
_BARE = re.compile(_GRAMMAR.format(whole=r"\d+", mark=".,"), re.ASCII)
_GROUPED = {
    mark: re.compile(_GRAMMAR.format(whole=rf"\d+|{_THOUSANDS.format(other)}", mark=mark), re.ASCII)
    for mark, other in (".,", ",.")
}
_UNIT = re.compile(r" ?([$€£¥₹₩₽]|R\$|US\$|USD|EUR|GBP|CHF|%) ?")
_DECIMAL_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_PRINTED = re.compile(r"(?:[0-9.eE+-]+|nan|NaN)*+")


def digits(cell: str) -> str:
    return cell.casefold().removesuffix("%").rstrip().replace("\N{MINUS SIGN}", "-")


def decimal(cell: str) -> float | None:
    """Any point or comma is taken as the decimal mark, and a percent sign is passed over."""
    text = digits(cell)
    return float(text.replace(",", ".")) if _BARE.fullmatch(text) else None


def from_percent(value: float) -> float:
    """Dividing alone would leave 12.7% a rounding error away from 0.127."""
    return float(f"{value / 100:.15g}")


def unit(cell: str) -> str:
    return "".join(_UNIT.findall(cell))


def number(cell: str, mark: str) -> float | None:
    """With `mark` as the decimal mark. A currency sign is passed over, and 12% is 0.12."""
    text = _UNIT.sub("", cell, count=1).replace("\N{MINUS SIGN}", "-")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    value = (
        decimal(re.sub(rf"[^\deE+{mark}-]", "", text)) if _GROUPED[mark].fullmatch(text) else None
    )
    if value is None or math.isinf(value):
        return None
    return from_percent(value) if "%" in cell else value


def number_readings(cells: Collection[str]) -> dict[str, dict[str, float]]:
    """By decimal mark, for each that reads all of the cells."""
    readings: dict[str, dict[str, float]] = {}
    for mark in ".,":
        for cell in cells:
            if (value := number(cell, mark)) is None:
                readings.pop(mark, None)
                break
            readings.setdefault(mark, {})[cell] = value
    return readings


def may_be_thousands(cell: str) -> bool:
    return bool(_DECIMAL_OR_THOUSANDS.fullmatch(cell))


def sure_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks of those numbers that can be read in only one way."""
    sure = (t for t in map(digits, cells) if _BARE.fullmatch(t) and not may_be_thousands(t))
    return {mark for text in sure for mark in ".," if mark in text}


def usual_marks(delimiter: str | None) -> set[str]:
    return set() if delimiter == ";" else {"."}


def printed_numbers(cells: Sequence[str]) -> Array | None:
    """The fast way, for cells that are all blank or written as a program writes them."""
    if _PRINTED.fullmatch("".join(cells)):
        with suppress(ValueError):
            filled = cells if all(cells) else [cell or "nan" for cell in cells]
            return np.fromiter(map(float, filled), float, len(cells))
    return None
