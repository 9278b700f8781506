"""Writing a submission into the user's files: all of it, or none."""

import fcntl
import os
import shutil
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.task import Files
from jumar._project.snapshot import Snapshot
from jumar._project.store import FOLDER


def apply_files(snapshot: Snapshot, files: Files, earlier: Iterable[Files]) -> list[str]:
    """Returns the paths changed. `earlier` are this run's earlier submissions.

    A file is replaced only if it is as the run found it, or as an earlier `apply` left it. Files
    that are already right are skipped, so an `apply` that was killed can simply be repeated.
    """
    root, wanted = snapshot.root, snapshot.encode(files)
    applied = [snapshot.encode(version) for version in earlier]
    with _alone(root):
        for path in {*wanted, *(path for version in applied for path in version)}:
            _remove_spares(root / path)
        changes = _changes(snapshot, wanted, applied)
        _replace_all({root / path: data for path, data in changes.items()})
    return list(changes)


def _changes(
    snapshot: Snapshot, wanted: dict[str, bytes], applied: list[dict[str, bytes]]
) -> dict[str, bytes | None]:
    """None removes a file that only an earlier submission had: it was not judged with this one."""
    added = {path for version in applied for path in version if snapshot.original(path) is None}
    changes = {}
    for path in [*wanted, *sorted(added - wanted.keys())]:
        before, data = _read(snapshot.root / path), wanted.get(path)
        ours = before is not None and before in [version.get(path) for version in applied]
        if before == data:
            continue
        if before == snapshot.original(path) or ours:
            changes[path] = data
        elif data != snapshot.original(path):
            raise InputError(
                f"{path} has changed since the run began, and Jumar never overwrites your edits. "
                "Nothing was written. Merge by hand from `jumar diff`, or undo your edit."
            )
    return changes


def _replace_all(changes: dict[Path, bytes | None]) -> None:
    """All writing comes first, so that both the change and its undoing need only renames."""
    folders = {folder for file in changes for folder in file.parents if not folder.exists()}
    try:
        for file, data in changes.items():
            if file.exists():
                _write(_spare(file, "old"), file.read_bytes(), like=file)
                shutil.copystat(file, _spare(file, "old"))
            if data is not None:
                _write(_spare(file, "new"), data, like=file)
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


def _swap(changes: dict[Path, bytes | None]) -> None:
    done: list[Path] = []
    try:
        for file, data in changes.items():
            if data is None:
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


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None


def _write(spare: Path, data: bytes, like: Path) -> None:
    spare.parent.mkdir(parents=True, exist_ok=True)
    with spare.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if like.exists():
        shutil.copymode(like, spare)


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
