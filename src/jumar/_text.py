"""Numbers and text, as they appear in messages and exports."""

import json
import math
import re
from collections.abc import Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def duration(seconds: float) -> str:
    """Rounded up, in a form that `--time` accepts."""
    if seconds < 10:
        return f"{math.ceil(max(seconds, 0) * 10) / 10:g}s"
    if seconds < 120:
        return f"{math.ceil(seconds)}s"
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    return f"{hours}h" * bool(hours) + f"{minutes}m" * bool(minutes)


def dollars(amount: float | None) -> str:
    if amount is None:
        return "unknown"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:.2f}"


def number(value: float, beside: float | None = None) -> str:
    """Four significant digits, or as many as it takes to differ from `beside`."""
    digits = max(4, min(len(f"{abs(value):.0f}"), 12))
    while beside not in (None, value) and f"{value:.{digits}g}" == f"{beside:.{digits}g}":
        digits += 1
    return f"{value + 0.0:.{digits}g}"


def in_full(value: float) -> str:
    """With every digit that it has."""
    return repr(float(value)).removesuffix(".0")


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}" + "s" * (amount != 1)


def listed(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def toml(value: object) -> str:
    """A string, number, boolean or list of those, as TOML. It forbids a raw DEL; JSON does not."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def escape_controls(text: str) -> str:
    """With control characters made visible, so that no candidate can repaint the screen."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return escape_controls(" ".join(text.split()))


def escape_formula(value: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value
