"""Reading a model's reply into operations, in one pass over its lines."""

import re
from contextlib import suppress
from dataclasses import replace

from jumar._kernel.edits.file_kinds import language_of
from jumar._kernel.edits.forms import reasoning
from jumar._kernel.edits.forms.fences import Fences
from jumar._kernel.edits.forms.heredoc import Heredoc
from jumar._kernel.edits.forms.patch_envelope import PatchEnvelope
from jumar._kernel.edits.forms.paths import heading, mention
from jumar._kernel.edits.forms.reply import FENCE, MAX_BLOCKS, Form, Read, ReplyLines
from jumar._kernel.edits.forms.search_replace import SearchReplace
from jumar._kernel.edits.forms.tool_calls import JsonCall, XmlCall
from jumar._kernel.edits.forms.unified_diff import UnifiedDiff
from jumar._kernel.edits.operations import Fenced, Operation, Replacement, Unusable
from jumar._kernel.task import Files

__all__ = ["MAX_BLOCKS", "idea_of", "operations_in"]

_MAY_OPEN = re.compile(
    r"\s*+(?:[<>{\[]|---|\+\+\+|@@|\*\*\* |diff --git|cat\b)|.{0,220}\*\*\* Begin Patch"
)
_TAGS = re.compile(r"\s*+(?:(?:</?[\w:|]+>|<!\[CDATA\[|<start_line>\d+)\s*+)+")
_COMMAND = re.compile(r"(?:\$ )?(?:git apply|patch|apply_?patch|cd|Index:|diff -|={9})")
_MAX_DEPTH = 2


def operations_in(reply: str, files: Files) -> list[Operation]:
    """What the reply asks for, in order, without the drafts in its reasoning."""
    return _read(reply, files).operations


def idea_of(reply: str) -> str:
    """The prose between the reasoning and the first edit, on one line."""
    reader = _Reader(reply.replace("\r\n", "\n"), {})
    with suppress(Unusable):
        reader = _read(reply, {}, reader)
    prose = [line for line in reader.idea if line.strip() and not _TAGS.fullmatch(line)]
    while prose and (heading(prose[-1], ()) or _COMMAND.match(prose[-1])):
        prose.pop()
    return " ".join(" ".join(prose).split())


def _read(reply: str, files: Files, reader: "_Reader | None" = None) -> "_Reader":
    reader = reader or _Reader(reply.replace("\r\n", "\n"), files)
    try:
        return reader.read()
    except Unusable:
        if (answer := reader.endings.answer()) is None:
            raise
        again = _Reader(answer, files).read()
        unnamed = any(isinstance(op, Fenced) and not op.headed for op in again.operations)
        if unnamed and not reasoning.opens(reply) and {"prose"} == set(map(language_of, files)):
            raise  # the tag may have been the file's, and this block only the file's last part
        return again


class _Reader:
    def __init__(self, text: str, files: Files, path: str | None = None, depth: int = 0) -> None:
        self.operations: list[Operation] = []
        self.idea: list[str] = []
        self.endings = reasoning.Endings(text, files)
        self._reply = reply = ReplyLines(text, files, self._nested)
        self._diff, self._fences = UnifiedDiff(reply), Fences(reply)
        self._forms: list[Form] = [
            SearchReplace(reply),
            self._diff,
            PatchEnvelope(reply),
            XmlCall(reply),
            JsonCall(reply),
            Heredoc(reply),
        ]
        self._path, self._depth = path, depth
        self._lead, self._begun = "", False
        self._last: Form | None = None
        self._kept: int | None = 0 if reasoning.opens(text) else None
        """Within reasoning: how many operations came before it."""

    def read(self) -> "_Reader":
        reply, at = self._reply, 0
        while at < len(reply.lines):
            if form := self._form_at(at):
                at = self._edit(form, at)
            elif fence := FENCE.fullmatch(reply.lines[at]):
                at = self._fence(fence, at)
            else:
                at = self._prose(at)
        if self._kept is not None and len(self.operations) > self._kept:
            raise Unusable("The reasoning never ends; the reply may have been cut off.")
        if reply.fence and self._last is self._diff:
            raise Unusable("A fenced block is never closed; the reply may have been cut off.")
        if self._kept == 0:
            self.idea = []
        return self

    def _form_at(self, at: int) -> Form | None:
        if not _MAY_OPEN.match(self._reply.lines[at]):
            return None
        return next((form for form in self._forms if form.opens(at)), None)

    def _edit(self, form: Form, at: int) -> int:
        files = self._reply.files
        self._path = heading(self._lead, files) or mention(self._lead, files) or self._path
        if isinstance(form, SearchReplace):
            self._reply.count_block()
        self._begun, self._last = True, form
        found, after = form.read(at, self._path)
        if found and not isinstance(found[-1], Replacement):
            self._path = found[-1].path
        return self._add((found, max(after, at + 1)))

    def _add(self, read: Read) -> int:
        self.operations += read[0]
        self._lead = ""
        if len(self.operations) > 4 * MAX_BLOCKS:
            raise Unusable(f"The reply has too many blocks; the limit is {MAX_BLOCKS:,}.")
        return read[1]

    def _prose(self, at: int) -> int:
        lines = self._reply.lines
        line = lines[at]
        if self._kept is None and reasoning.opens(line):
            self._kept = len(self.operations)
        if self.endings.present and (start := self.endings.after(line)) is not None:
            del self.operations[self._kept or 0 :]
            if not self.operations:
                self.idea, self._begun, self._path = [], False, None
            lines[at], self._kept, self._lead, self._reply.fence = line[start:], None, "", ""
            return at
        if not self._begun:
            self.idea.append(line)
        if line.strip() and not _TAGS.fullmatch(line):
            self._lead = line
        return at + 1

    def _fence(self, fence: re.Match[str], at: int) -> int:
        reply, self._begun = self._reply, True
        if reply.fence and not fence[3]:
            reply.fence, self._lead = "", ""
            return at + 1
        last = at + 3 >= len(reply.lines) and not "".join(reply.lines[at + 1 :]).strip()
        if last and self.operations and not isinstance(self.operations[-1], Fenced):
            return at + 1  # a stray closing fence
        reply.fence = ""
        if self._unwrapped(fence, at):
            return at + 1
        self._dedent(fence, at)
        fence = FENCE.fullmatch(reply.lines[at]) or fence
        holds_edits = self._holds_edits(at, fence)
        named = heading(self._lead, reply.files) or ""
        if named.endswith((".diff", ".patch")) and named in reply.files:
            holds_edits = False
        elif fence[3].strip() in ("diff", "patch", "udiff") and not holds_edits:
            reply.fence = fence[2]
            return self._edit(self._diff, at + 1)
        if holds_edits:
            reply.fence = fence[2]
            inside = (heading(x, reply.files) for x in re.split(r"[\s:=\"']+", fence[3][:1000]))
            self._lead = next(filter(None, inside), self._lead)
            return at + 1
        reply.count_block()
        block, after = self._fences.read(at, self._lead)
        return self._add(([block], after))

    def _unwrapped(self, fence: re.Match[str], at: int) -> bool:
        """Drops a Markdown fence around the whole reply, if no file is prose."""
        reply = self._reply
        if at or fence[3].strip() != "markdown" or "prose" in map(language_of, reply.files):
            return False
        last = reply.text.rstrip().count("\n")
        if closed := reply.lines[last].strip() == fence[2]:
            reply.lines[last] = ""
        return closed

    def _dedent(self, fence: re.Match[str], at: int) -> None:
        """Moves an indented diff to the margin, since its first column has a meaning."""
        lines = self._reply.lines
        if fence[1] and fence[3].strip() in ("diff", "patch", "udiff"):
            for n in range(at, len(lines)):
                lines[n] = lines[n].removeprefix(fence[1])
                if n > at and lines[n].startswith(fence[2]):
                    break

    def _holds_edits(self, at: int, fence: re.Match[str]) -> bool:
        """Whether a fence is around edits, and not around a file, which may itself show edits."""
        reply, before = self._reply, []
        for n in range(at + 1, len(reply.lines)):
            line = reply.lines[n]
            if form := self._form_at(n):
                break
            if FENCE.fullmatch(line) and not (line[0] == " " and fence[3] == "diff"):
                return False
            if line.strip():
                before.append(line)
        else:
            return False
        if isinstance(form, Heredoc):
            named = heading(self._lead, reply.files) or next(iter(reply.files), "")
            return language_of(named) != "shell" and all(map(_COMMAND.match, before))
        if len(before) < 9 and all(
            heading(x, reply.files) or _TAGS.fullmatch(x) or _COMMAND.match(x) for x in before
        ):
            return True
        if line.strip() in reply.known or not isinstance(form, SearchReplace | UnifiedDiff):
            return False
        if sum(x.strip() in reply.known for x in before) > 2:
            return False
        quoted = reply.lines[n + 1 : n + 5]
        return any(
            x.strip() in reply.known or x[1:].strip() in reply.known for x in quoted[:1]
        ) or (isinstance(form, UnifiedDiff) and any(path in line for path in reply.files))

    def _nested(self, text: str, path: str | None) -> list[Operation]:
        if self._depth >= _MAX_DEPTH:
            return []
        found = _Reader(f"{text}\n", self._reply.files, path, self._depth + 1).read().operations
        return [replace(op, path=op.path or path) if isinstance(op, Fenced) else op for op in found]
