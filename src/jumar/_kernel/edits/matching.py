"""Finding the lines that a block or a hunk means, and changing them."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

from jumar._kernel.edits.operations import Hunk, Replacement, Unusable, lines_of, text_of

Span = tuple[int, int]
_MAX_MATCHES = 1000


def squeeze(text: str) -> str:
    return "".join(text.split())


def replace_lines(path: str, text: str, block: Replacement) -> str:
    search, replace = block.search, block.replace
    whole, wanted = f"\n{text}", f"\n{text_of(search)}"
    if (at := whole.find(wanted)) >= 0 and whole.find(wanted, at + 1) < 0:
        return text[:at] + text_of(replace) + text[at + len(wanted) - 1 :]
    file = _File(lines_of(text))
    if spans := file.find(search):
        start, end = _only(path, [span for span in spans if span[0] == block.line] or spans)
        replace = _reindent(replace, search, file.lines[start:end])
        return text_of([*file.lines[:start], *replace, *file.lines[end:]])
    # Part of a line; but `x = 1` is not found in `x = 10`, `x = 1.5` or `max = 1`.
    part = "\n".join(search)
    found = [(at, at + len(part)) for at in _offsets(text, part) if _stands_alone(text, at, part)]
    if found:
        start, end = _only(path, found)
        return text[:start] + "\n".join(replace) + text[end:]
    raise Unusable(f"The SEARCH text is not in {path}. {_nearest(file.lines, search)}")


def apply_hunks(path: str, text: str, hunks: list[Hunk]) -> str:
    file, changes, cursor, drift = _File(lines_of(text)), [], 0, 0
    for hunk in hunks:
        start, end = _place(path, file, hunk, cursor, drift)
        changes += _changes(file.lines, hunk, start, end)
        cursor, drift = end, drift if hunk.line is None else start - hunk.line
    if not changes:
        raise Unusable(f"The diff of {path} has no line that starts with `+` or `-`.")
    changes.sort(key=lambda change: change[:2])
    if any(a[1] > b[0] or a == b for a, b in pairwise(changes)):
        raise Unusable(f"Two hunks change the same lines of {path}. Merge them.")
    lines, done = [], 0
    for start, end, new in changes:
        lines += [*file.lines[done:start], *new]
        done = end
    return text_of(lines + file.lines[done:])


class _File:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines

    def find(self, wanted: list[str]) -> list[Span]:
        """The exact matches; or else those that differ only in spaces and blank lines."""
        if exact := self._exact(wanted):
            return exact
        filled = [squeeze(line) for line in wanted if line.strip()]
        return self._loose(filled) if filled else []

    @cached_property
    def _exact(self) -> Callable[[list[str]], list[Span]]:
        return _finder(self.lines, range(len(self.lines)))

    @cached_property
    def _loose(self) -> Callable[[list[str]], list[Span]]:
        numbers = [at for at, line in enumerate(self.lines) if line.strip()]
        return _finder([squeeze(self.lines[at]) for at in numbers], numbers)

    def anchor(self, wanted: str, start: int) -> list[int]:
        whole = [at for at, _ in self._loose([squeeze(wanted)]) if at >= start]
        begins = re.compile(rf"\s*{re.escape(wanted[:200])}(?!\w)")
        return whole or [n for n in range(start, len(self.lines)) if begins.match(self.lines[n])]


def _finder(lines: list[str], numbers: Sequence[int]) -> Callable[[list[str]], list[Span]]:
    text = f"\n{text_of(lines)}"

    def find(wanted: list[str]) -> list[Span]:
        spans, line, done = [], 0, 0
        for at in _offsets(text, f"\n{text_of(wanted)}"):
            line, done = line + text.count("\n", done, at), at
            spans.append((numbers[line], numbers[line + len(wanted) - 1] + 1))
        return spans

    return find


def _offsets(text: str, part: str) -> list[int]:
    found: list[int] = []
    while (at := text.find(part, found[-1] + 1 if found else 0)) >= 0:
        found.append(at)
        if len(found) > _MAX_MATCHES:
            raise Unusable("The text to change occurs very often. Add lines until it is unique.")
    return found


def _stands_alone(text: str, at: int, part: str) -> bool:
    end = at + len(part)
    joined_before = re.fullmatch(r"[\w.]\w", text[max(at - 1, 0) : at] + part[0])
    return not (joined_before or re.match(r"\w(?:\w|\.\d)", text[end - 1 : end + 2]))


def _only(path: str, spans: list[Span]) -> Span:
    if len(spans) > 1:
        raise Unusable(
            f"The SEARCH text occurs {len(spans)} times in {path}. Add lines until it is unique."
        )
    return spans[0]


def _place(path: str, file: _File, hunk: Hunk, cursor: int, drift: int) -> Span:
    old = hunk.without("+")
    if not old:
        at = _insertion(path, file, hunk, drift)
        return at, at
    spans = file.find(old)
    if not spans:
        raise Unusable(
            f"The context and `-` lines of a hunk are not in {path}. {_nearest(file.lines, old)}"
        )
    if hunk.at_end:
        spans = [span for span in spans if span[1] == len(file.lines)] or spans
    if hunk.line is not None and (not drift or hunk.line + drift >= cursor):
        spans = [span for span in spans if span[0] == hunk.line + drift] or spans
    if len(spans) > 1 and (anchor := _anchor(file, hunk)) is not None:
        after = spans[bisect_left(spans, (max(anchor, cursor), 0)) :]
        spans = after[:1] or spans
    spans = [span for span in spans if span[0] >= cursor] or spans
    if len(spans) > 1:
        raise Unusable(
            f"A hunk fits {len(spans)} places in {path}. Add context lines until it is unique."
        )
    return spans[0]


def _anchor(file: _File, hunk: Hunk) -> int | None:
    """The line of the last anchor, if the first names just one line."""
    at = None
    for wanted in hunk.anchors:
        found = file.anchor(wanted, 0 if at is None else at + 1)
        if not found or (at is None and len(found) > 1):
            return None
        at = found[0]
    return at


def _insertion(path: str, file: _File, hunk: Hunk, drift: int) -> int:
    if hunk.at_end or not file.lines:
        return len(file.lines)
    if hunk.line is not None and not drift and 0 <= hunk.line <= len(file.lines):
        return hunk.line
    if (at := _anchor(file, hunk)) is not None:
        line, first = file.lines[at], next((x for x in hunk.without("-") if x.strip()), "")
        if not line.rstrip().endswith((":", "{")) or len(_indent(first)) > len(_indent(line)):
            return at + 1
    raise Unusable(f"A hunk does not say where in {path} it goes. Add context lines around it.")


def _changes(lines: list[str], hunk: Hunk, at: int, end: int) -> list[tuple[int, int, list[str]]]:
    """The spans that a hunk replaces. Its context is left as the file has it."""
    texts = _reindent([text for _, text in hunk.lines], hunk.without("+"), lines[at:end])
    changes: list[tuple[int, int, list[str]]] = []
    for (sign, _), text in zip(hunk.lines, texts, strict=True):
        while sign != "+" and text.strip() and not lines[at].strip():
            at += 1
        size = int(sign != "+" and at < end and (bool(text.strip()) or not lines[at].strip()))
        if sign != " ":
            joins = changes and changes[-1][1] == at
            start, _, new = changes.pop() if joins else (at, at, [])
            new += [text] * (sign == "+")
            changes.append((start, at + size, new))
        at += size
    return changes


def _reindent(replace: list[str], search: list[str], found: list[str]) -> list[str]:
    """Indent the replacement as the file is indented, where the reply's indentation was off."""
    if search == found:
        return replace
    pairs = zip((x for x in search if x.strip()), (x for x in found if x.strip()), strict=True)
    indents = {_indent(sent): _indent(real) for sent, real in pairs}
    fixed = []
    for line in replace:
        known = max((i for i in indents if line.startswith(i)), key=len, default=None)
        fixed.append(line if known is None or not line else indents[known] + line[len(known) :])
    return fixed


def _nearest(lines: list[str], search: list[str]) -> str:
    first = next((line for line in search if line.strip()), "")[:200]
    close = difflib.get_close_matches(first, [line[:200] for line in lines[:5000]], 1, 0.4)
    if not close:
        return "Copy it from the file exactly."
    at = [line[:200] for line in lines].index(close[0])
    shown = "\n".join(line[:200] for line in lines[at : at + min(len(search), 12) + 1])
    return f"The nearest lines are:\n{shown}"


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
