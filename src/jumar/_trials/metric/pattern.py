"""The number that a user's regular expression picks."""

import re
from collections import deque
from dataclasses import replace

from jumar._trials.metric.values import LONGEST, Reading, Unreadable, excerpt, read_value

_DIVERGED = re.compile(r"(?i)(?<![\w.])[-+]?(?:nan|inf)\b")
_SIGN = re.compile(r"(?<![\w.])-(?=\.?\d)")


def read_pattern(text: str, pattern: str) -> Reading | None:
    """The last match. Its group must be the whole of a number, whose unit may follow it."""
    wanted = re.compile(pattern, re.MULTILINE)
    last = deque((found for found in wanted.finditer(text) if found[1] is not None), maxlen=1)
    if not last:
        return None
    found = last[0]
    # A pattern for digits passes over a later `nan` or `-0.3`, and would give a stale value.
    later = text[found.end() :]
    for stand_in in ("0", "0.0"):
        if later and wanted.search(_SIGN.sub("", _DIVERGED.sub(stand_in, later)), 1):
            raise Unreadable(
                "After the last match of `pattern`, the same line is printed with nan, inf or a "
                r"negative number, which it does not match. To read any number, use (\S+)."
            )
    start = found.start(1) + len(found[1]) - len(found[1].lstrip())
    before = text[text.rfind("\n", 0, start) + 1 : start]
    rest = text[start : start + LONGEST].partition("\n")[0]
    taken, whole = read_value(found[1]), read_value(rest)
    goes_on = re.match(r"[.,]?\d|[eE][-+]?\d", text[found.end(1) : found.end(1) + 3])
    began = re.search(r"(?:\d[.,]?|\d[eE][-+]?|(?<![\w-])[-.])$", before[-3:])
    if taken.is_number and (goes_on or began) and not _is_a_list(before, rest):
        raise Unreadable(
            f"`pattern` takes {excerpt(found[1])!r}, which is only a part of a number, from "
            rf"{excerpt(before[-60:] + rest)!r}. To read any number, use ([-+.\deE]+)."
        )
    same = taken.is_number and whole.value == taken.value
    return replace(whole if same else taken, line=excerpt(f"{before[-200:]}{rest}".strip(), 300))


def _is_a_list(before: str, rest: str) -> bool:
    """Whether commas separate the numbers, as in `3,0.41,0.9`, and are not inside one."""
    return bool(re.match(r"[-+]?\d+\.\d+(?:,|$)", rest) and re.search(r"(?:^|,| )$", before[-1:]))
