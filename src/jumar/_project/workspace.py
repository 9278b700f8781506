"""A fresh copy of the task's folder, for one command."""

import errno
import os
import shutil
import stat
import subprocess
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from jumar._kernel.task import Split, Version
from jumar._project.file_roles import FileEntry, Role
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import is_executable

RUN_SEES: dict[Split, tuple[Role, ...]] = {
    "public": ("frozen",),
    "sealed": ("frozen", "sealed"),
}
SCORE_SEES: dict[Split, tuple[Role, ...]] = {
    "public": ("frozen", "changed", "public_hidden", "both_hidden"),
    "sealed": ("frozen", "changed", "sealed", "sealed_hidden", "both_hidden"),
}


class Blocked(Exception):
    """Something that a candidate made is in the way of a file."""


def lay_out(snapshot: Snapshot, roles: Collection[Role], into: Path) -> None:
    """Make the folder `into`, with the files that have these roles.

    Nothing is hard-linked: the sandbox cannot always stop a `chmod` from reaching the original.
    """
    into.mkdir()
    for entry in snapshot.layout.entries:
        if entry.role in roles:
            _place(snapshot, entry, into / entry.path)
    for environment in snapshot.layout.environments:
        if any(f"{environment}/bin" in command for command in snapshot.config.commands):
            (into / environment).symlink_to(snapshot.root / environment)


def add_files(snapshot: Snapshot, roles: Collection[Role], into: Path) -> None:
    """Add files to a workspace in which a candidate has already run."""
    for entry in snapshot.layout.entries:
        if entry.role in roles and entry.kind != "outside":
            _place(snapshot, entry, cleared(into, entry.path))


def write_candidate(snapshot: Snapshot, candidate: Version, into: Path) -> None:
    """Write editable files, stamped as new: with an old time, `make` would run the old binary."""
    for path, data in snapshot.encode(candidate.files).items():
        target = cleared(into, path)
        target.write_bytes(data)
        if (snapshot.folder / path).is_file():
            shutil.copymode(snapshot.folder / path, target)
        if path in candidate.modes:
            set_executable(target, candidate.modes[path])
        now = time.time_ns()  # finer than the clock that the file system stamps with
        os.utime(target, ns=(now, now))


def set_executable(file: Path, on: bool) -> None:
    """As git does it: for all who may read the file."""
    if is_executable(file) != on:
        mode = stat.S_IMODE(file.stat().st_mode)
        file.chmod(mode | (mode & 0o444) >> 2 if on else mode & ~0o111)


def _place(snapshot: Snapshot, entry: FileEntry, target: Path) -> None:
    if entry.kind == "folder":
        target.mkdir()
    elif entry.kind == "copy":
        shutil.copy2(snapshot.source(entry), target)
        if entry.time:  # the stored copy may be an earlier run's, with that run's time
            os.utime(target, ns=(entry.time, entry.time))
    elif entry.kind != "outside":
        target.symlink_to(entry.stamp if entry.kind == "symlink" else snapshot.source(entry))


def cleared(workspace: Path, path: str) -> Path:
    """A free place for a file. Jumar is not confined, so it must follow no link on the way."""
    target = workspace / path
    try:
        if os.path.realpath(target.parent) != str(target.parent):
            raise Blocked(f"A link is in the way of {path}.")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise
        raise Blocked(f"{path} cannot be written: {error.strerror}.") from None
    return target


def first_special_file(folder: Path, *, links: bool = False) -> str | None:
    """Describes the first thing in `folder` that is not a plain, readable file or folder."""
    waiting = [folder]
    try:
        if folder.is_symlink():
            return "a link in its own place"
        while waiting:
            with os.scandir(waiting.pop()) as listing:
                children = list(listing)
            for child in children:
                plain = child.is_file(follow_symlinks=False) and os.access(child, os.R_OK)
                if child.is_dir(follow_symlinks=False):
                    waiting.append(Path(child.path))
                elif not plain and not (links and child.is_symlink()):
                    return f"{os.path.relpath(child.path, folder)!a}, which is no plain file"
    except OSError as error:
        return f"something unreadable ({error.strerror})"
    return None


def occupied(place: Path) -> bool:
    """Whether filling `place` as a folder could overwrite something."""
    return place.exists() and (place.is_file() or any(place.iterdir()))


def size_of(folder: Path) -> int:
    """The bytes in a folder's files. Links are not followed, so shared data does not count."""
    total, waiting = 0, [] if folder.is_symlink() else [str(folder)]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as children:
            for child in children:
                if child.is_dir(follow_symlinks=False):
                    waiting.append(child.path)
                else:
                    total += child.stat(follow_symlinks=False).st_size
    return total


def remove_tree(folder: Path) -> None:
    """Remove a folder, even one that a candidate has locked or nested very deeply."""
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        subprocess.run(["chmod", "-R", "u+rwX", folder], check=False, capture_output=True)
        subprocess.run(["rm", "-rf", folder], check=False, capture_output=True)
