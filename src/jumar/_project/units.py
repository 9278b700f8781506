"""Durations and sizes, as people write them."""

import re

_NUMBER = r"(\d+\.?\d*|\.\d+)"
_SECONDS = {
    **dict.fromkeys(("ms",), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}


def seconds(value: object) -> float:
    """From `90`, `90s`, `5m` or `1h30m`."""
    text = str(value).strip().lower()
    text += "s" * bool(re.fullmatch(_NUMBER, text))
    parts = re.findall(rf"{_NUMBER}\s*([a-z]+)", text)
    if not re.fullmatch(rf"(?:{_NUMBER}\s*[a-z]+\s*)+", text) or any(
        unit not in _SECONDS for _, unit in parts
    ):
        raise ValueError(f'{value!r} is not a duration; write one like "90s", "5m" or "1h30m"')
    if (total := sum(float(amount) * _SECONDS[unit] for amount, unit in parts)) <= 0:
        raise ValueError("a duration must be above zero")
    return total


def size(value: object) -> int:
    """Bytes, from `512MB` or `4GiB`; both count in powers of 1024. A bare number is ambiguous."""
    found = re.fullmatch(rf"{_NUMBER}\s*([kmgt])(?:i?b)?", str(value).strip().lower())
    if not found or float(found[1]) == 0:
        raise ValueError(f'{value!r} is not a size; write one like "512MB" or "4GB"')
    return int(float(found[1]) * 1024 ** ("kmgt".index(found[2]) + 1))
