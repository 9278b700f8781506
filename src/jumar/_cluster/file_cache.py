"""A node's store of task files, by hash. It outlives a run, so that no file need travel twice."""

import fcntl
import os
import platform
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from jumar._cluster.manifest import ManifestItem
from jumar._kernel.errors import InputError
from jumar._project.stamps import file_hash
from jumar._project.workspace import remove_tree

KEPT_SECONDS = 7 * 24 * 3600

Piece = tuple[str, bytes, bool]
"""A blob's name, its next bytes, and whether they are its last."""


class FileCache:
    def __init__(self) -> None:
        # Nodes may share a temporary folder, but not its locks.
        name = f"jumar-depot-{os.getuid()}-{zlib.crc32(platform.node().encode()):x}"
        self.home = Path(tempfile.gettempdir()).resolve() / name
        self.home.mkdir(0o700, exist_ok=True)
        if (status := self.home.lstat()).st_uid != os.getuid() or status.st_mode & 0o077:
            raise InputError(f"{self.home} would hold hidden files, but others can use it.")
        self._blobs = self.home / "blobs"
        self._blobs.mkdir(exist_ok=True)
        lock = _locked(self.home, wait=True)
        self._sweep()
        self.scratch = Path(tempfile.mkdtemp(prefix="w", dir=self.home))
        self._held = _locked(self.scratch, wait=False)
        os.close(lock)

    def missing(self, blobs: Iterable[str]) -> list[str]:
        absent = []
        for blob in blobs:
            try:
                os.utime(self._blobs / blob)  # so that it is kept
            except FileNotFoundError:
                absent.append(blob)
                (self.scratch / blob).unlink(missing_ok=True)  # half of it may have come
        return absent

    def take(self, pieces: Iterable[Piece]) -> None:
        for blob, data, last in pieces:
            with (draft := self.scratch / blob).open("ab") as file:
                file.write(data)
            if last:
                if file_hash(draft) != blob.partition(".")[0]:
                    raise InputError("One of the task's files changed while it was sent to a node.")
                draft.chmod(0o500 if blob.endswith(".x") else 0o400)
                draft.replace(self._blobs / blob)

    def assemble(self, items: Iterable[ManifestItem], tree: Path) -> None:
        for item in items:
            (place := tree / item.path).parent.mkdir(parents=True, exist_ok=True)
            if item.copy:
                shutil.copyfile(self._blobs / item.blob, place)
                place.chmod(item.copy[0])
                os.utime(place, ns=(item.copy[1], item.copy[1]))
            elif item.blob:
                try:
                    place.hardlink_to(self._blobs / item.blob)
                except OSError:  # too many files have this content
                    shutil.copy(self._blobs / item.blob, place)
            elif item.target:
                place.symlink_to(item.target)
            else:
                place.mkdir()

    def close(self) -> None:
        remove_tree(self.scratch)

    def _sweep(self) -> None:
        """Remove what killed workers left, and files that no run has wanted for a week."""
        for scratch in self.home.glob("w*"):
            with suppress(BlockingIOError, FileNotFoundError):
                os.close(_locked(scratch, wait=False))
                remove_tree(scratch)
        for blob in os.scandir(self._blobs):
            if blob.stat().st_mtime < time.time() - KEPT_SECONDS:
                os.unlink(blob)


def _locked(folder: Path, *, wait: bool) -> int:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
