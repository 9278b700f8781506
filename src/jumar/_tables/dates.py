"""Every way in which a column's cells can be read as dates."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime

_DAYS = (
    *("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%Y/%m"),
    *(form for m in ("%b", "%B") for form in (f"%d/{m}/%Y", f"{m}/%d/%Y", f"%d/{m}/%y", f"{m}/%Y")),
)
_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_DAY_AND_CLOCK = re.compile(r"(.*?)(?:,? (\d\d?:\d\d.*))?")


def date_readings(cells: Collection[str]) -> list[dict[str, datetime]]:
    """The different ones. Times with a zone are put in UTC."""
    if not cells:
        return []
    with suppress(ValueError):
        return [{cell: _iso(cell) for cell in cells}]
    readings: list[dict[str, datetime]] = []
    for form in _DAYS:
        with suppress(ValueError):
            if (reading := {cell: _date(cell, form) for cell in cells}) not in readings:
                readings.append(reading)
    return readings


def _iso(cell: str) -> datetime:
    when = datetime.fromisoformat(cell)
    return when.astimezone(UTC) if when.tzinfo else when


def _date(cell: str, form: str) -> datetime:
    parts = _DAY_AND_CLOCK.fullmatch(cell)
    assert parts
    day, clock = re.sub(r"[-./, ]+", "/", parts[1]), parts[2]
    for each in _CLOCKS if clock else ():
        with suppress(ValueError):
            return datetime.strptime(f"{day} {clock}", f"{form} {each}")
    if clock:
        raise ValueError(cell)
    return datetime.strptime(day, form)
