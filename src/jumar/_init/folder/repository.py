"""A folder's files: which of them a command names, and what those import."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from jumar._init.folder.source import Source, read_source
from jumar._kernel.errors import InputError

_DEPTH = 5
_MOST_IN_A_FOLDER = 2000
"""A folder with more holds data."""
_GENERATED = {"node_modules", "__pycache__", "target", "build", "dist", "wandb"}
_LONGEST_TEXT = 200_000


class Repository:
    def __init__(self, root: Path) -> None:
        self.root, self.files = root, list(_files(root))
        self._sources: dict[str, Source | None] = {}

    def has(self, path: str) -> bool:
        inside = not posixpath.isabs(path) and path.split("/")[0] != ".."
        return inside and os.path.isfile(self.root / path)

    def text(self, path: str) -> str:
        if not self.has(path):
            return ""
        with (self.root / path).open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_LONGEST_TEXT)

    def sources(self, paths: Iterable[str]) -> list[Source]:
        """Of those that are Python or notebooks, and can be read."""
        wanted = [p for p in dict.fromkeys(paths) if p.endswith((".py", ".ipynb")) and self.has(p)]
        for path in set(wanted) - self._sources.keys():
            self._sources[path] = read_source(self.root, path)
        return [source for path in wanted if (source := self._sources[path])]

    def named_by(self, command: str) -> list[str]:
        """The files in a command and in the shell scripts that it runs, in their order."""
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"--eval cannot be read as a command: {error}.") from None
        for script in [word for word in words if word.endswith(".sh")]:
            words += re.findall(r"[\w./=-]+", re.sub(r"(?m)^\s*#.*", "", self.text(script)))
        paths, folder = list[str](), ""
        for before, word in zip(["", *words], words, strict=False):
            folder = posixpath.join(folder, word.rstrip(";")) if before == "cd" else folder
            if before == "-m":
                paths += self._module(f"{word}.__main__", folder) or self._module(word, folder)
            name = word.rstrip(";").rpartition("=")[2].partition("::")[0]
            paths.append(posixpath.normpath(posixpath.join(folder, name)))
        return [path for path in dict.fromkeys(paths) if self.has(path)]

    def imported_by(self, source: Source) -> list[Source]:
        beside = posixpath.dirname(source.path)
        paths = (path for name in sorted(source.imports) for path in self._module(name, beside))
        return self.sources(path for path in paths if path != source.path)

    def reached_from(self, programs: list[Source]) -> list[Source]:
        """What they import, what that imports, and so on."""
        reached = list(programs)
        for source in reached:
            reached += [other for other in self.imported_by(source) if other not in reached]
        return reached[len(programs) :]

    def _module(self, name: str, beside: str) -> list[str]:
        inner = name.lstrip(".")
        dots = len(name) - len(inner)
        homes = [posixpath.join(beside, *[".."] * (dots - 1))] if dots else [beside, "", "src"]
        stems = (posixpath.normpath(posixpath.join(h, *inner.split("."))) for h in homes)
        paths = (stem + end for stem in stems for end in ("/__init__.py", ".py"))
        return [path for path in paths if self.has(path)][:1]


def _files(root: Path) -> Iterator[str]:
    for place, folders, files in os.walk(root):
        inner = Path(place).relative_to(root)
        if {"pyvenv.cfg", "conda-meta"} & {*files, *folders}:
            folders.clear()
            continue
        deeper = len(inner.parts) < _DEPTH and len(folders) < _MOST_IN_A_FOLDER
        folders[:] = sorted(f for f in folders if deeper and f[0] != "." and f not in _GENERATED)
        if len(files) < _MOST_IN_A_FOLDER or not inner.parts:
            yield from sorted((inner / name).as_posix() for name in files if name[0] != ".")
