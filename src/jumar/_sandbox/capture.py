"""Keeping what matters of a process's output, in bounded memory."""

import json
import re
from collections import deque

from jumar._sandbox.job import MAX_LINE_BYTES

_HEAD, _TAIL = 8 << 10, 24 << 10
_LINES_KEPT = 50
_BRACE = re.compile(rb"^([{}])[ \t]*$", re.MULTILINE)
_COLOUR = re.compile(
    rb"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([AB0]|[78])"
)
_TO_LINE_START = re.compile(rb"\x1b\[[01]?G")
_JSON_START = re.compile(rb'\{\s*"')


class Log:
    """The head and the tail."""

    def __init__(self) -> None:
        self._head, self._tail = b"", b""
        self.size = 0

    def add(self, chunk: bytes) -> None:
        room = _HEAD - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-_TAIL:]
        self.size += len(chunk)

    def text(self) -> str:
        """As a terminal would have shown it: no colours, and a progress bar's last state only."""
        cut = self.size - len(self._head) - len(self._tail)
        gap = f"\n[... {cut:,} bytes left out ...]\n".encode() if cut else b""
        lines = _plain(self._head + gap + self._tail, b"\r").split(b"\n")
        shown = b"\n".join(line.rstrip(b"\r").rpartition(b"\r")[2] for line in lines)
        return shown.decode(errors="replace")


class Sieve:
    """The last lines in which each name is followed by `:` or `=`, however much else is printed."""

    def __init__(self, names: list[str]) -> None:
        self._patterns = [
            re.compile(rb"(?:%b|%b)[\"']?[ \t]*[:=]" % (_whole(raw), _whole(escaped)))
            for raw, escaped in ((name.encode(), _json_escaped(name)) for name in names)
        ]
        self._kept: list[deque[tuple[int, bytes]]] = [deque(maxlen=_LINES_KEPT) for _ in names]
        self._open = bytearray()
        self._count = 0
        self._object: tuple[int, bytearray] | None = None
        self.overflowed = False
        """Whether a line that named a metric was too long to keep."""

    def add(self, chunk: bytes) -> None:
        whole, newline, rest = chunk.replace(b"\r", b"\n").rpartition(b"\n")
        if newline:
            self._sift(bytes(self._open) + whole)
            self._open.clear()
        self._open += rest
        if len(self._open) > MAX_LINE_BYTES:
            self.overflowed |= any(pattern.search(self._open) for pattern in self._patterns)
            del self._open[:-1024]

    def lines(self) -> list[str]:
        self.add(b"\n")
        kept = sorted({entry for entries in self._kept for entry in entries})
        return [line.decode("utf-8-sig", "replace") for _, line in kept]

    def _sift(self, block: bytes) -> None:
        """An indented JSON object counts as one line, or its inner keys would pass for metrics."""
        for index, piece in enumerate(_BRACE.split(_plain(block, b"\n"))):
            brace = piece if index % 2 else None
            if brace == b"{":
                self._object = (self._count, bytearray())
            if self._object:
                self._object[1].extend(piece.replace(b"\n", b" ") + b" ")
            if self._object and brace == b"}":
                start, piece = self._object[0], bytes(self._object[1])
                for kept in self._kept:
                    while kept and kept[-1][0] >= start:
                        kept.pop()
                self._object = None
            if self._object and len(text := self._object[1]) > MAX_LINE_BYTES:
                named = b'"items"' in text or any(p.search(text) for p in self._patterns)
                self.overflowed |= named and bool(_JSON_START.match(text))
                self._object = None
            self._keep(piece)

    def _keep(self, block: bytes) -> None:
        for pattern, kept in zip(self._patterns, self._kept, strict=True):
            at = 0
            while found := pattern.search(block, at):
                start = block.rfind(b"\n", 0, found.start()) + 1
                at = end if (end := block.find(b"\n", found.end())) >= 0 else len(block)
                kept.append((self._count + start, block[start:at]))
            while len(kept) > 1 and sum(len(line) for _, line in kept) > MAX_LINE_BYTES:
                kept.popleft()
        self._count += len(block) + 1


def _plain(output: bytes, line_start: bytes) -> bytes:
    return _COLOUR.sub(b"", _TO_LINE_START.sub(line_start, output))


def _whole(name: bytes) -> bytes:
    """Not as the end of a longer name. That is checked last, so that the search stays quick."""
    return rb"%b(?<![\w./@-]%b)" % (re.escape(name), re.escape(name))


def _json_escaped(name: str) -> bytes:
    return json.dumps(name)[1:-1].encode()
