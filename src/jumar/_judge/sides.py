"""The two sides of a given change: the base as a run's snapshot, and the change as a candidate.

Trials need what git does not keep, such as data and environments. So the snapshot is taken from the
working tree, and then every file that differs from the base is put back.
"""

import os
import posixpath
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from jumar._judge.touched import Touched, is_code
from jumar._kernel.errors import InputError
from jumar._kernel.task import Files, Version, matches
from jumar._project.config import FILE_NAME
from jumar._project.file_roles import MAX_EDITABLE_FILES, FileEntry, Role, linked
from jumar._project.git import EXECUTABLE, PLAIN, Revision, git, untracked
from jumar._project.line_endings import decode, encode_like
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import file_hash, is_executable
from jumar._project.workspace import set_executable
from jumar._secrets.files import classify, is_private, masked, refuse_keys
from jumar._secrets.text import Secrets
from jumar._trials.testing import TEST_FILES

_LINK, _MOST_CARRIED = "120000", 500


@dataclass(frozen=True)
class Sides:
    base: Snapshot
    change: Version
    carried: list[str]
    """Changed text files outside `edit`. The candidate has them, and a scorer has the base's."""
    left_out: list[str]
    """Changed files that a candidate cannot hold, such as binary ones. Both have the base's."""
    from_base: list[str]
    """The task's own files that the change touches."""
    from_tree: list[str]
    """What the base lacks and both sides get from the working tree."""
    withheld: list[str]
    """What else the base lacks."""
    outside: list[str]
    """What differs beyond the task's folder."""
    documents: list[str]
    """Changed documents that no source names."""
    tests: dict[str, str]
    """For a gate: the hash of each changed file that only its tests get from the change."""
    new_tests: list[str]

    def differing(self, original: Files) -> set[str]:
        files, modes = self.change.files, self.change.modes
        return {p for p in {*files, *original} if files.get(p) != original.get(p) or p in modes}


def sides_of(
    tree: Snapshot,
    base: Revision,
    change: Revision | None,
    needed: Collection[str],
    *,
    gate: bool = False,
    new_tests: bool = False,
) -> Sides:
    """`tree` is the working tree's snapshot, and is altered. `needed` are files that the base lacks
    and cannot run without. A task whose `edit` is empty gets it from the change. With
    `new_tests`, both sides get the test files that the change adds."""
    root, config = tree.root, tree.config
    in_tree = base.differences(None) | untracked(root)
    changed = base.differences(change) if change else in_tree
    outside = sorted(path for path in changed | in_tree if path.startswith("../"))
    files = _Files(tree, base)
    paths = [path for path in sorted((changed | in_tree) - {*outside}) if files.reach(path)]
    for path in paths:
        if path in base.modes:
            files.restore(path)
    lacking = [path for path in paths if path not in base.modes and path in files.entries]
    own = {FILE_NAME, *(path for path in paths if files.role(path) not in ("frozen", "editable"))}
    kept = {*own, *needed, *_named_by_the_task(files.snapshot(), lacking)}
    touched = Touched(files.snapshot(), changed & {*paths} - own)
    measuring = {p for p in (*touched.benchmarks, *touched.tests) if files.role(p) == "frozen"}
    added = [p for p in lacking if p in measuring and matches(p, TEST_FILES)] * new_tests
    kept.update(added)
    if gate or not config.edit:
        kept |= touched.first_benchmarks(base.modes)
        own |= measuring
    if not config.edit:
        files.make_editable({*touched.program} - (kept - {*base.modes}), change)
    withheld = [
        path
        for path in lacking
        if files.role(path) == "editable" or (path in changed and path not in kept)
    ]
    for path in withheld:
        files.remove(path)
    from_tree = sorted({*lacking, *files.new_folders} - {*withheld})
    wanted = [path for path in paths if path in changed and path not in {*own, *from_tree}]
    texts, executable, carried, left_out = {}, {}, list[str](), list[str]()
    for path in wanted:
        try:
            if files.role(path) != "editable" and len(carried) >= _MOST_CARRIED:
                raise InputError
            texts[path], executable[path] = _read(root, change, path, tree.original(path))
            if files.role(path) != "editable":
                files.carry(path)
                carried.append(path)
        except InputError:
            if files.role(path) == "editable":
                raise
            texts.pop(path, None)
            left_out.append(path)
    snapshot = files.snapshot()
    if config.edit and not snapshot.layout.paths("editable"):
        raise InputError(f"The base has none of the files in `edit`: {', '.join(config.edit)}.")
    task = snapshot.task()
    after = {path: text for path, text in {**task.original, **texts}.items() if text is not None}
    from_base = sorted(own & changed - {*from_tree})
    version = Version(after, task.modes(after, executable))
    code = [text for side in (task.original, after) for p, text in side.items() if is_code(p)]
    documents = replace(touched, snapshot=snapshot).documents(*code)
    tests = {
        path: _keep_test(snapshot, change, path)
        for path in sorted(measuring)
        if gate and config.test
    }
    return Sides(
        snapshot,
        version,
        carried,
        left_out,
        from_base,
        from_tree,
        withheld,
        outside,
        documents,
        tests,
        added,
    )


def _keep_test(snapshot: Snapshot, change: Revision | None, path: str) -> str:
    """Stores the change's version of a file. Returns its hash, which is empty if it is deleted."""
    source, file = snapshot.root / path, snapshot.own_tests / path
    plain = not change and source.is_file() and not source.is_symlink()
    if (data := change.read(path) if change else source.read_bytes() if plain else None) is None:
        return ""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    file.write_bytes(masked(file))
    set_executable(file, change.modes[path] == EXECUTABLE if change else is_executable(source))
    return file_hash(file)


def _named_by_the_task(snapshot: Snapshot, paths: list[str]) -> Iterator[str]:
    """The scorer's source, `context`, and the files on a command's line."""
    config = snapshot.config
    yield from snapshot.reached_from(config.public.score or "", config.split("sealed").score or "")
    words = " ".join([*config.commands, config.prepare or ""]).replace("=", " ").split()
    named = {posixpath.normpath(word.strip("'\";")) for word in words}
    yield from (path for path in paths if path in named or matches(path, config.context))


def _read(
    root: Path, change: Revision | None, path: str, original: bytes | None
) -> tuple[str | None, bool]:
    """The change's text, or None if it deletes the file; and whether the file is executable."""
    file = root / path
    if path not in change.modes if change else not os.path.lexists(file):
        return None, False
    if change:
        data, executable = change.read(path), change.modes[path] == EXECUTABLE
    else:
        plain = file.is_file() and not file.is_symlink()
        data, executable = _head(file) if plain else None, is_executable(file)
    if data is None:
        raise InputError(f"{path} is a symbolic link. Name the file itself in `edit`.")
    refuse_keys({path: (text := decode(data, path))}, Secrets())
    exact = (t for t in (text, data.decode()) if encode_like(t, original or b"", path) == data)
    return next(exact, text), executable


def _head(file: Path) -> bytes:
    """Enough to tell that it is too large."""
    with file.open("rb") as stream:
        return stream.read(16 << 20)


@dataclass
class _Files:
    """A snapshot's entries, as they are turned into the base's."""

    tree: Snapshot
    base: Revision
    entries: dict[str, FileEntry] = field(init=False)
    new_folders: set[str] = field(default_factory=set)
    """Those that are read in place, and of which the base has nothing: data."""

    def __post_init__(self) -> None:
        self.entries = {entry.path: entry for entry in self.tree.layout.entries}

    def snapshot(self) -> Snapshot:
        entries = sorted(self.entries.values(), key=lambda entry: entry.path.split("/"))
        return replace(self.tree, layout=replace(self.tree.layout, entries=tuple(entries)))

    def role(self, path: str) -> Role:
        config = self.tree.config
        if (entry := self.entries.get(path)) and entry.role != "changed":
            return entry.role
        sealed = config.sealed
        guards: dict[Role, list[str]] = {
            "public_hidden": config.public.hidden,
            "sealed_hidden": sealed.hidden if sealed else [],
            "sealed": sealed.files if sealed else [],
            "transfer": config.transfer_files,
            "editable": config.edit if path != FILE_NAME else [],
        }
        roles = [role for role, globs in guards.items() if matches(path, globs)]
        both = roles[:2] == ["public_hidden", "sealed_hidden"]
        return "both_hidden" if both else next(iter(roles), "frozen")

    def reach(self, path: str) -> bool:
        """Whether trials could read it. If so, no folder above it is read in place any longer."""
        root, layout = self.tree.root, self.tree.layout
        unseen = [*self.tree.config.left_out, *layout.environments]
        if matches(path, unseen) or any(map(is_private, path.split("/"))):
            return False
        for folder in map(str, reversed(Path(path).parents[:-1])):
            if (entry := self.entries.get(folder)) and entry.kind in ("link", "share"):
                if folder in self.new_folders or not any(
                    known.startswith(f"{folder}/") for known in self.base.modes
                ):
                    self.new_folders.add(folder)
                    return False
                self.entries[folder] = FileEntry(folder, "folder")
                for name in os.listdir(root / folder):
                    child = replace(entry, path=f"{folder}/{name}")
                    self.entries[child.path] = linked(root, child) if entry.stamp else child
        return path in self.entries or not os.path.lexists(root / path)

    def restore(self, path: str) -> None:
        role, mode, file = self.role(path), self.base.modes[path], self.tree.folder / path
        if mode not in (PLAIN, EXECUTABLE, _LINK):
            raise InputError(
                f"The submodule {path} differs from the base's, and both sides would get the same "
                "version. Commit its change apart, or list it in `ignore` if trials do not use it."
            )
        self.remove(path)
        for folder in map(str, Path(path).parents[:-1]):
            if self.entries.setdefault(folder, FileEntry(folder, "folder")).kind != "folder":
                self.remove(folder)
                self.entries[folder] = FileEntry(folder, "folder")
        if (data := self.base.read(path)) is None:
            target = git(self.tree.root, "cat-file", "blob", f"{self.base.commit}:./{path}")
            self.entries[path] = FileEntry(path, "symlink", stamp=os.fsdecode(target))
            return
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        set_executable(file, mode == EXECUTABLE)
        keys = classify(file) if role == "frozen" else None
        self.entries[path] = FileEntry(path, "copy", role, keys="settings" if keys else None)
        if keys:
            file.write_bytes(masked(file))
        if keys == "credential" and path != FILE_NAME:
            self.remove(path)

    def make_editable(self, paths: Collection[str], change: Revision | None) -> None:
        """Those that are plain text on both sides. The task's file is never editable, so it stands
        in an `edit` that would be empty."""
        edit = []
        for path in sorted(paths, key=lambda path: (not is_code(path), path))[:MAX_EDITABLE_FILES]:
            with suppress(InputError):
                _read(self.tree.root, change, path, None)
                self.carry(path)
                edit.append(path)
                if entry := self.entries.get(path):
                    self.entries[path] = replace(entry, role="editable")
        config = self.tree.config.model_copy(update={"edit": sorted(edit) or [FILE_NAME]})
        self.tree = replace(self.tree, config=config)

    def carry(self, path: str) -> None:
        """Raises `InputError` unless the base's version is text too."""
        if entry := self.entries.get(path):
            if entry.kind != "copy" or entry.keys:
                raise InputError
            decode(self.tree.source(entry).read_bytes(), path)
            self.entries[path] = replace(entry, role="changed")

    def remove(self, path: str) -> None:
        if (entry := self.entries.pop(path, None)) and entry.kind == "folder":
            for below in [known for known in self.entries if known.startswith(f"{path}/")]:
                self.remove(below)
        with suppress(OSError):
            (self.tree.folder / path).unlink()
