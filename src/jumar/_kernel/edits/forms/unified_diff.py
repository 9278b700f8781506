"""Unified diffs, with or without git's headers. Models get the counts wrong, so none is needed."""

import codecs
import re

from jumar._kernel.edits.forms.paths import resolve
from jumar._kernel.edits.forms.reply import FENCE, Read, ReplyLines
from jumar._kernel.edits.operations import (
    Copy,
    Delete,
    FinalNewline,
    Hunk,
    Mode,
    Operation,
    Patch,
    Unusable,
    Write,
    text_of,
)

_NOWHERE = "/dev/null"
_GIT = "diff --git "
_FIELD = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|index"
    r"|(?:dis)?similarity index|Binary files|GIT binary) (.*)"
)
_RANGE = re.compile(r"@@ ?-(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? ?@@")
_SIGNS = (" ", "+", "-")


class UnifiedDiff:
    def __init__(self, reply: ReplyLines) -> None:
        self._reply = reply

    def opens(self, at: int) -> bool:
        line, after = self._reply.lines[at], self._reply.line(at + 1)
        if line.startswith("@@"):
            return line[2:3] in " -" and (after.startswith(_SIGNS) or "@@" in line[2:])
        return line.startswith(_GIT) or self._names_at(at)

    def read(self, at: int, path: str | None) -> Read:
        fields, at = self._header(at)
        old, new = self._paths(fields) if fields else (path, path)
        hunks: list[Hunk] = []
        newline: list[Operation] = []
        while (start := self._next_hunk(at, first=not hunks)) is not None:
            self._reply.count_block()
            hunk, ended, at = self._hunk(start)
            hunks.append(hunk)
            if ended is not None:
                newline = [FinalNewline(new, ended)]
        mode = fields.get("new mode") or fields.get("new file mode")
        if {"Binary files", "GIT binary"} & fields.keys() or (mode and mode[:3] != "100"):
            raise Unusable("A diff may only make and change text files: no binaries or links.")
        modes = [Mode(new, mode[3:4] in ("5", "7"))] if mode and new else []
        if old and new == _NOWHERE:
            return [Delete(old)], at
        if new and old == _NOWHERE:
            if not all(text.strip() == "" for hunk in hunks for text in hunk.without("+")):
                raise Unusable(f"Every line of the new file {new} must start with `+`.")
            text = text_of([line for hunk in hunks for line in hunk.without("-")])
            return [Write(new, text), *newline, *modes], at
        moves: list[Operation] = []
        if old and new and old != new:
            moves = [Copy(new, old), *([] if "copy to" in fields else [Delete(old)])]
        if not (hunks or moves or modes):
            raise Unusable("A diff has a header and no hunk; the reply may have been cut off.")
        return [*moves, *([Patch(new, hunks)] if hunks else []), *newline, *modes], at

    def _names_at(self, at: int) -> bool:
        line = self._reply.line
        return line(at).startswith("--- ") and line(at + 1).startswith("+++ ")

    def _header(self, at: int) -> tuple[dict[str, str], int]:
        line, fields = self._reply.line, {}
        if line(at).startswith(_GIT):
            names = line(at).removeprefix(_GIT).strip()
            middle = len(names) // 2
            halves = [names[:middle], names[middle + 1 :]]
            pair = halves if names[middle : middle + 1] == " " else names.split(" ", 1)
            fields, at = {"---": pair[0], "+++": pair[-1]}, at + 1
            while field := _FIELD.fullmatch(line(at)):
                fields[field[1]], at = field[2].strip(), at + 1
        if self._names_at(at):
            fields |= {"---": line(at)[4:], "+++": line(at + 1)[4:]}
            at += 2
        return fields, at

    def _paths(self, fields: dict[str, str]) -> tuple[str, str]:
        files = self._reply.files
        for verb in ("rename", "copy"):
            if f"{verb} from" in fields and f"{verb} to" in fields:
                return resolve(_name(fields[f"{verb} from"]), files), _name(fields[f"{verb} to"])
        old, new = _name(fields["---"]), _name(fields["+++"])
        if old != new or old not in files:
            old, new = old.removeprefix("a/"), new.removeprefix("b/")
        if old == _NOWHERE or "new file mode" in fields:
            return _NOWHERE, new.removeprefix("./")
        if new == _NOWHERE or "deleted file mode" in fields:
            return resolve(old, files), _NOWHERE
        old, new = resolve(old, files), resolve(new, files)
        if old in files and new not in files and not new.startswith(old):
            if new.endswith(f"/{old}") or new.rpartition(".")[0].endswith(("_new", ".new")):
                return old, old
            return old, new
        # `diff -u m.py.orig m.py` and `diff -u old/m.py new/m.py` rename nothing.
        names = (new, old, new.partition("/")[2])
        return (name := next((name for name in names if name in files), new)), name

    def _next_hunk(self, at: int, *, first: bool) -> int | None:
        lines = self._reply.lines
        while at < len(lines) and not lines[at].strip():
            at += 1
        line = self._reply.line(at)
        headless = first and not self._names_at(at) and self._is_change(line)
        fenced = first and self._reply.fence and line and not FENCE.fullmatch(line)
        more = line.startswith("@@") or headless or (fenced and not self.opens(at))
        return at if more or (first and line.startswith(" ")) else None

    def _hunk(self, at: int) -> tuple[Hunk, bool | None, int]:
        """The hunk, whether it says that the file ends in a newline, and the line after it."""
        lines, hunk, ended = self._reply.lines, Hunk(), None
        counts = _RANGE.match(lines[at])
        old, new = (int(counts[2] or 1), int(counts[3] or 1)) if counts else (0, 0)
        if counts:
            hunk.line = int(counts[1]) - (old > 0)
        if lines[at].startswith("@@"):
            anchor = lines[at][2:].rpartition("@@")[2].strip()
            hunk.anchors = [anchor] if anchor.strip(". ") and not counts else []
            at += 1
        blanks = 0
        while at < len(lines) and not self._ends_hunk(at, old - blanks, new - blanks):
            line, at = lines[at], at + 1
            if not line:
                blanks += 1
            elif line.startswith("\\ "):
                on_old_side = bool(hunk.lines) and hunk.lines[-1][0] == "-"
                ended, hunk.at_end = on_old_side and ended is None, True
            else:
                sign, text = (line[0], line[1:]) if line.startswith(_SIGNS) else (" ", line)
                hunk.lines += [*[(" ", "")] * blanks, (sign, text)]
                old, new, blanks = old - blanks - (sign != "+"), new - blanks - (sign != "-"), 0
        if at == len(lines) and lines[-1].startswith(("+", "-")) and new > 0:
            raise Unusable(
                "The last hunk is shorter than it says; the reply may have been cut off."
            )
        if 0 < old == new <= blanks:
            hunk.lines += [(" ", "")] * old
        return hunk, ended, at - blanks

    def _ends_hunk(self, at: int, old: int, new: int) -> bool:
        """`old` and `new` are the lines that the header still promises."""
        reply = self._reply
        line, after = reply.lines[at], reply.line(at + 1)
        if line.startswith(("@@", _GIT)):
            return True
        if self._names_at(at):  # or a removed `-- x`, and then an added `++ y`
            return line[1:].strip() not in reply.known
        if not line or line.startswith((" ", "\\ ")):
            return False
        if line.startswith("+"):
            if not reply.fence and not reply.line(at - 1) and old == new == -1:
                raise Unusable("It is unclear where the diff ends. Put it in a fenced block.")
            return False
        if line.startswith("-"):  # or a list, a rule or a signature after the diff
            apart = not reply.fence and not reply.line(at - 1) and line != "-"
            prose = apart or (line == "-- " and old == new == 0)
            return prose and line[1:].strip() not in reply.known and not after.startswith("+")
        if FENCE.fullmatch(line):
            return not (line in reply.known and self._is_change(after))
        if line.startswith(("diff ", "Index: ")) or line.strip() in ("EOF", "PATCH"):
            return line.strip() not in reply.known
        # Context whose leading space was dropped. If it is not in the file, the hunk is refused.
        return not (reply.fence or line.strip() in reply.known or self._goes_on(at))

    def _goes_on(self, at: int) -> bool:
        for line in self._reply.lines[at + 1 : at + 8]:
            if line.startswith(("@@", "--- ", "```", "*** ", "<", _GIT)):
                return False
            if self._is_change(line):
                return True
        return False

    def _is_change(self, line: str) -> bool:
        return line[:1] == "+" or (line[:1] == "-" and line[1:].strip() in self._reply.known)


def _name(field: str) -> str:
    name = field.split("\t")[0].strip()
    if len(name) > 1 and name[0] == name[-1] == '"':  # git quotes as C does, byte by byte
        try:
            return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode()
        except UnicodeError:
            return name
    return re.sub(r" (?:\d{4}-\d\d-\d\d \d\d:.{0,40}|\(\w+\))$", "", name).rstrip()
