"""Applying an edit to a parent's files. All of it applies, or none of it does."""

import difflib
import re
from collections.abc import Callable

from jumar._kernel.regions import MARKER, keep_protected
from jumar._kernel.replies import Replacement, Rewrite, Unusable, replacements, rewrites
from jumar._kernel.task import Files, Task

__all__ = ["MAX_FILE_BYTES", "Unusable", "apply_edit"]

MAX_FILE_BYTES = 1_000_000
MAX_EDIT_BYTES = 4_000_000
MAX_FILES = 1000
MAX_NAME_BYTES, MAX_PATH_BYTES = 240, 700
"""For new files. Under what file systems allow, with room for the workspace and for drafts."""
_NEARLY_EMPTY = 40


def apply_edit(task: Task, parent: Files, edit: str | Files) -> dict[str, str]:
    """The child's files, from a model's reply or from new text by path."""
    size = len(edit) if isinstance(edit, str) else sum(map(len, edit.values()))
    if size > MAX_EDIT_BYTES:
        raise Unusable(f"The edit has {size:,} characters; the limit is {MAX_EDIT_BYTES:,}.")
    changed = _from_reply(task, parent, edit) if isinstance(edit, str) else edit
    if (count := len({*parent, *changed})) > MAX_FILES:
        raise Unusable(f"That would make {count:,} files; the limit is {MAX_FILES:,}.")
    files = dict(parent)
    for path, text in changed.items():
        _check_path(task, path)
        if len(text.encode()) > MAX_FILE_BYTES:
            raise Unusable(f"{path} would pass the limit of {MAX_FILE_BYTES:,} bytes.")
        files[path] = keep_protected(path, task.original.get(path, ""), text)
    return files


def _from_reply(task: Task, parent: Files, reply: str) -> dict[str, str]:
    blocks, fenced = replacements(reply, parent), rewrites(reply, parent)
    if blocks:  # beside blocks, a fence is an illustration, unless it is some other whole file
        patched = {block.path or _only_home(block, parent) for block in blocks}
        fenced = [whole for whole in fenced if whole.path and whole.path not in patched]
    elif not fenced:
        raise Unusable("The reply has no SEARCH/REPLACE block and no whole file in a fenced block.")
    changed = _whole_files(task, parent, fenced) if fenced else {}
    for block in blocks:
        path = block.path or _only_home(block, parent)
        _check_path(task, path)
        changed[path] = _replace(path, changed.get(path, parent.get(path, "")), block)
    for path, text in changed.items():
        if parent.get(path) and not parent[path].endswith("\n"):
            changed[path] = text.removesuffix("\n")
    return changed


def _check_path(task: Task, path: str) -> None:
    name = max(len(part.encode()) for part in path.split("/"))
    if path not in task.original and (name > MAX_NAME_BYTES or len(path.encode()) > MAX_PATH_BYTES):
        raise Unusable(
            f"The path {path[:60]}... is too long. The limit is {MAX_PATH_BYTES} bytes, "
            f"and {MAX_NAME_BYTES} for each name in it."
        )
    if not task.may_write(path):
        raise Unusable(f"{path} may not be changed. Only these may: {', '.join(task.original)}.")


def _whole_files(task: Task, parent: Files, fenced: list[Rewrite]) -> dict[str, str]:
    if not any(whole.path for whole in fenced):
        if len(parent) > 1:
            raise Unusable("Put the file's path on the line before its fenced block.")
        fenced = [Rewrite(next(iter(parent)), whole.text) for whole in fenced]
    files = {}
    for path in dict.fromkeys(whole.path for whole in fenced if whole.path):
        *snippets, text = sorted((whole.text for whole in fenced if whole.path == path), key=len)
        if snippets and 2 * len(snippets[-1]) > len(text):
            raise Unusable(f"Several fenced blocks could be {path}. Send exactly one.")
        if len(text.strip()) < min(_NEARLY_EMPTY, len(task.original.get(path, "").strip()) / 4):
            raise Unusable(f"The block is nearly empty. A fenced block must hold all of {path}.")
        files[path] = text
    return files


def _only_home(block: Replacement, files: Files) -> str:
    wanted = _squeeze("".join(block.search))
    homes = [p for p in files if len(files) == 1 or (wanted and wanted in _squeeze(files[p]))]
    if len(homes) != 1:
        raise Unusable("Put the file's path on the line before each `<<<<<<< SEARCH`.")
    return homes[0]


def _replace(path: str, text: str, block: Replacement) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    search, replace = block.search, block.replace
    if not "".join(search).strip():
        ends = [at for at, line in enumerate(lines) if (m := MARKER.match(line)) and m[1] == "END"]
        at = ends[-1] if ends else len(lines)
        return _joined([*lines[:at], *replace, *lines[at:]])
    if span := _only(path, _spans(lines, search, lambda line: line)):
        return _joined([*lines[: span[0]], *replace, *lines[span[1] :]])
    if span := _only(path, _spans(lines, [x for x in search if x.strip()], _squeeze, blanks=False)):
        replace = _reindent(replace, search, lines[span[0] : span[1]])
        return _joined([*lines[: span[0]], *replace, *lines[span[1] :]])
    # Part of a line; but `x = 1` is not found in `x = 10`, `x = 1.5` or `max = 1`.
    part = re.escape("\n".join(search))
    found = re.finditer(rf"(?:(?<![\w.])|(?!\w)){part}(?:(?!\w|\.\d)|(?<!\w))", text)
    if span := _only(path, [match.span() for match in found]):
        return text[: span[0]] + "\n".join(replace) + text[span[1] :]
    raise Unusable(f"The SEARCH text is not in {path}. {_nearest(lines, search)}")


def _spans(
    lines: list[str], wanted: list[str], key: Callable[[str], str], *, blanks: bool = True
) -> list[tuple[int, int]]:
    numbers = [at for at, line in enumerate(lines) if blanks or line.strip()]
    have, want = [key(lines[at]) for at in numbers], [key(line) for line in wanted]
    return [
        (numbers[at], numbers[at + len(want) - 1] + 1)
        for at in range(len(have) - len(want) + 1)
        if have[at] == want[0] and have[at : at + len(want)] == want
    ]


def _only(path: str, spans: list[tuple[int, int]]) -> tuple[int, int] | None:
    if len(spans) > 1:
        raise Unusable(
            f"The SEARCH text occurs {len(spans)} times in {path}. Add lines until it is unique."
        )
    return spans[0] if spans else None


def _reindent(replace: list[str], search: list[str], found: list[str]) -> list[str]:
    """Indent the replacement as the file is indented, where the reply's indentation was off."""
    pairs = zip((x for x in search if x.strip()), (x for x in found if x.strip()), strict=True)
    indents = {_indent(sent): _indent(real) for sent, real in pairs}
    fixed = []
    for line in replace:
        known = max((i for i in indents if _indent(line).startswith(i)), key=len, default=None)
        fixed.append(line if known is None or not line else indents[known] + line[len(known) :])
    return fixed


def _nearest(lines: list[str], search: list[str]) -> str:
    first = next(line for line in search if line.strip())[:200]
    close = difflib.get_close_matches(first, [line[:200] for line in lines[:5000]], 1, 0.4)
    if not close:
        return "Copy it from the file exactly."
    at = [line[:200] for line in lines].index(close[0])
    shown = "\n".join(line[:200] for line in lines[at : at + min(len(search), 12) + 1])
    return f"The nearest lines are:\n{shown}"


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _squeeze(text: str) -> str:
    return "".join(text.split())


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
