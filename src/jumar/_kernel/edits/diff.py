"""The change between two versions of the editable files, as a patch."""

import difflib
import re

from jumar._kernel.task import Files, Modes

_ESCAPED = re.compile(r'[\x00-\x1f"\\]')
_GIT_MODES = {False: "100644", True: "100755"}


def unified_diff(old: Files, new: Files, modes: Modes | None = None) -> str:
    """A patch for `git apply` or `patch -p1`, in the task's folder.

    Changes of text have no `diff --git` lines: with them, git would silently skip every file of a
    task that lies below the top of its repository. A change of mode needs one, so those come last.
    """
    patch = []
    for path in sorted({*old, *new}):
        source = _name(f"a/{path}") if path in old else "/dev/null"
        target = _name(f"b/{path}") if path in new else "/dev/null"
        before, after = _lines(old.get(path, "")), _lines(new.get(path, ""))
        if path not in old and not after:
            after = [""]  # an empty file, written as an empty line that has no end
        for line in difflib.unified_diff(before, after, source, target):
            patch.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    for path in sorted(path for path, text in old.items() if not text and path not in new):
        patch.append(f"{_git_header(path)}deleted file mode 100644\nindex e69de29..0000000\n")
    for path, on in (modes or {}).items():
        patch.append(
            f"{_git_header(path)}old mode {_GIT_MODES[not on]}\nnew mode {_GIT_MODES[on]}\n"
        )
    return "".join(patch)


def _git_header(path: str) -> str:
    return f"diff --git {_name(f'a/{path}').rstrip()} {_name(f'b/{path}').rstrip()}\n"


def _name(path: str) -> str:
    escaped = _ESCAPED.sub(lambda found: f"\\{ord(found[0]):03o}", path)
    if escaped != path:
        return f'"{escaped}"'
    return path + "\t" * (" " in path)  # marks where a name with spaces ends


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [f"{line}\n" for line in whole] + [rest] * bool(rest)
