"""Sorting a task's files: who may see each, and which are too large to copy."""

import difflib
import filecmp
import glob
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from jumar._kernel.errors import InputError
from jumar._kernel.task import matches
from jumar._project.config import FILE_NAME, Config
from jumar._project.stamps import content_hash, stamp
from jumar._secrets.files import (
    STORES,
    Kind,
    Sampler,
    classify,
    credentials_below,
    is_private_folder,
)

Role = Literal[
    "frozen",
    "editable",
    "changed",
    "sealed",
    "public_hidden",
    "sealed_hidden",
    "both_hidden",
    "transfer",
]
"""`changed` is for `judge`: a file outside `edit` that the change touches. The candidate brings its
own version, and a scorer has the original. `transfer` is in no workspace but a transfer's."""
HIDDEN: tuple[Role, ...] = ("public_hidden", "sealed_hidden", "both_hidden")

MAX_EDITABLE_FILES = 3000
MAX_ENTRIES = 50_000
LARGEST_COPY = 8 << 20
ALL_COPIES = 64 << 20
MOST_FILES_COPIED = 1000
"""A folder with more is linked whole."""

TOO_SHORT_TO_TELL = 8


@dataclass(frozen=True)
class FileEntry:
    path: str
    kind: Literal["copy", "link", "share", "symlink", "folder", "outside"]
    """A `link` is read in place because of its size, and a `share` because the task says so.
    `outside` is a hidden or sealed file beyond the task's folder, with an absolute path."""
    role: Role = "frozen"
    stamp: str = ""
    """For a `link`, its size and time; for a `symlink`, its target."""
    content: str = ""
    """For a `link` that is not huge, its hash: `prepare` may write the same bytes again."""
    time: int = 0
    """For a `copy`, when it was last written, in nanoseconds."""
    keys: Kind | None = None
    """The snapshot's copy of `source` and `settings` is masked, and trials get `source` with its
    keys. A `credential` is one that the task shares by name."""


@dataclass(frozen=True)
class Layout:
    entries: tuple[FileEntry, ...]
    """A folder comes before its contents."""
    environments: tuple[str, ...]
    """Virtual environments: never copied, but readable where they are."""
    credentials: tuple[str, ...] = ()
    """Left out."""
    shared: tuple[FileEntry, ...] = ()
    """What `share` names, inside the task or out, stamped as a `link` is."""

    def paths(self, *roles: Role) -> list[str]:
        return [e.path for e in self.entries if e.role in roles and e.kind != "folder"]

    @property
    def guarded(self) -> list[str]:
        """What the search's candidates must never read."""
        return self.paths("sealed", "transfer", *HIDDEN)


def survey(root: Path, config: Config) -> Layout:
    """Walk the task's folder, and decide about everything in it."""
    walk = _Walk(root, config, _inner(root, config.share))
    found = list(walk.below(""))
    files = [entry.path for entry in found if entry.kind != "folder"]
    roles = _roles(root, files, config)
    _refuse_copies_of_hidden(root, walk.sizes, roles)
    masked = {e.path for e in found if e.keys in ("source", "settings") and e.path not in roles}
    keyed = [*walk.credentials, *(entry.path for entry in found if entry.keys)]
    apart = {f for path in [*roles, *walk.withheld] for f in _folders_above(path)}
    counts = Counter(folder for path in files for folder in _folders_above(path))
    # These would be linked whole but for a key inside, so their other folders are.
    opened = {f for p in keyed for f in _folders_above(p) if counts[f] > MOST_FILES_COPIED} - apart
    apart |= {folder for path in keyed for folder in _folders_above(path)}
    entries: list[FileEntry] = []
    for entry in found:
        last, path = entries[-1] if entries else None, entry.path
        if last and last.kind != "folder" and path.startswith(f"{last.path}/"):
            continue
        if path in roles:
            entry = FileEntry(path, "copy", roles[path])
        elif path in masked or path in apart:
            pass
        elif matches(path, walk.shares):
            entry = FileEntry(path, "share", keys=entry.keys)
        elif counts[path] > MOST_FILES_COPIED or (
            counts[path] and posixpath.dirname(path) in opened
        ):
            entry = linked(root, entry)
        entries.append(entry)
    entries += [
        FileEntry(path, "outside", role) for path, role in roles.items() if os.path.isabs(path)
    ]
    if len(entries) > MAX_ENTRIES:
        crowded = Counter(posixpath.dirname(entry.path) for entry in entries).most_common(1)[0][0]
        inside = [path for path in keyed if crowded and path.startswith(f"{crowded}/")]
        what = (
            f"{inside[0]}, which holds a key,"
            if inside
            else "the editable, hidden and sealed files"
        )
        raise InputError(
            f"A workspace would need {len(entries):,} entries, and the limit is {MAX_ENTRIES:,}. "
            f"Move {what} out of {crowded or '.'}/, so that it can "
            "be linked whole, or list what trials do not need in `ignore`."
        )
    entries = list(_link_large(root, entries, walk.sizes))
    places = (os.path.normpath(root / os.path.expanduser(share)) for share in config.share)
    shares = [FileEntry(place, "share") for place in places if not Path(place).is_relative_to(root)]
    shares += [entry for entry in entries if entry.kind == "share" and not entry.keys]
    shared = tuple(linked(root, entry) for entry in shares)
    return Layout(tuple(entries), tuple(walk.environments), tuple(walk.credentials), shared)


def _inner(root: Path, globs: list[str]) -> list[str]:
    """Those that lie in the task's folder, relative to it."""
    paths = (Path(os.path.normpath(root / os.path.expanduser(pattern))) for pattern in globs)
    inside = [path.relative_to(root).as_posix() for path in paths if path.is_relative_to(root)]
    return ["**" if path == "." else path for path in inside]


@dataclass
class _Walk:
    root: Path
    config: Config
    shares: list[str]
    sizes: dict[str, int] = field(default_factory=dict)
    environments: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    """Left out, and not to be reached through a link to a folder above."""
    credentials: list[str] = field(default_factory=list)
    """Likewise."""
    sampler: Sampler = field(default_factory=Sampler)

    def below(self, folder: str) -> Iterator[FileEntry]:
        with os.scandir(self.root / folder) as listing:
            children = sorted(listing, key=lambda child: child.name)
        suspects = self.sampler.suspects(folder, children)
        for child in children:
            path = posixpath.join(folder, child.name)
            if re.search("[\udc80-\udcff]", child.name) and not matches(path, self.config.left_out):
                raise InputError(
                    f"The name {path!a} is not UTF-8. Rename the file, or `ignore` it."
                )
            if child.is_dir() and _is_environment(child.path):
                self.environments.append(path)
            elif child.name in STORES or matches(path, self.config.left_out):
                self.withheld.append(path)
            elif is_private_folder(child.name) and child.is_dir() and not self._follows(path):
                self.credentials.append(path)
            elif is_private_folder(child.name) and child.is_dir() and path in self.shares:
                yield FileEntry(path, "folder", keys="credential")
            elif child.is_dir() and (not child.is_symlink() or self._follows(path)):
                yield from self._folder(path)
            elif child.is_symlink() or child.is_file():
                yield from self._file(path, child, suspects.get(child.name))

    def _file(self, path: str, file: os.DirEntry[str], read: bool | None) -> Iterator[FileEntry]:
        keys = None if read is None else classify(Path(file), read=read)
        if "/." in f"/{path}" and any(map(is_private_folder, path.split("/")[:-1])):
            keys = "credential"
        guarded = keys and (
            path in self._guarded or (matches(path, self._guarded) and file.name[0] != ".")
        )
        if guarded or path in self.config.edit:
            keys = None  # an editable file with a key is refused later, with the line
        elif keys and path in self.shares and keys != "source":
            keys = "credential"
        elif keys == "credential" and file.name != FILE_NAME:
            self.credentials.append(path)
            return
        elif keys == "credential":
            keys = "settings"
        target = _link_target(self.root, path) if file.is_symlink() else ""
        if target and keys != "credential":
            if keys == "settings" and os.path.isabs(target):
                self.credentials.append(path)
                return
            keys = None  # the file that it leads to has an entry of its own, or is not the task's
        if file.is_file():
            self.sizes[path] = file.stat().st_size
        yield FileEntry(path, "symlink" if target else "copy", stamp=target, keys=keys)

    def _folder(self, path: str) -> Iterator[FileEntry]:
        shared, place = matches(path, self.shares), self.root / path
        if (
            shared
            and not self._guards_below(path)
            and not self._names_below(path, [*self.config.edit, *self.config.left_out])
        ):
            if not any(credentials_below(place)):
                yield FileEntry(path, "folder")
                return
        elif not shared and (place.name == "__pycache__" or (place / "CACHEDIR.TAG").exists()):
            return
        yield FileEntry(path, "folder")
        yield from self.below(path)

    def _follows(self, link: str) -> bool:
        """A link to a folder is followed only where the task names it, or a path through it."""
        named = any(f"{share}/".startswith(f"{link}/") for share in self.shares)
        return named or self._guards_below(link)

    @cached_property
    def _guarded(self) -> list[str]:
        sealed = self.config.sealed
        globs = [*self.config.public.hidden, *(sealed.hidden + sealed.files if sealed else [])]
        return _inner(self.root, [*globs, *self.config.transfer_files])

    def _guards_below(self, path: str) -> bool:
        return self._names_below(path, self._guarded)

    @staticmethod
    def _names_below(folder: str, globs: list[str]) -> bool:
        """Whether a glob could match something in `folder`."""
        depth = folder.count("/") + 1
        heads = ("/".join(pattern.split("/")[:depth]) for pattern in globs)
        return matches(folder, [re.sub(r"\*\*.*", "**", head) for head in heads])


def _is_environment(folder: str) -> bool:
    return os.path.exists(f"{folder}/pyvenv.cfg") or os.path.isdir(f"{folder}/conda-meta")


def _link_target(root: Path, path: str) -> str:
    """A link to another of the task's files must lead to the workspace's copy of it."""
    target = Path(os.path.realpath(root / path))
    inside = target.is_relative_to(root)
    return os.path.relpath(target, (root / path).parent) if inside else str(target)


def _folders_above(path: str) -> Iterator[str]:
    while (path := posixpath.dirname(path)) not in ("", "/"):
        yield path


def _named(root: Path, files: list[str], key: str, globs: list[str]) -> set[str]:
    found = set()
    for pattern in globs:
        place = os.path.normpath(root / os.path.expanduser(pattern))
        if Path(place).is_relative_to(root):
            paths = [path for path in files if matches(path, [os.path.relpath(place, root)])]
        else:
            paths = [p for end in ("", "/**") for p in glob.glob(place + end, recursive=True)]
        if not (paths := [path for path in paths if (root / path).is_file()]):
            raise InputError(no_match(key, pattern, files))
        found.update(paths)
    if key == "edit":
        return found
    targets = (os.path.relpath((root / path).resolve(), root) for path in found)
    return found | set(files).intersection(targets)  # guarding a link alone guards nothing


def in_setting(root: Path, layout: Layout, config: Config) -> Layout:
    """For `Config.in_setting`: its sealed files are in reach, and no other setting's are."""
    assert config.sealed
    named = partial(_named, root, layout.guarded, "transfer")
    hidden, inputs = named(config.sealed.hidden), named(config.sealed.files)

    def role(entry: FileEntry) -> Role:
        if entry.role in ("public_hidden", "both_hidden"):
            return "both_hidden" if entry.path in hidden else "public_hidden"
        if entry.role not in ("sealed", "sealed_hidden", "transfer"):
            return entry.role
        if entry.path in hidden:
            return "sealed_hidden"
        return "sealed" if entry.path in inputs else "transfer"

    return replace(layout, entries=tuple(replace(e, role=role(e)) for e in layout.entries))


def _roles(root: Path, files: list[str], config: Config) -> dict[str, Role]:
    """The role of every file that is not simply frozen."""

    named = partial(_named, root, files)
    editable = named("edit", config.edit) - {FILE_NAME}
    public = named("public.hidden", config.public.hidden)
    sealed = named("sealed.hidden", config.sealed.hidden if config.sealed else [])
    inputs = named("sealed.files", config.sealed.files if config.sealed else []) - sealed
    others = named("transfer", config.transfer_files)
    if both := sorted(editable & (public | sealed | inputs | others)):
        raise InputError(f"{both[0]} is both editable and hidden or sealed. Narrow `edit`.")
    if both := sorted(inputs & public):
        raise InputError(f"{both[0]} is in both `sealed.files` and `public.hidden`. Choose one.")
    if links := sorted(path for path in editable if (root / path).resolve() != root / path):
        raise InputError(f"{links[0]} is a symbolic link. Name the file itself in `edit`.")
    if config.edit and not 0 < len(editable) <= MAX_EDITABLE_FILES:
        raise InputError(
            f"`edit` matches {len(editable)} files that can be edited; name from 1 to "
            f"{MAX_EDITABLE_FILES} source files."
        )
    groups: dict[Role, set[str]] = {
        "editable": editable,
        "transfer": others,
        "sealed": inputs,
        "public_hidden": public,
        "sealed_hidden": sealed,
        "both_hidden": public & sealed,
    }
    return {path: role for role, paths in groups.items() for path in sorted(paths)}


def no_match(key: str, pattern: str, paths: list[str]) -> str:
    same_name = [path for path in paths if matches(path, [f"**/{pattern}"])]
    close = same_name[:1] or difflib.get_close_matches(pattern, paths[:5000], 1)
    hint = f"Did you mean {close[0]}?" if close else "Paths are relative to the task's folder."
    return f"`{key}` names {pattern}, which matches no file. {hint}"


def _refuse_copies_of_hidden(root: Path, sizes: dict[str, int], roles: dict[str, Role]) -> None:
    """A backup or a hard link gives the answers away as surely as the file itself."""
    hidden: dict[int, list[str]] = {}
    for path, role in roles.items():
        if role in HIDDEN and (size := (root / path).stat().st_size) > TOO_SHORT_TO_TELL:
            hidden.setdefault(size, []).append(path)
    for path, size in sizes.items():
        if size in hidden and roles.get(path) not in HIDDEN and not (root / path).is_symlink():
            for secret in hidden[size]:
                if filecmp.cmp(root / path, root / secret, shallow=False):
                    raise InputError(
                        f"{path} is a copy of the hidden file {secret}, and candidates could read "
                        "it. Delete it, or list it in `hidden` or `ignore`."
                    )


def _link_large(root: Path, entries: list[FileEntry], sizes: dict[str, int]) -> Iterator[FileEntry]:
    """Copy the smallest files, up to a total; the rest are read in place."""
    copies = [e.path for e in entries if e.kind == "copy" and e.role != "editable" and not e.keys]
    total, large = 0, set()
    for path in sorted(copies, key=lambda path: sizes[path]):
        total += sizes[path]
        if sizes[path] > LARGEST_COPY or total > ALL_COPIES:
            large.add(path)
    for entry in entries:
        if entry.path in large:
            entry = linked(root, entry)
        elif entry.kind == "copy":
            entry = replace(entry, time=(root / entry.path).stat().st_mtime_ns)
        yield entry


def linked(root: Path, entry: FileEntry) -> FileEntry:
    path = root / entry.path
    return replace(entry, kind="link", stamp=stamp(path), content=content_hash(path))
