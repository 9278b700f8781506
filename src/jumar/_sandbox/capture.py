"""Keeping what matters of a process's output, in bounded memory."""

import json
import re
from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from jumar._sandbox.job import MAX_LINE_BYTES

_HEAD, _TAIL = 8 << 10, 24 << 10
_PIECE = 32 << 10
_BREAK = re.compile(rb"""\n(?<![,{\[(:'" \n]\n)(?=[^\s,}\])-])""")
"""A line's end that is not inside a JSON value, a printed dict or an indented block."""
_OPEN = re.compile(rb"""\{\s*+["']""")
_AFTER = (rb"[\"']?[ \t]*+[:=]", rb"[^\n\d]{0,80}+\d", b"")
"""What may follow a name. Each is looked for apart, so that idle mentions crowd out no value."""
_BEFORE = rb"\n|train |training |val |valid |validation |test |eval ".split(b"|")
"""What may stand before a name, and make it another number's."""
_MOST_MATCHING = 32
_UNIT_KEY = re.compile(rb"units?: ")
_COLOUR = re.compile(
    rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([AB0]|[78])"
)
_TO_LINE_START = re.compile(rb"\x1b\[[01]?G")


class OutputLog:
    """The head and the tail."""

    def __init__(self) -> None:
        self._head, self._tail = b"", b""
        self.size = 0

    def add(self, chunk: bytes) -> None:
        free = _HEAD - len(self._head)
        self._head += chunk[:free]
        self._tail = (self._tail + chunk[free:])[-_TAIL:]
        self.size += len(chunk)

    def text(self) -> str:
        """As a terminal would have shown it: no colours, and a progress bar's last state only."""
        cut = self.size - len(self._head) - len(self._tail)
        gap = f"\n[... {cut:,} bytes left out ...]\n".encode() if cut else b""
        lines = _plain(self._head + gap + self._tail, b"\r").split(b"\n")
        shown = b"\n".join(line.rstrip(b"\r").rpartition(b"\r")[2] for line in lines)
        return shown.decode(errors="replace")


class Sieve:
    """The parts of the output that last mention each name, however much else is printed.

    The output is cut into pieces, never inside a JSON value. A piece that mentions a name is kept
    with its neighbours, since a number's meaning can depend on a table's header or on a parent key.
    """

    def __init__(self, names: Sequence[str], keep: Sequence[str] = ()) -> None:
        spellings = [_spellings(name) for name in names]
        self._names = [re.compile(name) for name in spellings]
        self._searches: list[tuple[re.Pattern[bytes], deque[int]]] = [
            (re.compile(name + after), deque(maxlen=2)) for name in spellings for after in _AFTER
        ]
        self._searches += [
            (re.compile(before + re.escape(name.encode().lower())), deque(maxlen=1))
            for name in names
            for before in _BEFORE
        ]
        self._matching: list[tuple[re.Pattern[str], deque[int]]] = [
            (re.compile(pattern, re.MULTILINE), deque(maxlen=_MOST_MATCHING)) for pattern in keep
        ]
        self._starts = tuple(f"{name}: ".encode() for name in names)
        self._pieces: dict[int, bytes] = {}
        self._count = 0
        self._line, self._piece = bytearray(), bytearray()
        self._after_return = self._line_too_long = self._piece_too_long = False
        self.overflowed = False
        """Whether a line or a JSON value that named a metric was too long to keep."""

    def add(self, chunk: bytes) -> None:
        for start in range(0, len(chunk) if self._names or self._matching else 0, _PIECE):
            part = chunk[start : start + _PIECE]
            ends = part.removeprefix(b"\n" * self._after_return).replace(b"\r\n", b"\n")
            self._after_return = part.endswith(b"\r")
            first, newline, rest = ends.replace(b"\r", b"\n").partition(b"\n")
            self._extend_line(first)
            if newline:
                whole, last_newline, rest = rest.rpartition(b"\n")
                line = b"" if self._line_too_long else bytes(self._line)
                self._extend_piece(_plain(line + newline + whole + last_newline, b"\n"))
                self._line, self._line_too_long = bytearray(rest), False

    def lines(self) -> list[str]:
        """Only the lines that mention a name, if each of them can be read without the others."""
        self.add(b"\n")
        self._keep(len(self._piece))
        wanted = self._wanted()
        text = b"".join(piece for number, piece in self._pieces.items() if number in wanted)
        lines = text.removeprefix(b"\xef\xbb\xbf").splitlines()
        whole = _UNIT_KEY.search(text) or any(found for _, found in self._matching)
        alone = None if whole else self._standing_alone(lines)
        return [line.decode(errors="replace") for line in (lines if alone is None else alone)]

    def _standing_alone(self, lines: list[bytes]) -> list[bytes] | None:
        found = []
        for before, line in pairwise([b"", *filter(bytes.strip, lines)]):
            within = before.rstrip().endswith((b",", b"[", b"(", b":"))
            if line.startswith(self._starts):
                found.append(line)
            elif self._mentions(line):
                if within or not (line.startswith(b"{") and line.endswith(b"}")):
                    return None
                found.append(line)
        return found

    def _mentions(self, text: bytes | bytearray) -> bool:
        lowered = text.lower()
        return any(name.search(lowered) for name in self._names)

    def _extend_line(self, more: bytes) -> None:
        self._line += more
        self._line_too_long |= len(self._line) > MAX_LINE_BYTES
        if self._line_too_long:
            self.overflowed = self.overflowed or self._mentions(self._line)
            del self._line[:-1024]

    def _extend_piece(self, lines: bytes) -> None:
        searched = len(self._piece) - 1
        self._piece += lines
        if self._piece_too_long:
            end = _BREAK.search(self._piece, max(searched, 0))
            size = end.end() if end else len(self._piece) - 2
            self.overflowed = self.overflowed or self._mentions(self._piece[:size])
            del self._piece[:size]
            self._piece_too_long, searched = not end, 0
        while end := _BREAK.search(self._piece, max(searched, _PIECE)):
            self._keep(end.end())
            searched = 0
        if len(self._piece) > MAX_LINE_BYTES:
            if self._piece.count(b"{") > self._piece.count(b"}") and _OPEN.search(self._piece):
                self._piece_too_long = True
                self._extend_piece(b"")
            else:
                self._keep(len(self._piece))

    def _keep(self, size: int) -> None:
        piece = self._pieces[self._count] = bytes(self._piece[:size])
        del self._piece[:size]
        lowered = b"\n" + piece.lower()
        for pattern, found in self._searches if self._mentions(piece) else ():
            if pattern.search(lowered):
                found.append(self._count)
        # A match may begin in the piece before.
        before = self._pieces.get(self._count - 1, b"")[-2000:]
        text = (before + piece).decode(errors="replace") if self._matching else ""
        for wanted, found in self._matching:
            if wanted.search(text):
                found.append(self._count)
                if len(found) > 2 and sum(map(len, self._pieces.values())) > MAX_LINE_BYTES:
                    found.popleft()
        for number in self._pieces.keys() - self._wanted() - {self._count}:
            del self._pieces[number]
        self._count += 1

    def _wanted(self) -> set[int]:
        numbers = (n for _, found in (*self._searches, *self._matching) for n in found)
        return {n + step for n in numbers for step in (-1, 0, 1)}


def _plain(output: bytes, line_start: bytes) -> bytes:
    return _COLOUR.sub(b"", _TO_LINE_START.sub(line_start, output))


def _spellings(name: str) -> bytes:
    """A pattern for lowered text. What stands before is checked last, so the search stays quick."""
    forms = {form.encode().lower() for form in (name, json.dumps(name)[1:-1])}
    escaped = [b"[-_ /]".join(map(re.escape, re.split(b"[-_ /]", form))) for form in sorted(forms)]
    return rb"(?:%b)(?!\w)" % b"|".join(rb"%b(?<![\w./@-]%b)" % (form, form) for form in escaped)
