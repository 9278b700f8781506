"""Writing a submission into the user's files: all of it, or none."""

import fcntl
import os
import shutil
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.task import Version
from jumar._project.config import FOLDER
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import is_executable
from jumar._project.workspace import set_executable


@dataclass(frozen=True)
class _Content:
    data: bytes
    executable: bool


def apply_files(snapshot: Snapshot, wanted: Version, earlier: Sequence[Version]) -> list[str]:
    """Returns the paths changed. `earlier` are this run's candidates that may be on disk.

    A file is replaced only if it is as the run found it, or as an earlier `apply` left it. Files
    that are already right are skipped, so an `apply` that was killed can simply be repeated.
    """
    root, versions = snapshot.root, (wanted, *earlier)
    paths = {*snapshot.changeable, *(path for version in versions for path in version.files)}
    with _alone(root):
        for path in paths:
            _remove_spares(root / path)
        changes = dict(_changes(snapshot, sorted(paths), versions))
        _replace_all({root / path: content for path, content in changes.items()})
    return list(changes)


def _changes(
    snapshot: Snapshot, paths: list[str], versions: Sequence[Version]
) -> Iterator[tuple[str, _Content | None]]:
    """None removes a file: one that the submission deletes, or that only an earlier one had."""
    wanted, *applied = (snapshot.encode(version.files) for version in versions)
    for path in paths:
        file, original, data = snapshot.root / path, snapshot.original(path), wanted.get(path)
        before = file.read_bytes() if file.exists() else None
        was = executable = is_executable(file)
        if before is None or any(path in version.modes for version in versions):
            executable = versions[0].modes.get(path, is_executable(snapshot.folder / path))
        if before not in (data, original, *(version.get(path) for version in applied)):
            if data == original:
                continue
            raise InputError(
                f"{path} has changed since the run began, and Jumar never overwrites your edits. "
                "Nothing was written. Merge by hand from `jumar diff`, or undo your edit."
            )
        if before != data or (data is not None and was != executable):
            yield path, None if data is None else _Content(data, executable)


def _replace_all(changes: dict[Path, _Content | None]) -> None:
    """All writing comes first, so that both the change and its undoing need only renames."""
    folders = {folder for file in changes for folder in file.parents if not folder.exists()}
    try:
        for folder in sorted(folders):
            folder.mkdir()
            _own_like(folder, folder.parent)
        for file, content in changes.items():
            if file.exists():
                _write(_spare(file, "old"), file.read_bytes(), like=file)
                shutil.copystat(file, _spare(file, "old"))
            if content:
                _write(_spare(file, "new"), content.data, like=file)
                set_executable(_spare(file, "new"), content.executable)
        with _undisturbed():
            _swap(changes)
    except OSError as error:
        raise JumarError(f"Nothing was applied: {error}.") from error
    finally:
        for file in changes:
            _remove_spares(file)
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # it stays if a file was put in it
                folder.rmdir()


def _swap(changes: dict[Path, _Content | None]) -> None:
    done: list[Path] = []
    try:
        for file, content in changes.items():
            if content is None:
                file.unlink()
            else:
                _spare(file, "new").replace(file)
            done.append(file)
    except OSError as error:
        if stuck := [str(file) for file in done if not _restore(file)]:
            raise JumarError(
                f"Only {', '.join(stuck)} changed, and that could not be undone: {error}. "
                "Mend the cause, then apply again."
            ) from error
        raise


def _restore(file: Path) -> bool:
    try:
        if _spare(file, "old").exists():
            _spare(file, "old").replace(file)
        else:
            file.unlink()
    except OSError:
        return False
    return True


def _spare(file: Path, version: str) -> Path:
    return file.with_name(f".{file.name}.{version}.jumar")


def _remove_spares(file: Path) -> None:
    for version in ("old", "new"):
        with suppress(OSError):
            _spare(file, version).unlink()


def _write(spare: Path, data: bytes, like: Path) -> None:
    with spare.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    _own_like(spare, like if like.exists() else like.parent)
    if like.exists():
        shutil.copymode(like, spare)


def _own_like(path: Path, like: Path) -> None:
    """Root can keep the owner, and any member of the group can keep that."""
    for user, group in ((like.stat().st_uid, -1), (-1, like.stat().st_gid)):
        with suppress(PermissionError):
            os.chown(path, user, group)


@contextmanager
def _alone(root: Path) -> Iterator[None]:
    """Two at once, even of different runs, could each write half of the files."""
    with (root / FOLDER / "apply.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Ctrl-C waits until the renames are done."""
    old = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, old)
