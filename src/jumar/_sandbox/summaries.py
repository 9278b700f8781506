"""What is worked out from a job's output as it arrives. Runs in the spawner."""

import hashlib
import re
import time
from collections.abc import Iterator, Sequence

_LONGEST_LINE = 1 << 16
_NUMBER = rb"[-+]?(?:\d[\d,_]*+(?:\.\d*+)?|\.\d++)(?:e[-+]?\d++)?"
_NOT_FINITE = re.compile(rb"[-+]?(?:nan|inf)")
_REPORTS, _SECONDS = 10, 2.0
_DURATION = rb"(?:[nmu]|\xc2\xb5)?s|secs?|seconds?|min|minutes?|\w+/s(?:ec)?|s/\w+"
_TIMING = rb"time|timing|elapsed|took|duration|latency|seconds|secs?|speed|throughput|real|user|sys"
_LEAST_WORDS, _MOST_SEARCHED = 200, 1 << 20


class _Lines:
    def __init__(self) -> None:
        self._rest = b""

    def whole(self, chunk: bytes) -> bytes:
        """What this completes. An empty chunk ends the output."""
        data = self._rest + chunk
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        end = len(data) if not chunk or len(data) - end > _LONGEST_LINE else end
        self._rest = data[end:]
        return data[:end]


class Divergence:
    """Notices a loss, or the metric, that is nan or infinite in one report after another."""

    def __init__(self, names: Sequence[str]) -> None:
        spellings = (b"[-_ /]".join(map(re.escape, _words(name))) for name in names)
        self._value = re.compile(
            rb"""(?:%b)["']?[ \t]*+[:=|]?[ \t"']*+(?:[\w.]++\()?([-+]?(?:nan|inf)\b|%b)"""
            % (b"|".join([b"loss", *spellings]), _NUMBER)
        )
        self._lines = {0: _Lines(), 1: _Lines()}
        self._streak, self._since = 0, 0.0
        self.seen = False
        """Whether any report was so."""

    def add(self, chunk: bytes, stream: int) -> None:
        text = self._lines[stream].whole(chunk).lower()
        if not self._streak and b"nan" not in text and b"inf" not in text:
            return
        for values in self._reports(text):
            if all(map(_NOT_FINITE.fullmatch, values)):
                self._since = self._since if self._streak else time.monotonic()
                self._streak, self.seen = self._streak + 1, True
            else:
                self._streak = 0

    @property
    def plain(self) -> bool:
        return self._streak >= _REPORTS and time.monotonic() - self._since >= _SECONDS

    def _reports(self, text: bytes) -> Iterator[list[bytes]]:
        return filter(None, map(self._value.findall, text.splitlines()))


class Printed:
    """A hash of standard output, without the times in it unless it is long."""

    def __init__(self, names: Sequence[str]) -> None:
        """`names` are those of numbers to leave out too."""
        labels = b"|".join([_TIMING, *(b"[-_ /]".join(map(re.escape, _words(n))) for n in names)])
        self._times = re.compile(
            rb"(?i)(?:%b)[^\d\n]{0,24}+%b|(?<![\d.,])%b ?(?:%b)\b|\d\d?:\d\d(?::\d\d(?:[.,]\d++)?)?"
            % (labels, _NUMBER, _NUMBER, _DURATION)
        )
        self._text, self._hash = bytearray(), hashlib.sha256()

    def add(self, chunk: bytes) -> None:
        self._hash.update(chunk)
        self._text += chunk[: _MOST_SEARCHED + 1 - len(self._text)]

    def digest(self) -> str:
        """Empty if there is no result in it, but only a few words such as `done`."""
        if len(self._text) > _MOST_SEARCHED:
            return self._hash.hexdigest()
        text = self._times.sub(b"", self._text)
        says = len(text) >= _LEAST_WORDS or re.search(rb"\d", text)
        return hashlib.sha256(text).hexdigest() if says else ""


def _words(name: str) -> list[bytes]:
    return re.split(b"[-_ /]", name.encode().lower())
