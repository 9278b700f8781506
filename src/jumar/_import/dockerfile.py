"""Where a Dockerfile puts the files of its folder."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from jumar._import.common import source


def destinations(file: Path) -> dict[str, str]:
    """The place of each copied file in the image, by its path in the Dockerfile's folder."""
    found: dict[str, str] = {}
    workdir = "/"
    text = re.sub(r"\\\s*\n", " ", re.sub(r"(?m)^\s*#.*\n", "", source(file)))
    for verb, rest in re.findall(r"(?im)^[ \t]*(FROM|WORKDIR|COPY|ADD)[ \t]+(.*\S)", text):
        if verb.upper() == "FROM":
            found, workdir = {}, "/"
        elif verb.upper() == "WORKDIR":
            workdir = posixpath.join(workdir, rest.strip("\"'"))
        elif "--from" not in rest:
            found |= _copied(file.parent, _words(rest), workdir)
    return found


def _words(rest: str) -> list[str]:
    rest = re.sub(r"^(--\S+\s+)+", "", rest)
    with suppress(ValueError, TypeError):
        return [*map(str, json.loads(rest))]
    return rest.split()


def _copied(folder: Path, words: list[str], workdir: str) -> Iterator[tuple[str, str]]:
    *globs, target = words
    place = posixpath.normpath(posixpath.join(workdir, target))
    into_a_folder = target.endswith(("/", ".")) or len(globs) > 1 or place == workdir
    for glob in (posixpath.normpath(glob.lstrip("/") or ".") for glob in globs):
        for path in [folder] if glob == "." else sorted(folder.glob(glob)):
            for one in filter(Path.is_file, sorted(path.rglob("*")) if path.is_dir() else [path]):
                inner = one.relative_to(path) if path.is_dir() else path.name * into_a_folder
                yield str(one.relative_to(folder)), posixpath.normpath(f"{place}/{inner}")
