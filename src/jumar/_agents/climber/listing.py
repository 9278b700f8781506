"""How the editable files are shown, so that a provider's cache keeps hitting.

What is still as in the original comes first, and what has changed comes after it.
"""

import difflib

from jumar import Candidate, Lab

SMALL = 8000
"""Characters. No provider caches much less."""
CHANGED, CHANGED_SHARE, DIFF_SHARE = 12_000, 0.15, 0.3


def listing(lab: Lab, parent: Candidate) -> tuple[str, str]:
    """Changed files are shown whole while they are few; else as the original, with a diff."""
    original, files = lab.candidate(0).files, parent.files
    size = sum(map(len, files.values()))
    if size < SMALL:
        return "", _section("The version to edit", _quoted(lab, files))
    changed = {path: text for path, text in files.items() if original.get(path) != text}
    diffs = {}
    if sum(map(len, changed.values())) > max(CHANGED, CHANGED_SHARE * size):
        diffs = {path: _diff(original.get(path, ""), text) for path, text in changed.items()}
        diffs = {
            path: diff for path, diff in diffs.items() if len(diff) < DIFF_SHARE * len(files[path])
        }
    whole = {path: text for path, text in changed.items() if path not in diffs}
    kept = [path for path in files if path not in whole]
    first = {path: original[path] for path in sorted(kept, key=lambda path: -len(original[path]))}
    return _section("The files to edit", _quoted(lab, first)), "\n\n".join(
        filter(
            None,
            [
                _section("More files to edit", _quoted(lab, whole)),
                _section(
                    "Changes that are already made to the files above. Edit the result",
                    _quoted(lab, diffs),
                ),
            ],
        )
    )


def _diff(old: str, new: str) -> str:
    lines = difflib.unified_diff(old.split("\n"), new.split("\n"), lineterm="", n=2)
    return "\n".join([*lines][2:])


def _quoted(lab: Lab, files: dict[str, str]) -> str:
    return "\n\n".join(f"{path}\n{lab.quote(text)}" for path, text in files.items())


def _section(title: str, text: str) -> str:
    return f"# {title}\n\n{text}" if text else ""
