"""Sorting a task's files: who may see each, and which are too large to copy."""

import difflib
import filecmp
import fnmatch
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from jumar._kernel.errors import InputError
from jumar._kernel.task import matches
from jumar._project.config import FILE_NAME, Config

Role = Literal["frozen", "editable", "sealed", "public_hidden", "sealed_hidden", "both_hidden"]
HIDDEN: tuple[Role, ...] = ("public_hidden", "sealed_hidden", "both_hidden")

MAX_EDITABLE_FILES = 500
MAX_ENTRIES = 50_000
LARGEST_COPY = 8 << 20
ALL_COPIES = 64 << 20
MOST_FILES_COPIED = 1000
"""A folder with more is linked whole."""

PRIVATE = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".pypirc", ".git-credentials"),
    *(".git", ".hg", ".svn", ".jumar", ".ipynb_checkpoints"),
)
"""Names that no trial may read: secrets, and stores of other versions of the files."""
_PRIVATE = re.compile("|".join(map(fnmatch.translate, PRIVATE)))
_TOO_SHORT_TO_TELL = 8


@dataclass(frozen=True)
class Entry:
    path: str
    kind: Literal["copy", "link", "share", "symlink", "folder"]
    """A `link` is read in place and must not change; a `share` is read in place and may."""
    role: Role = "frozen"
    stamp: str = ""
    """For a `link`, its size and time; for a `symlink`, its target."""


@dataclass(frozen=True)
class Layout:
    entries: tuple[Entry, ...]
    """A folder comes before its contents."""
    environments: tuple[str, ...]
    """Virtual environments: never copied, but readable where they are."""

    def paths(self, *roles: Role) -> list[str]:
        return [e.path for e in self.entries if e.role in roles and e.kind != "folder"]

    @property
    def guarded(self) -> list[str]:
        """What the search's candidates must never read."""
        return self.paths("sealed", *HIDDEN)


def survey(root: Path, config: Config) -> Layout:
    """Walk the task's folder, and decide about everything in it."""
    walk = _Walk(root, config, inner_shares(root, config))
    found = list(walk.below(""))
    files = [entry.path for entry in found if entry.kind != "folder"]
    roles = _roles(root, files, config)
    _refuse_copies_of_hidden(root, walk.sizes, roles)
    apart = {f for path in [*roles, *walk.withheld] for f in _folders_above(path)}
    counts = Counter(folder for path in files for folder in _folders_above(path))
    entries: list[Entry] = []
    for entry in found:
        last, path = entries[-1] if entries else None, entry.path
        if last and last.kind != "folder" and path.startswith(f"{last.path}/"):
            continue
        if path in roles:
            entry = Entry(path, "copy", roles[path])
        elif path not in apart and matches(path, walk.shares):
            entry = Entry(path, "share")
        elif path not in apart and counts[path] > MOST_FILES_COPIED:
            entry = Entry(path, "link", stamp=stamp(root / path))
        entries.append(entry)
    if len(entries) > MAX_ENTRIES:
        crowded = Counter(posixpath.dirname(entry.path) for entry in entries).most_common(1)[0][0]
        raise InputError(
            f"A workspace would need {len(entries):,} entries, and the limit is {MAX_ENTRIES:,}. "
            f"Move the editable, hidden and sealed files out of {crowded or '.'}/, so that it can "
            "be linked whole, or list what trials do not need in `ignore`."
        )
    return Layout(tuple(_link_large(root, entries, walk.sizes)), tuple(walk.environments))


def inner_shares(root: Path, config: Config) -> list[str]:
    """The `share` paths that lie in the task's folder, relative to it."""
    paths = (Path(os.path.normpath(root / os.path.expanduser(share))) for share in config.share)
    inside = [path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)]
    return ["**" if path == "." else path for path in inside]


def stamp(path: Path) -> str:
    """Changes whenever a file does, or anything in a folder."""
    below = [Path(top, name) for top, _, names in os.walk(path) for name in names]
    stats = [file.lstat() for file in below if "__pycache__" not in file.parts] or [path.stat()]
    size, newest = sum(s.st_size for s in stats), max(s.st_mtime_ns for s in stats)
    return f"{len(stats)} files, {size} bytes, {newest}"


@dataclass
class _Walk:
    root: Path
    config: Config
    shares: list[str]
    sizes: dict[str, int] = field(default_factory=dict)
    environments: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    """Left out, and not to be reached through a link to a folder above."""

    def below(self, folder: str) -> Iterator[Entry]:
        with os.scandir(self.root / folder) as listing:
            children = sorted(listing, key=lambda child: child.name)
        for child in children:
            path = posixpath.join(folder, child.name)
            if child.is_dir() and _is_environment(child.path):
                self.environments.append(path)
            elif _PRIVATE.match(child.name) or matches(path, self.config.ignore):
                self.withheld.append(path)
            elif child.is_dir() and (not child.is_symlink() or self._guards_below(path)):
                yield from self._folder(path)
            elif child.is_symlink() or child.is_file():
                if child.is_file():
                    self.sizes[path] = child.stat().st_size
                target = _link_target(self.root, path) if child.is_symlink() else ""
                yield Entry(path, "symlink" if target else "copy", stamp=target)

    def _folder(self, path: str) -> Iterator[Entry]:
        shared, place = matches(path, self.shares), self.root / path
        if (
            shared
            and not self._guards_below(path)
            and not self._names_below(path, self.config.edit)
        ):
            # Shared data may be millions of files, so only its top level is checked for secrets.
            if not any(map(_PRIVATE.match, os.listdir(place))):
                yield Entry(path, "folder")
                return
        elif not shared and (place.name == "__pycache__" or (place / "CACHEDIR.TAG").exists()):
            return
        yield Entry(path, "folder")
        yield from self.below(path)

    def _guards_below(self, path: str) -> bool:
        sealed = self.config.sealed
        globs = [*self.config.public.hidden, *(sealed.hidden + sealed.files if sealed else [])]
        return self._names_below(path, globs)

    @staticmethod
    def _names_below(folder: str, globs: list[str]) -> bool:
        """Whether a glob could match something in `folder`."""
        depth = folder.count("/") + 1
        return matches(folder, ["/".join(glob.split("/")[:depth]) for glob in globs])


def _is_environment(folder: str) -> bool:
    return os.path.exists(f"{folder}/pyvenv.cfg") or os.path.isdir(f"{folder}/conda-meta")


def _link_target(root: Path, path: str) -> str:
    """A link to another of the task's files must lead to the workspace's copy of it."""
    target = Path(os.path.realpath(root / path))
    inside = target.is_relative_to(root)
    return os.path.relpath(target, (root / path).parent) if inside else str(target)


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _roles(root: Path, files: list[str], config: Config) -> dict[str, Role]:
    """The role of every file that is not simply frozen."""

    def named(key: str, globs: list[str]) -> set[str]:
        for glob in globs:
            if not any(matches(path, [glob]) and (root / path).is_file() for path in files):
                raise InputError(no_match(key, glob, files))
        return {path for path in files if matches(path, globs) and (root / path).is_file()}

    editable = named("edit", config.edit) - {FILE_NAME}
    public = named("public.hidden", config.public.hidden)
    sealed = named("sealed.hidden", config.sealed.hidden if config.sealed else [])
    inputs = named("sealed.files", config.sealed.files if config.sealed else []) - sealed
    if both := sorted(editable & (public | sealed | inputs)):
        raise InputError(f"{both[0]} is both editable and hidden or sealed. Narrow `edit`.")
    if both := sorted(inputs & public):
        raise InputError(f"{both[0]} is in both `sealed.files` and `public.hidden`. Choose one.")
    if links := sorted(path for path in editable if (root / path).resolve() != root / path):
        raise InputError(f"{links[0]} is a symbolic link. Name the file itself in `edit`.")
    if not 0 < len(editable) <= MAX_EDITABLE_FILES:
        raise InputError(
            f"`edit` matches {len(editable)} files that can be edited; name from 1 to "
            f"{MAX_EDITABLE_FILES} source files."
        )
    groups: dict[Role, set[str]] = {
        "editable": editable,
        "sealed": inputs,
        "public_hidden": public,
        "sealed_hidden": sealed,
        "both_hidden": public & sealed,
    }
    return {path: role for role, paths in groups.items() for path in sorted(paths)}


def no_match(key: str, glob: str, paths: list[str]) -> str:
    same_name = [path for path in paths if matches(path, [f"**/{glob}"])]
    close = same_name[:1] or difflib.get_close_matches(glob, paths[:5000], 1)
    hint = f"Did you mean {close[0]}?" if close else "Paths are relative to the task's folder."
    return f"`{key}` names {glob}, which matches no file. {hint}"


def _refuse_copies_of_hidden(root: Path, sizes: dict[str, int], roles: dict[str, Role]) -> None:
    """A backup or a hard link gives the answers away as surely as the file itself."""
    hidden: dict[int, list[str]] = {}
    for path, role in roles.items():
        if role in HIDDEN and sizes[path] > _TOO_SHORT_TO_TELL:
            hidden.setdefault(sizes[path], []).append(path)
    for path, size in sizes.items():
        if size in hidden and roles.get(path) not in HIDDEN and not (root / path).is_symlink():
            for secret in hidden[size]:
                if filecmp.cmp(root / path, root / secret, shallow=False):
                    raise InputError(
                        f"{path} is a copy of the hidden file {secret}, and candidates could read "
                        "it. Delete it, or list it in `hidden` or `ignore`."
                    )


def _link_large(root: Path, entries: list[Entry], sizes: dict[str, int]) -> Iterator[Entry]:
    """Copy the smallest files, up to a total; the rest are read in place."""
    copies = [e.path for e in entries if e.kind == "copy" and e.role != "editable"]
    total, large = 0, set()
    for path in sorted(copies, key=lambda path: sizes[path]):
        total += sizes[path]
        if sizes[path] > LARGEST_COPY or total > ALL_COPIES:
            large.add(path)
    for entry in entries:
        linked = entry.path in large
        yield replace(entry, kind="link", stamp=stamp(root / entry.path)) if linked else entry
