"""A file written by `cat > path <<'EOF'`."""

import re

from jumar._kernel.edits.forms.paths import resolve
from jumar._kernel.edits.forms.reply import Read, ReplyLines
from jumar._kernel.edits.operations import Unusable, Write, text_of

_TARGET = r"> *(?P<quote>['\"]?)(?P<path>[\w./-]+)(?P=quote)"
_MARK = r"<< *(?P<literal>['\"]?)(?P<mark>\w+)(?P=literal)"
_COMMANDS = re.compile(rf"cat *{_TARGET} *{_MARK} *"), re.compile(rf"cat *{_MARK} *{_TARGET} *")


class Heredoc:
    def __init__(self, reply: ReplyLines) -> None:
        self._reply = reply

    def opens(self, at: int) -> bool:
        return self._command(at) is not None

    def read(self, at: int, path: str | None) -> Read:
        lines, command = self._reply.lines, self._command(at)
        assert command
        try:
            end = lines.index(command["mark"], at + 1)
        except ValueError:
            raise Unusable("A heredoc is never closed; the reply may have been cut off.") from None
        text = text_of(lines[at + 1 : end])
        if not command["literal"] and re.search(r"[$`\\]", text):
            raise Unusable("No shell runs your reply. Give the path, then the file in a fence.")
        return [Write(resolve(command["path"], self._reply.files), text)], end + 1

    def _command(self, at: int) -> re.Match[str] | None:
        line = self._reply.lines[at]
        return _COMMANDS[0].fullmatch(line) or _COMMANDS[1].fullmatch(line)
