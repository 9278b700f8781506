"""Applying an edit to a parent's files. All of it applies, or none of it does."""

from collections.abc import Collection, Mapping
from functools import partial

from jumar._kernel.edits.draft import EditedFiles
from jumar._kernel.edits.operations import Mode, Unusable
from jumar._kernel.edits.parse import operations_in
from jumar._kernel.edits.regions import MARKER, keep_protected
from jumar._kernel.task import Files, Task
from jumar._kernel.yardstick.guard import change
from jumar._text import listed

__all__ = ["MAX_FILE_BYTES", "Unusable", "apply_edit", "modes_in"]

MAX_FILE_BYTES = 1_000_000
MAX_EDIT_BYTES = 4_000_000
MAX_FILES = 4000
MAX_NAME_BYTES, MAX_PATH_BYTES = 240, 700
"""For new files. Under what file systems allow, with room for the workspace and for drafts."""


def apply_edit(task: Task, parent: Files, edit: str | Mapping[str, str | None]) -> dict[str, str]:
    """The child's files, from a model's reply or from new text by path, where None deletes."""
    size = len(edit) if isinstance(edit, str) else sum(len(text or "") for text in edit.values())
    if size > MAX_EDIT_BYTES:
        raise Unusable(f"The edit has {size:,} characters; the limit is {MAX_EDIT_BYTES:,}.")
    if isinstance(edit, str):
        edit = EditedFiles(task, parent, partial(_check, task)).changes(operations_in(edit, parent))
    files = dict(parent)
    for path, text in edit.items():
        _check(task, path, text or "")
        original = task.original.get(path, "")
        if text is None:
            if MARKER.search(original):
                raise Unusable(
                    f"{path} has EVOLVE-BLOCK markers, so it may not be deleted or moved."
                )
            files.pop(path, None)
        else:
            files[path] = keep_protected(path, original, text)
    if len(files) > MAX_FILES:
        raise Unusable(f"That would make {len(files):,} files; the limit is {MAX_FILES:,}.")
    if not files:
        raise Unusable("That would delete every file. Keep at least one.")
    if changed := change(task, files):
        raise Unusable(
            f"{changed} How {task.final.metric} is measured must stay as it is. Change only the "
            "method; if it shares code or a constant with the evaluation, give it its own copy."
        )
    return files


def modes_in(reply: str, paths: Collection[str]) -> dict[str, bool]:
    """Whether each of `paths` is executable, where a git diff's header in the reply says.

    Give the files themselves, if they are at hand: their text helps to tell where a diff ends.
    """
    if " mode 100" not in reply:
        return {}
    try:
        found = operations_in(
            reply, paths if isinstance(paths, Mapping) else dict.fromkeys(paths, "")
        )
    except Unusable:
        return {}
    return {op.path: op.executable for op in found if isinstance(op, Mode) and op.path in paths}


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise Unusable("The edit holds half of a surrogate pair, which is no character.") from None


def _check(task: Task, path: str, text: str) -> None:
    name = max(len(_encoded(part)) for part in path.split("/"))
    if path not in task.original and (name > MAX_NAME_BYTES or len(path.encode()) > MAX_PATH_BYTES):
        raise Unusable(
            f"The path {path[:60]}... is too long. The limit is {MAX_PATH_BYTES} bytes, "
            f"and {MAX_NAME_BYTES} for each name in it."
        )
    if not task.may_write(path):
        raise Unusable(f"{path} may not be changed. Only these may: {listed([*task.original])}.")
    if len(_encoded(text)) > MAX_FILE_BYTES:
        raise Unusable(f"{path} would pass the limit of {MAX_FILE_BYTES:,} bytes.")
