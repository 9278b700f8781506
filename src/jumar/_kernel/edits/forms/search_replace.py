"""SEARCH/REPLACE blocks, with aider's, Cline's or Roo's markers."""

import re

from jumar._kernel.edits.forms.reply import Read, ReplyLines
from jumar._kernel.edits.operations import Replacement, Unusable

_SEARCH = re.compile(r"\s*+(?:<\w+>)?(?:<{3,}+|-{3,}+) ?SEARCH>?\s*")
_REPLACE = re.compile(r"\s*+(?:>{3,}+|\+{3,}+) ?REPLACE>?\s*+(?:</\w+>)*")
_DIVIDERS = re.compile(r"\s*+={7}\s*"), re.compile(r"\s*+={3,}+\s*")
_LINE_NUMBER = re.compile(r"\s*+:(start|end)_line:\s*+\[?(\d{1,9})\]?\s*")
_ESCAPE = re.compile(r"^\\(?=<{7}|={7}|>{7}|-{7})")


class SearchReplace:
    def __init__(self, reply: ReplyLines) -> None:
        self._reply = reply

    def opens(self, at: int) -> bool:
        line = self._reply.lines[at]
        return bool(_SEARCH.fullmatch(line) or _REPLACE.fullmatch(line))

    def read(self, at: int, path: str | None) -> Read:
        lines = self._reply.lines
        if _REPLACE.fullmatch(lines[at]):
            raise Unusable("A `>>>>>>> REPLACE` line has no `<<<<<<< SEARCH` line before it.")
        end = next((n for n in range(at + 1, len(lines)) if self.opens(n)), at)
        if not _REPLACE.fullmatch(lines[end]):
            raise Unusable(
                "A block has no `>>>>>>> REPLACE` line; the reply may have been cut off."
            )
        first, line = at + 1, None
        while number := _LINE_NUMBER.fullmatch(lines[first]):
            first, line = first + 1, int(number[2]) - 1 if number[1] == "start" else line
        if lines[first].strip() == "-------" and (
            first > at + 1 or "-------" not in self._reply.known
        ):
            first += 1
        body = lines[first:end]
        divider = _divider(body)
        body = [self._unescaped(text) for text in body]
        return [Replacement(path, body[:divider], body[divider + 1 :], line)], end + 1

    def _unescaped(self, line: str) -> str:
        if line.startswith("\\") and line.strip() not in self._reply.known:
            return _ESCAPE.sub("", line)
        return line


def _divider(body: list[str]) -> int:
    for pattern in _DIVIDERS:
        if found := [at for at, line in enumerate(body) if pattern.fullmatch(line)]:
            break
    if len(found) != 1:
        raise Unusable(
            f"A block has {len(found)} `=======` lines, and needs exactly one. "
            "If the file itself has such a line, send the whole file."
        )
    return found[0]
