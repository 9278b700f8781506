"""All that a node must know to run a task's trials. The files themselves follow, by hash."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from jumar._kernel.task import Task
from jumar._project.config import Config
from jumar._project.file_roles import FileEntry, Layout
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import file_hash
from jumar._sandbox.runner import RunnerFactory
from jumar._trials.environment import TrialEnvironment


@dataclass(frozen=True)
class ManifestItem:
    """A file, a link or a folder."""

    path: str
    blob: str = ""
    """For a file: the hash of its content, then its role, and whether it can be run. Grants go by
    inode, so files of different roles must not share one."""
    target: str = ""
    """For a link."""
    copy: tuple[int, int] | None = None
    """For a file that workspaces copy: its mode and its time, which `make` goes by."""


@dataclass(frozen=True, kw_only=True)
class TaskManifest:
    task: Task
    root: Path
    """The task's folder on the driver. If a node has it too, it is out of bounds there as well."""
    config: Config
    layout: Layout
    items: list[ManifestItem]
    unsent: dict[str, str]
    """The hashes of hidden and sealed files that lie outside the task, by their paths."""
    python: Path | None
    projects: list[Path]
    """The folders that it imports from in place."""
    variables: dict[str, str]
    """Those of the task's `env` that hold no secret."""
    withheld: list[str]
    """The others, which each node must have for itself."""
    elsewhere: list[Path]
    new_runner: RunnerFactory


def pack(
    task: Task, environment: TrialEnvironment, new_runner: RunnerFactory
) -> tuple[TaskManifest, dict[str, Path]]:
    """The manifest, and where each of its blobs is."""
    snapshot, config = environment.snapshot, environment.snapshot.config
    found = [pair for entry in snapshot.layout.entries for pair in _items(snapshot, entry)]
    snapshot.check_links()  # afterwards, so that what was hashed is what the run began with
    # A node's own copy cannot change, so it has no stamp to check.
    entries = (replace(e, kind="share") if e.kind == "link" else e for e in snapshot.layout.entries)
    passed = {*config.env} - {*config.secrets, "CUDA_VISIBLE_DEVICES"}  # Ray sets that one
    guarded = (path for path in environment.guarded if path not in environment.concealed)
    copies = (e for e in snapshot.layout.entries if e.kind == "copy" and e.role != "frozen")
    copied = {(snapshot.root / entry.path).resolve() for entry in copies}
    manifest = TaskManifest(
        task=task,
        root=snapshot.root,
        config=config,
        layout=replace(snapshot.layout, entries=tuple(entries)),
        items=[item for item, _ in found],
        unsent={
            str(path): file_hash(path)
            for path in guarded
            if not path.is_relative_to(snapshot.root) and path not in copied
        },
        python=environment.python.executable if environment.python else None,
        projects=environment.projects,
        variables={name: value for name, value in os.environ.items() if name in passed},
        withheld=config.secrets,
        elsewhere=environment.denied,
        new_runner=new_runner,
    )
    return manifest, {item.blob: file for item, file in found if item.blob}


def _items(snapshot: Snapshot, entry: FileEntry) -> Iterator[tuple[ManifestItem, Path]]:
    def below(file: Path, path: str) -> Iterator[tuple[ManifestItem, Path]]:
        status = file.lstat()
        if file.is_symlink():
            real = file.resolve()
            inside = real.is_relative_to(snapshot.root)
            target = os.path.relpath(real, file.parent) if inside else str(real)
            yield ManifestItem(path, target=target), file
        elif file.is_dir():
            yield ManifestItem(path), file
            for child in sorted(file.iterdir()):
                yield from below(child, f"{path}/{child.name}")
        elif file.is_file():
            blob = f"{file_hash(file)}.{entry.role}" + ".x" * bool(status.st_mode & stat.S_IXUSR)
            copy = stat.S_IMODE(status.st_mode), status.st_mtime_ns
            yield ManifestItem(path, blob, copy=copy if entry.kind == "copy" else None), file

    if entry.kind in ("copy", "link", "share"):
        yield from below(snapshot.source(entry), entry.path)
