"""Answering the tools of `lab/tools.py`. All that they return goes to a provider."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from jumar._kernel.lab.lab import Lab
from jumar._kernel.task import Files, Task, matches

_LONGEST, _MOST_LISTED, _MOST_FOUND, _LINE = 30_000, 150, 60, 200


class Project(Protocol):
    """The frozen files that run with a candidate. None is hidden, sealed or secret."""

    @property
    def probes(self) -> bool:
        """Whether a model may run commands."""

    def machine(self) -> str:
        """For a prompt: the hardware, and the libraries."""

    def paths(self) -> Mapping[str, bool]:
        """Each with whether its text may be shown."""

    def text(self, path: str) -> str: ...

    def describe(self, path: str) -> str:
        """Its size; and if it is data, its shape."""


@dataclass(frozen=True)
class GivenProject:
    """Where there is no folder, it is what the task itself holds."""

    task: Task
    probes: bool = False

    def machine(self) -> str:
        return ""

    def paths(self) -> Mapping[str, bool]:
        return dict.fromkeys(self.task.context, True)

    def text(self, path: str) -> str:
        return self.task.context[path]

    def describe(self, path: str) -> str:
        return f"{len(self.text(path)):,} bytes"


@dataclass(frozen=True)
class Reading:
    project: Project
    editable: Files

    def answer(self, tool: str, arguments: Mapping[str, Any]) -> str:
        path = posixpath.normpath(str(arguments.get("path") or ".")[:1000])
        if tool == "list_files":
            return Lab.quote("\n".join(self._listed(path)) or "No file matches.")
        if tool == "read_file":
            first, last = (_line(arguments.get(key)) for key in ("first_line", "last_line"))
            return self._read(path, first or 1, last)
        if tool == "search" and (text := str(arguments.get("text") or "").strip("|")):
            return Lab.quote("\n".join(self._found(text, path)) or "No line has it.")
        return (
            "Give the `text` to search for."
            if tool == "search"
            else f"There is no tool {tool[:50]!r}."
        )

    def _under(self, glob: str) -> list[str]:
        paths = sorted({*self.project.paths(), *self.editable})
        return paths if glob == "." else [p for p in paths if matches(p, [glob, f"**/{glob}"])]

    def _text(self, path: str) -> str | None:
        if path in self.editable:
            return self.editable[path]
        return self.project.text(path) if self.project.paths().get(path) else None

    def _listed(self, glob: str) -> Iterator[str]:
        """A long list is folded into folders, from the deepest up."""
        paths = self._under(glob)
        for depth in range(max((path.count("/") + 1 for path in paths), default=1), 0, -1):
            rows = Counter("".join(f"{part}/" for part in p.split("/")[:depth]) for p in paths)
            if len(rows) <= _MOST_LISTED or not any(row.count("/") > 1 for row in rows):
                break
        known = {*paths}
        for row, size in [*rows.items()][:_MOST_LISTED]:
            if (path := row[:-1]) not in known:
                yield f"{row}  {size:,} files"
            elif path in self.editable:
                yield f"{path}  {len(self.editable[path]):,} bytes, editable"
            else:
                yield f"{path}  {self.project.describe(path)}"
        if len(rows) > _MOST_LISTED:
            yield f"... and {len(rows) - _MOST_LISTED:,} more. Give a glob."

    def _read(self, path: str, first: int, last: int | None) -> str:
        if (text := self._text(path)) is None:
            if path in self.project.paths():
                return f"{path} is data, so its text is not shown: {self.project.describe(path)}."
            return f"There is no file {path}. Use list_files."
        lines = text.split("\n")
        part = "\n".join(lines[first - 1 : last])
        if len(part) > _LONGEST:
            part = part[:_LONGEST].rpartition("\n")[0] or part[:_LONGEST]
        last, note = first + part.count("\n"), "" if path in self.editable else " (read-only)"
        if first > 1 or last < len(lines):
            note += f", lines {first:,} to {last:,} of {len(lines):,}"
        return f"{path}{note}\n{Lab.quote(part)}"

    def _found(self, text: str, glob: str) -> Iterator[str]:
        words, found = [word for word in text.lower().split("|")[:10] if word], 0
        for path in self._under(glob):
            source = self._text(path) or ""
            if any(word in source.lower() for word in words):
                for number, line in enumerate(source.split("\n"), 1):
                    if any(word in line.lower() for word in words):
                        if (found := found + 1) > _MOST_FOUND:
                            yield "... and more. Narrow the search."
                            return
                        yield f"{path}:{number}: {line.strip()[:_LINE]}"


def _line(given: object) -> int | None:
    return int(str(given)[:9]) or None if str(given).isdecimal() else None
