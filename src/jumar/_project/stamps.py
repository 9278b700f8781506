"""Noticing that a file or folder which trials read in place has changed."""

import hashlib
import os
import stat
from pathlib import Path

_LARGEST_HASHED = 512 << 20


def stamp(path: Path) -> str:
    """Quick, and changes whenever anything is written."""
    stats = [file.stat() for file in _files(path)]
    size, newest = sum(s.st_size for s in stats), max((s.st_mtime_ns for s in stats), default=0)
    return f"{len(stats)} files, {size} bytes, {newest}"


def content_hash(path: Path) -> str:
    """Empty if there is too much to read."""
    files, whole = _files(path), hashlib.sha256()
    if sum(file.stat().st_size for file in files) > _LARGEST_HASHED:
        return ""
    for file in files:
        whole.update(os.fsencode(file.relative_to(path)) + file_hash(file).encode())
    return whole.hexdigest()


def file_hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _files(path: Path) -> list[Path]:
    below = sorted(Path(top, name) for top, _, names in os.walk(path) for name in names)
    return [file for file in [path, *below] if file.is_file() and "__pycache__" not in file.parts]


def is_executable(file: Path) -> bool:
    return file.is_file() and bool(file.stat().st_mode & stat.S_IXUSR)
