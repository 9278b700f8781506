"""OpenAI's `*** Begin Patch` envelope."""

import re

from jumar._kernel.edits.forms.paths import resolve
from jumar._kernel.edits.forms.reply import Read, ReplyLines
from jumar._kernel.edits.operations import (
    Copy,
    Delete,
    Hunk,
    Operation,
    Patch,
    Unusable,
    Write,
    text_of,
)

_BEGIN = re.compile(r"(?:.{0,200}apply_?patch.{0,20}|\s*+)\*\*\* Begin Patch[\s*]*")
_END = "*** End Patch"
_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: *(\S.*)")
_MOVE = "*** Move to:"
_NUMBERS = re.compile(r"-(\d{1,9})(,\d+)? \+[\d,]+ @@.*")


class PatchEnvelope:
    def __init__(self, reply: ReplyLines) -> None:
        self._reply = reply

    def opens(self, at: int) -> bool:
        line = self._reply.lines[at]
        return "*** " in line and bool(_BEGIN.fullmatch(line) or _FILE.fullmatch(line))

    def read(self, at: int, path: str | None) -> Read:
        lines = self._reply.lines
        indent = " " * (len(lines[at]) - len(lines[at].lstrip(" ")))
        sections: list[tuple[str, str, list[str]]] = []
        for end in range(at + (not _FILE.fullmatch(lines[at])), len(lines)):
            line = lines[end].removeprefix(indent)
            if line.startswith(_END):
                return [op for section in sections for op in self._section(*section)], end + 1
            if header := _FILE.fullmatch(line):
                self._reply.count_block()
                sections.append((header[1], header[2].strip(), []))
            elif _BEGIN.fullmatch(line) and not line.startswith((" ", "+", "-")):
                break
            elif sections:
                sections[-1][2].append(line)
            elif line.strip():
                raise Unusable("After `*** Begin Patch`, name a file: `*** Update File: path`.")
        raise Unusable(f"A patch has no `{_END}` line; the reply may have been cut off.")

    def _section(self, verb: str, name: str, body: list[str]) -> list[Operation]:
        while body and not body[-1]:
            body.pop()
        if verb == "Add":
            body = [x for x in body if not x.startswith(("@@", "*** End of File"))]
            if not all(line.startswith("+") for line in body if line):
                raise Unusable(f"Every line of the new file {name} must start with `+`.")
            path = resolve(name, self._reply.files) if name[0] == "/" else name.removeprefix("./")
            return [Write(path, text_of([line[1:] for line in body]))]
        path = resolve(name, self._reply.files)
        if verb == "Delete":
            return [Delete(path)]
        if not (body and body[0].startswith(_MOVE)):
            return [Patch(path, self._hunks(body))]
        to = body[0].removeprefix(_MOVE).strip().removeprefix("./")
        moves: list[Operation] = [Copy(to, path), Delete(path)] if to != path else []
        return [*moves, *([Patch(to, self._hunks(body[1:]))] if body[1:] else [])]

    def _hunks(self, body: list[str]) -> list[Hunk]:
        hunks = [Hunk()]
        blanks = 0
        for line in body:
            if not line:
                blanks += 1
                continue
            if line.startswith("@@"):
                self._reply.count_block()
                if hunks[-1].lines:
                    hunks.append(Hunk())
                anchor = line[2:].strip()
                if numbers := _NUMBERS.fullmatch(anchor):
                    hunks[-1].line = int(numbers[1]) - (numbers[2] != ",0")
                elif anchor.strip("@. "):
                    hunks[-1].anchors.append(anchor.removesuffix("@@").strip())
            elif line.rstrip() == "*** End of File":
                hunks[-1].at_end = True
            elif not line.startswith("\\ "):
                signed = (line[0], line[1:]) if line[0] in " +-" else (" ", line)
                hunks[-1].lines += [*[(" ", "")] * blanks, signed]
            blanks = 0
        hunks = [hunk for hunk in hunks if hunk.lines]
        for hunk in hunks:  # in this form, lines that are given no place go at the end
            hunk.at_end |= not (hunk.without("+") or hunk.anchors or hunk.line is not None)
        return hunks
