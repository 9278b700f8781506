"""Which of a reply's fenced blocks are whole files, and which only illustrate."""

import re
from collections.abc import Iterable

from jumar._kernel.edits.file_kinds import language_of
from jumar._kernel.edits.fragments import is_command, share_kept
from jumar._kernel.edits.matching import squeeze
from jumar._kernel.edits.operations import Fenced, Unusable
from jumar._kernel.task import Files

_INTRODUCES_PART = re.compile(
    r"\b(?:for example|e\.g\.|usage|(?:sample|example|expected) (?:output|reply|answer|run)"
    r"|(?:will|would|should) (?:now )?(?:print|output|look|reply|answer)|run (?:it|this|with)"
    r"|(?:add|append|insert|prepend) (?:this|these|the following)"
    r"|(?:replace|change|update) (?:the|this|that) .{0,40}(?:line|section|paragraph|function|rule)"
    r")\b[^.]{0,80}:\W*$",
    re.IGNORECASE,
)
_ADDS = re.compile(r"(?:(?:then|also|and|first),? )?(?:add|append|insert)\b[^.]*:", re.IGNORECASE)


def whole_files(blocks: list[Fenced], parent: Files) -> dict[str, str]:
    """The text that the blocks give for each file. Blocks with no path count only if all are."""
    by_path: dict[str, list[Fenced]] = {}
    for block in blocks:
        if block.path and not _illustrates(block, block.path, parent):
            by_path.setdefault(block.path, []).append(block)
    if not by_path and len(parent) == 1:
        (path,) = parent
        if unnamed := [x for x in blocks if not x.path and not _illustrates(x, path, parent)]:
            by_path[path] = unnamed
    return {path: _choose(path, found, parent.get(path, "")) for path, found in by_path.items()}


def refuse_unplaced(blocks: list[Fenced], texts: Iterable[str | None]) -> None:
    """Beside proper edits, a block that is said to be added must be in one of them."""
    added = [x for x in blocks if not x.path and _ADDS.fullmatch(x.lead[:300].strip())]
    result = squeeze("".join(filter(None, texts))) if added else ""
    if any(squeeze(block.text) not in result for block in added):
        raise Unusable("A fenced block is to be added, but no edit adds it. Give it a SEARCH part.")


def _illustrates(block: Fenced, path: str, parent: Files) -> bool:
    old, said, real = parent.get(path, ""), language_of(block.language), language_of(path)
    if block.headed or share_kept(old, block.text) >= 0.5:
        return False
    other_language = (
        said not in (None, real) and real != "rows" and (real is not None or said == "shell")
    )
    command = real != "shell" and block.text.count("\n") < 9 and is_command(old, block.text)
    return other_language or command or bool(_INTRODUCES_PART.search(block.lead[-300:]))


def _choose(path: str, blocks: list[Fenced], old: str) -> str:
    blocks = [block for block in blocks if block.headed] or blocks
    texts = dict.fromkeys(block.text for block in blocks)
    *snippets, text = sorted([x for x in texts if x.strip() != old.strip()] or texts, key=len)
    in_parts = blocks[0].headed and any(squeeze(x) not in squeeze(text) for x in snippets[-9:])
    if snippets and (in_parts or 2 * len(snippets[-1]) > len(text)):
        raise Unusable(f"Several fenced blocks could be {path}. Send exactly one.")
    return text
