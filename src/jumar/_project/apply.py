"""Writing a submission into the user's files: all of it, or none."""

import os
import shutil
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jumar._kernel.errors import InputError, JumarError
from jumar._kernel.task import Files
from jumar._project.snapshot import Snapshot


def apply_files(snapshot: Snapshot, files: Files, earlier: Iterable[Files]) -> list[str]:
    """Returns the paths written. `earlier` are this run's earlier submissions.

    A file is replaced only if it is as the run found it, or as an earlier `apply` left it. Files
    that are already right are skipped, so an `apply` that was killed can simply be repeated.
    """
    root, wanted = snapshot.root, snapshot.encode(files)
    applied = [snapshot.encode(version) for version in earlier]
    before = {path: _read(root / path) for path in wanted}
    changes = {}
    for path, data in wanted.items():
        ours = before[path] is not None and before[path] in [v.get(path) for v in applied]
        if before[path] == data:
            continue
        if before[path] == snapshot.original(path) or ours:
            changes[path] = data
        elif data != snapshot.original(path):
            raise InputError(
                f"{path} has changed since the run began, and Jumar never overwrites your edits. "
                "Nothing was written. Merge by hand from `jumar diff`, or undo your edit."
            )
    drafts = {path: (root / path).with_name(f".{Path(path).name}.jumar") for path in changes}
    done: list[str] = []
    try:
        for path, draft in drafts.items():
            _write(draft, changes[path], like=root / path)
        with _undisturbed():
            for path, draft in drafts.items():
                draft.replace(root / path)
                done.append(path)
    except OSError as error:
        for path in done:
            if (data_before := before[path]) is None:
                (root / path).unlink()
            else:
                (root / path).write_bytes(data_before)
        raise JumarError(f"Nothing was applied: {error}.") from error
    finally:
        for draft in drafts.values():
            if draft.is_file():
                draft.unlink()
    return done


def _read(file: Path) -> bytes | None:
    return file.read_bytes() if file.exists() else None


def _write(draft: Path, data: bytes, like: Path) -> None:
    draft.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    if like.exists():
        shutil.copymode(like, draft)


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Ctrl-C waits until the renames are done."""
    old = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, old)
