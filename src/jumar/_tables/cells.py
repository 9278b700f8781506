"""The text of a cell."""

import re
import unicodedata

_ABSENT = {"", "na", "n/a", "#n/a", "null", "none"}
_SUMMARIES = {"total", "totals", "grand total", "average", "mean", "overall"}
_INVISIBLE = re.compile(r"[\x00\u200b\ufeff]|\x1b\[[\d;]*m")


def key(name: str) -> str:
    """A column's name, without the case and spacing that people vary."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def clean(cell: str) -> str:
    """As it looks on a screen."""
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFC", cell))
    return " ".join(visible.split())


def trim(cell: str) -> str:
    """For an id that another program must recognise."""
    return _INVISIBLE.sub("", cell).strip()


def is_absent(cell: str) -> bool:
    return cell.casefold() in _ABSENT


def is_summary(name: str) -> bool:
    return name.casefold().rstrip(":") in _SUMMARIES


def is_blank(cell: str) -> bool:
    """In a column of numbers or dates."""
    return is_absent(cell) or cell.casefold() in ("nan", "nat", "?", "-", "\N{EM DASH}", ".")
