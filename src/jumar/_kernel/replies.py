"""Reading a model's reply: its SEARCH/REPLACE blocks, or its whole files."""

import re
from collections.abc import Collection
from dataclasses import dataclass

MAX_BLOCKS = 1000
_SEARCH = re.compile(r"\s*<{5,9} ?SEARCH\s*")
_DIVIDER = re.compile(r"\s*={7}\s*")
_REPLACE = re.compile(r"\s*>{5,9} ?REPLACE\s*")
_FENCE = re.compile(r"( {0,3})(`{3,}+|~{3,}+)\s*+([^`]*)")  # possessive, to stay linear
_THINKING = re.compile(r"\A\s*<(think|thinking)>.*?(?:</\1>|\Z)", re.DOTALL)
_LABEL = re.compile(r"^(?:file(?:name)?|path)\s*:[\s*`]*", re.IGNORECASE)
_FILE_NAME = re.compile(r"[\w./\\~-]*\w\.[A-Za-z]\w{0,9}")


class Unusable(Exception):
    """An edit cannot be applied. The message is for the model, and says what to do instead."""


@dataclass(frozen=True)
class Replacement:
    path: str | None
    search: list[str]
    replace: list[str]


@dataclass(frozen=True)
class Rewrite:
    path: str | None
    text: str


def idea_of(reply: str) -> str:
    """The prose before the first block, on one line."""
    prose = []
    for line in _lines(reply):
        if _SEARCH.fullmatch(line) or _FENCE.fullmatch(line):
            break
        prose.append(line)
    while prose and (not prose[-1].strip() or _FILE_NAME.fullmatch(_bare(prose[-1]))):
        prose.pop()
    return " ".join(" ".join(prose).split())


def replacements(reply: str, paths: Collection[str]) -> list[Replacement]:
    """The reply's SEARCH/REPLACE blocks. `paths` are the files that it may be naming."""
    lines, found, path, done = _lines(reply), [], None, 0
    for start, end in _block_spans(lines):
        path = _named(lines[done:start], paths) or path
        body, done = lines[start + 1 : end], end + 1
        dividers = [at for at, line in enumerate(body) if _DIVIDER.fullmatch(line)]
        if len(dividers) != 1:
            raise Unusable(
                f"A block has {len(dividers)} `=======` lines, and needs exactly one. "
                "If the file itself has such a line, send the whole file."
            )
        found.append(Replacement(path, body[: dividers[0]], body[dividers[0] + 1 :]))
    return found


def rewrites(reply: str, paths: Collection[str]) -> list[Rewrite]:
    """The reply's fenced blocks, outside its SEARCH/REPLACE blocks."""
    lines, found, at, done = _lines(reply), [], 0, 0
    spans = _block_spans(lines)
    for first, last in reversed(spans):
        lines[first : last + 1] = ["\0"]
    while at < len(lines):
        if opening := _FENCE.fullmatch(lines[at]):
            end = _fence_end(lines, at, opening[2])
            if end is None and spans:
                break
            if end is None:
                raise Unusable("A fenced block is never closed; the reply may have been cut off.")
            body = [line.removeprefix(opening[1]) for line in lines[at + 1 : end]]
            if "\0" not in body:
                in_fence = [word for word in re.split(r"[\s:=\"']+", opening[3]) if word in paths]
                path = in_fence[0] if in_fence else _named(lines[done:at], paths)
                found.append(Rewrite(path, "".join(f"{line}\n" for line in body)))
                _check_count(len(found))
            at, done = end, end + 1
        at += 1
    return found


def _lines(reply: str) -> list[str]:
    return _THINKING.sub("", reply.replace("\r\n", "\n")).split("\n")


def _block_spans(lines: list[str]) -> list[tuple[int, int]]:
    spans, start = [], None
    for at, line in enumerate(lines):
        opens, closes = _SEARCH.fullmatch(line), _REPLACE.fullmatch(line)
        if closes and start is None:
            raise Unusable("A `>>>>>>> REPLACE` line has no `<<<<<<< SEARCH` line before it.")
        if opens and start is not None:
            break
        if opens:
            start = at
        elif closes and start is not None:
            spans.append((start, at))
            _check_count(len(spans))
            start = None
    if start is not None:
        raise Unusable("A block has no `>>>>>>> REPLACE` line; the reply may have been cut off.")
    return spans


def _check_count(blocks: int) -> None:
    """Each block costs a pass over the files, and a model that is stuck repeats one endlessly."""
    if blocks > MAX_BLOCKS:
        raise Unusable(f"The reply has too many blocks; the limit is {MAX_BLOCKS:,}.")


def _fence_end(lines: list[str], start: int, mark: str) -> int | None:
    depth = 0
    for at in range(start + 1, len(lines)):
        fence = _FENCE.fullmatch(lines[at])
        if fence and fence[2].startswith(mark):
            depth += 1 if fence[3] else -1  # a fence with a language opens a nested block
            if depth < 0:
                return at
    return None


def _named(before: list[str], paths: Collection[str]) -> str | None:
    """The file that the last line before a block names, editable or not."""
    line = next((x for x in reversed(before) if x.strip() and not _FENCE.fullmatch(x)), "")
    if line.strip() in paths:
        return line.strip()
    name = _bare(line).replace("\\", "/").removeprefix("./")
    if name in paths:
        return name
    if _FILE_NAME.fullmatch(name):
        endings = [path for path in paths if path.endswith(f"/{name}")]
        return endings[0] if len(endings) == 1 else name
    mentioned = [p for p in paths if re.search(rf"(?<![\w./-]){re.escape(p)}(?![\w/-])", line)]
    return mentioned[0] if len(mentioned) == 1 else None


def _bare(line: str) -> str:
    return _LABEL.sub("", line.strip().lstrip("#*`>- \"'")).rstrip("*`: \"'")
