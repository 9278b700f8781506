"""A file of metrics that a command wrote."""

import csv
import io
import os
import re
from dataclasses import replace
from pathlib import Path

from jumar._kernel.task import matches
from jumar._sandbox.job import MAX_LINE_BYTES
from jumar._trials.metric.indents import PROGRESS
from jumar._trials.metric.output import Output, mention_of
from jumar._trials.metric.values import Reading, Unreadable, read_value

_OUT = re.compile(r"^\$(?:JUMAR_OUT|\{JUMAR_OUT\})/")
_GROUPS = re.compile(r"(?i)split|fold|phase|stage|mode|set|dataset|model|seed|run|class")


def remove_stale(glob: str, workspace: Path, out: Path) -> None:
    """What a build, or an earlier command, left must not be taken for this command's result."""
    for path in _matching(glob, workspace, out).values():
        path.unlink()


def written(glob: str, workspace: Path, out: Path) -> dict[str, str]:
    """The text of each file that the glob matches."""
    texts, room = {}, MAX_LINE_BYTES
    for name, path in _matching(glob, workspace, out).items():
        if (room := room - path.stat().st_size) < 0:
            raise Unreadable(f"With {name}, `metric_file` has over {MAX_LINE_BYTES >> 20} MB.")
        try:
            data = path.read_bytes()
        except PermissionError:
            raise Unreadable(f"The command left {name} unreadable.") from None
        wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
        text = data.decode("utf-16" if wide else "utf-8-sig", errors="replace")
        texts[name] = re.sub(r"\r\n?", "\n", text)
    if not texts:
        raise Unreadable(
            f"The command wrote no plain file that matches {glob}, which `metric_file` names. "
            "The path starts from the folder that the command runs in.",
            "no_metric",
        )
    return texts


def _matching(glob: str, workspace: Path, out: Path) -> dict[str, Path]:
    """No link is followed: it could lead to an old result, or to a file that trials may not see."""
    root, glob = (out, _OUT.sub("", glob)) if _OUT.match(glob) else (workspace, glob)
    parts, found = glob.split("/"), {}
    for folder, folders, files in os.walk(root):
        inner = Path(folder).relative_to(root)
        head = "/".join(parts[: len(inner.parts) + 1])
        folders[:] = [f for f in folders if "**" in head or matches(f"{inner / f}", [head])]
        for file in sorted(files):
            path = root / inner / file
            if matches(f"{inner / file}", [glob]) and not path.is_symlink() and path.is_file():
                found[f"{inner / file}"] = path
    return found


def columns_of(text: str) -> dict[str, list[str]]:
    """Of a CSV file, the filled cells of each column. Empty for any other text."""
    first = text.lstrip().partition("\n")[0]
    if first.startswith(("{", "[")):
        return {}
    try:
        reader = csv.reader(io.StringIO(text), delimiter=max(",\t;", key=first.count))
        header, *rows = [[cell.strip() for cell in row] for row in reader if any(row)] or [[]]
    except csv.Error:
        return {}
    if any(read_value(heading).is_number for heading in header):
        return {}
    if any(len(row) != len(header) for row in rows):
        return {}
    return {name: [row[n] for row in rows if row[n]] for n, name in enumerate(header)}


class MetricFile(Output):
    """Loggers leave a cell empty where a step has no value, so a column's last value decides."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._columns = columns_of(text)

    def find(self, name: str) -> Reading | None:
        alike = [*filter(mention_of(name).fullmatch, self._columns)]
        heading = name if name in alike else alike[0] if len(alike) == 1 else None
        if heading is None:
            return super().find(name)
        if not (cells := self._columns[heading]):
            return None
        varying = [key for key, column in self._columns.items() if len(set(column)) > 1]
        in_order = any(map(PROGRESS.match, varying)) and not any(map(_GROUPS.fullmatch, varying))
        if len(cells) > 1 and not in_order:
            raise Unreadable(
                f"`{name}` has {len(cells)} values in the file, and they are not the epochs or "
                "steps of one run, so it is not clear which is the result. Pick it with --pattern.",
                "no_metric",
            )
        return replace(read_value(cells[-1]), line=f"the last value of {heading}: {cells[-1]}")
