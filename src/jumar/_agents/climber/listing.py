"""How the editable files are shown, so that a provider's cache keeps hitting.

What is still as in the original comes first, and what has changed comes after it.
"""

import difflib
import re
from collections import Counter

from jumar import Candidate, Lab

SMALL = 8000
"""Characters. No provider caches much less."""
LARGE, MAP = 150_000, 16_000
CHANGED, CHANGED_SHARE, DIFF_SHARE = 12_000, 0.15, 0.3
DEFINED = re.compile(r"(?m)^(?:pub |export |async )?(?:def|class|fn|func|function|struct) +(\w+)")


def listing(lab: Lab, parent: Candidate) -> tuple[str, str]:
    """Changed files are shown whole while they are few; else as the original, with a diff."""
    original, files = lab.candidate(0).files, parent.files
    size = sum(map(len, files.values()))
    if size < SMALL:
        return "", _section("The version to edit", _quoted(lab, files))
    if size > LARGE:
        return _section("A map of the project", _map(lab, original)), _changes(
            lab, original, parent
        )
    changed = {path: text for path, text in files.items() if original.get(path) != text}
    diffs = {}
    if sum(map(len, changed.values())) > max(CHANGED, CHANGED_SHARE * size):
        diffs = {path: diff(original.get(path, ""), text) for path, text in changed.items()}
        diffs = {
            path: text for path, text in diffs.items() if len(text) < DIFF_SHARE * len(files[path])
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


def _map(lab: Lab, files: dict[str, str]) -> str:
    """Files with what they define, nearest to the command first; and the rest by folder."""
    names = {path: path.rpartition("/")[2].rpartition(".")[0] for path in files}
    texts, order = [lab.task.command, lab.task.goal, *lab.task.sources.values()], dict[str, None]()
    for _ in range(3):
        words = {*re.findall(r"\w+", " ".join(texts))}
        near = [path for path in files if names[path] in words and path not in order][:60]
        order |= dict.fromkeys(near)
        texts = [
            " ".join(re.findall(r".*(?:import|include|use |mod ).*", files[path])) for path in near
        ]
    rows, room, rest = [], MAP * 3 // 4, Counter[str]()
    for path in {**order, **files}:
        if room <= 0:
            rest["/".join(path.split("/")[:-1][:2]) or "."] += 1
            continue
        defined = ", ".join(DEFINED.findall(files[path])[:12])
        rows.append(f"{path} ({len(files[path]) // 1000 + 1} KB) {defined}"[:300])
        room -= len(rows[-1])
    folders = "\n".join(f"{folder}/: {count} more files" for folder, count in rest.most_common())
    text = "\n".join([*rows, folders[: MAP // 4]])
    return f"It is too large to show. Read a file before you edit it.\n{lab.quote(text)}"


def _changes(lab: Lab, original: dict[str, str], parent: Candidate) -> str:
    diffs = {p: diff(original.get(p, ""), text or "") for p, text in parent.changes.items()}
    shown = {path: text[: CHANGED // len(diffs)] for path, text in diffs.items()}
    return _section("How the version to edit differs from the original", _quoted(lab, shown))


def diff(old: str, new: str) -> str:
    lines = difflib.unified_diff(old.split("\n"), new.split("\n"), lineterm="", n=2)
    return "\n".join([*lines][2:])


def _quoted(lab: Lab, files: dict[str, str]) -> str:
    return "\n\n".join(f"{path}\n{lab.quote(text)}" for path, text in files.items())


def _section(title: str, text: str) -> str:
    return f"# {title}\n\n{text}" if text else ""
