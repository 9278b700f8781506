"""Fenced blocks: where one ends, though its file may hold fences, and which file it is."""

import re

from jumar._kernel.edits.file_kinds import language_of
from jumar._kernel.edits.forms import reasoning
from jumar._kernel.edits.forms.paths import heading, mention
from jumar._kernel.edits.forms.reply import FENCE, ReplyLines
from jumar._kernel.edits.operations import Fenced, Unusable, text_of

_MAX_FENCES = 10_000
_QUOTES = re.compile(r"""\\.|\"\"\"|'''|["'#]""")
_COMMENT = re.compile(r"(?:#|//|--|<!--|/\*) *(.{1,300}?) *(?:-->|\*/)?")
_LONGER = "If the file holds ``` lines of its own, put it in a fence of four backticks."


class Fences:
    def __init__(self, reply: ReplyLines) -> None:
        self._reply, self._follow_strings, self._passed = reply, True, 0

    def read(self, at: int, lead: str) -> tuple[Fenced, int]:
        lines, files = self._reply.lines, self._reply.files
        opening = FENCE.fullmatch(lines[at])
        assert opening
        words = re.split(r"[\s:=\"']+", opening[3][:1000].strip())
        named = (heading(word, files) for word in words)
        path, first = next(filter(None, named), None) or heading(lead, files), at + 1
        if inside := self._path_inside(self._reply.line(first), path):
            path, first = inside, first + 1
        headed, path = path is not None, path or mention(lead, files)
        target = path or (next(iter(files)) if len(files) == 1 else "")
        end = self._end(at, opening, target, language_of(words[0]))
        text = text_of([line.removeprefix(opening[1]) for line in lines[first:end]])
        return Fenced(path, text, words[0], lead, headed), end + 1

    def _path_inside(self, line: str, path: str | None) -> str | None:
        """The path that a block's first line gives, bare or in a comment."""
        files, comment = self._reply.files, _COMMENT.fullmatch(line)
        name = heading(comment[1] if comment else line, files)
        if not name or line.strip() in self._reply.known:
            return None
        if path:
            return name if name == path and not comment else None
        return name if name in files or (language_of(name) and len(files) > 1) else None

    def _end(self, at: int, opening: re.Match[str], path: str, language: str | None) -> int:
        kind = language_of(path)
        if kind in ("python", "toml") and language in (kind, None) and self._follow_strings:
            if (end := self._end_outside_strings(at, opening)) is not None:
                return end
            self._follow_strings = False  # or each block would cost a pass over the reply
        end = self._closing(at, opening)
        old = self._reply.files.get(path, "")
        may_hold = opening[2] in old or (kind == "prose" and len(opening[2]) == 3)
        if language not in (None, kind, "prose"):
            return end
        known = set(map(str.strip, old.split("\n"))) if opening[2] in old else set()
        since = at
        while may_hold or self._reply.line(end - 1).endswith(":"):
            known -= {"", opening[2], *(line.strip() for line in self._reply.lines[since:end])}
            inner = self._inner_end(end, opening, known)
            if inner is None:
                break
            since, end = end, self._closing(inner, opening)
        return end

    def _end_outside_strings(self, at: int, opening: re.Match[str]) -> int | None:
        lines, quote = self._reply.lines, ""
        for n in range(at + 1, len(lines)):
            line = lines[n]
            if not quote and (fence := _fence(line, opening, slack=3)):
                return None if fence[3] else n
            if '"""' in line or "'''" in line:
                for token in _QUOTES.findall(line):
                    if not quote and token == "#":
                        break
                    if not quote and token[0] != "\\":
                        quote = token
                    elif quote and token.startswith(quote):
                        quote = ""
                quote = quote if len(quote) == 3 else ""
        return None

    def _closing(self, at: int, opening: re.Match[str]) -> int:
        lines = self._reply.lines
        for slack in (0, 3):  # a fence that is indented further is most likely the file's own
            depth = 0
            for n in range(at + 1, len(lines)):
                if fence := _fence(lines[n], opening, slack):
                    self._passed += 1
                    if self._passed > _MAX_FENCES:
                        raise Unusable(
                            f"The reply has too many fences; the limit is {_MAX_FENCES:,}."
                        )
                    depth += 1 if fence[3] else -1  # a fence with a language opens a nested block
                    if depth < 0 and not (slack and self._next(n, opening, slack)):
                        return n
        raise Unusable(
            f"A fenced block is never closed; the reply may have been cut off. {_LONGER}"
        )

    def _next(self, at: int, opening: re.Match[str], slack: int = 0) -> int | None:
        lines = self._reply.lines
        return next(
            (n for n in range(at + 1, len(lines)) if _fence(lines[n], opening, slack)), None
        )

    def _inner_end(self, at: int, opening: re.Match[str], known: set[str]) -> int | None:
        """If the bare fence at `at` opens a block within the file, the line that closes that.

        `known` has the parent's lines that have not yet come.
        """
        reply, unclear = self._reply, Unusable(f"It is unclear where the file ends. {_LONGER}")
        second = self._next(at, opening)
        between = [line.strip() for line in reply.lines[at + 1 : second] if line.strip()]
        continues = not known.isdisjoint(between)
        before, gap = reply.line(at - 1).rstrip(), not reply.line(at + 1).strip()
        announced = before.endswith(":") and not gap
        if second is None or reply.lines[second].strip(" `~"):
            headed = between and heading(between[-1], reply.files)
            if continues or announced or (known and second and not (gap or headed)):
                raise unclear
            return None
        third = self._next(second, opening)
        if third is None:
            raise unclear
        after = [line.strip() for line in reply.lines[second + 1 : third] if line.strip()]
        if not announced and any(map(reasoning.ends, between)):
            raise unclear
        if (continues and not gap) or (between and not after):
            return second
        if heading(between[-1] if between else "".join(after[:1]), reply.files):
            if announced or continues:
                raise unclear
            return None
        if not between:
            raise unclear
        resumes = not known.isdisjoint(after) or not reply.line(second + 1).strip()
        if not gap and (announced or resumes or (not before and not between[-1].endswith(":"))):
            return second
        if gap and not (known or resumes):
            return None
        raise unclear


def _fence(line: str, opening: re.Match[str], slack: int) -> re.Match[str] | None:
    fence = FENCE.fullmatch(line) if opening[2] in line else None
    fits = fence and fence[2].startswith(opening[2]) and len(fence[1]) <= len(opening[1]) + slack
    return fence if fits else None
