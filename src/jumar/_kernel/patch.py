"""The change between two versions of the editable files, as a patch."""

import difflib
import re

from jumar._kernel.task import Files

_ESCAPED = re.compile(r'[\x00-\x1f"\\]')


def unified_diff(old: Files, new: Files) -> str:
    """A patch for `git apply` or `patch -p1`, in the task's folder.

    It has no `diff --git` lines: with them, git would silently skip every file of a task that lies
    below the top of its repository.
    """
    patch = []
    for path in sorted({*old, *new}):
        source = _name(f"a/{path}") if path in old else "/dev/null"
        before, after = _lines(old.get(path, "")), _lines(new.get(path, ""))
        if path not in old and not after:
            after = [""]  # an empty file, written as an empty line that has no end
        for line in difflib.unified_diff(before, after, source, _name(f"b/{path}")):
            patch.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(patch)


def _name(path: str) -> str:
    escaped = _ESCAPED.sub(lambda found: f"\\{ord(found[0]):03o}", path)
    if escaped != path:
        return f'"{escaped}"'
    return path + "\t" * (" " in path)  # marks where a name with spaces ends


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + [rest] * bool(rest)
