"""Carrying an edit from the version that it was made on to another."""

import difflib
from collections.abc import Iterator
from typing import NamedTuple

from jumar._kernel.task import Files


class _Hunk(NamedTuple):
    start: int
    end: int
    lines: list[str]


def carried(before: Files, after: Files, onto: Files) -> dict[str, str | None] | None:
    """The files of `onto` that change, if the edit from `before` to `after` fits it; else None."""
    changes: dict[str, str | None] = {}
    for path in {*before, *after}:
        old, new, ours = before.get(path), after.get(path), onto.get(path)
        if new in (old, ours):
            continue
        if ours == old:
            changes[path] = new
        elif old is None or new is None or ours is None or not (text := _merged(old, new, ours)):
            return None
        else:
            changes[path] = text
    return changes


def _merged(old: str, new: str, ours: str) -> str | None:
    """Two additions at one place are both kept. Any other overlap is a conflict."""
    lines = old.split("\n")
    own = [*_hunks(lines, ours.split("\n"))]
    theirs = [hunk for hunk in _hunks(lines, new.split("\n")) if hunk not in own]
    if any(a.start < b.end and b.start < a.end for a in own for b in theirs):
        return None
    merged, done = [], 0
    for hunk in sorted([*own, *theirs], key=lambda hunk: (hunk.start, hunk.end)):
        merged += [*lines[done : hunk.start], *hunk.lines]
        done = hunk.end
    return "\n".join([*merged, *lines[done:]])


def _hunks(old: list[str], new: list[str]) -> Iterator[_Hunk]:
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(old) > 2000)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield _Hunk(start, end, new[new_start:new_end])
