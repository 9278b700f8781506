"""Every way in which a column's cells can be read as numbers, or as dates."""

import math
import re
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

from jumar._tables.csv import is_absent

T = TypeVar("T")

_SIGN = r"[$€£¥₹₩₽]|R\$|US\$|USD|EUR|GBP|CHF|%"
_UNIT = re.compile(rf" ?({_SIGN}) ?")
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:[{other} '\u2019]\d\d)*[{other} '\u2019]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_DAYS = (
    *("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%Y/%m"),
    *(form for m in ("%b", "%B") for form in (f"%d/{m}/%Y", f"{m}/%d/%Y", f"%d/{m}/%y", f"{m}/%Y")),
)
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_DAY_AND_CLOCK = re.compile(r"(.*?)(?:,? (\d\d?:\d\d.*))?")


def is_blank(cell: str) -> bool:
    """In a column of numbers or dates."""
    return is_absent(cell) or cell.casefold() in ("nan", "nat", "?", "-", "\N{EM DASH}", ".")


def unit(cell: str) -> str:
    return "".join(_UNIT.findall(cell))


def number(cell: str, mark: str) -> float | None:
    """With `mark` as the decimal mark. A currency sign is passed over, and 12% is 0.12."""
    text = _UNIT.sub("", cell, count=1).replace("\N{MINUS SIGN}", "-")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    if not _NUMBERS[mark].fullmatch(text):
        return None
    value = float(re.sub(rf"[^\deE+{mark}-]", "", text).replace(",", "."))
    if not math.isfinite(value):
        return None
    return float(f"{value / 100:.15g}") if "%" in cell else value


def number_readings(cells: Collection[str]) -> dict[str, dict[str, float]]:
    """By decimal mark, for each that reads all of the cells."""
    readings = {mark: _all(cells, partial(number, mark=mark)) for mark in ".,"}
    return {mark: reading for mark, reading in readings.items() if reading}


def date_readings(cells: Collection[str]) -> list[dict[str, datetime]]:
    """The different ones. Times with a zone are put in UTC."""
    if iso := _all(cells, _iso):
        return [iso]
    readings: list[dict[str, datetime]] = []
    for form in _DAYS:
        if (reading := _all(cells, partial(_date, form=form))) and reading not in readings:
            readings.append(reading)
    return readings


def _all(cells: Collection[str], read: Callable[[str], T | None]) -> dict[str, T] | None:
    values = {}
    for cell in cells:
        if (value := read(cell)) is None:
            return None
        values[cell] = value
    return values


def _iso(cell: str) -> datetime | None:
    try:
        when = datetime.fromisoformat(cell)
    except ValueError:
        return None
    return when.astimezone(UTC) if when.tzinfo else when


def _date(cell: str, form: str) -> datetime | None:
    parts = _DAY_AND_CLOCK.fullmatch(cell)
    assert parts
    day, clock = re.sub(r"[-./, ]+", "/", parts[1]), parts[2]
    for full in [f"{form} {each}" for each in _CLOCKS] if clock else [form]:
        try:
            return datetime.strptime(f"{day} {clock}" if clock else day, full)
        except ValueError:
            continue
    return None
