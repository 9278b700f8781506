"""A /dev/shm of a job's own, with no mount.

Landlock grants the job only one folder in the real /dev/shm. The broker makes there what the job
asks to make in /dev/shm itself. Calls that only read are too frequent to send to the broker, so for
them it leaves a link under the name asked for, which Landlock lets no other job read through.
"""

import ctypes
import errno
import fcntl
import glob
import os
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from jumar._sandbox import linux
from jumar._sandbox.broker.seccomp import NUMBERS
from jumar._sandbox.broker.syscall import OwnFiles, Syscall, int32, refusal

_REAL = os.fsencode(linux.SHARED_MEMORY)
_PREFIX, _NEW_SECONDS = "jumar-shm-", 60
_AT_REMOVEDIR = 0x200
_STAT_SIZE = 144 if os.uname().machine == "x86_64" else 128
CALLS = {
    **dict.fromkeys(("open", "creat", "openat"), "_open"),
    **dict.fromkeys(("lstat", "newfstatat"), "_lstat"),
    **dict.fromkeys(("mkdir", "mkdirat"), "_mkdir"),
    **dict.fromkeys(("rmdir", "unlink", "unlinkat"), "_remove"),
    **dict.fromkeys(("link", "linkat", "rename", "renameat", "renameat2"), "_move"),
}


class SharedMemory:
    def __init__(self, granted: Iterable[str]) -> None:
        """What is `granted` beneath the real /dev/shm stays where it is."""
        self.folder = tempfile.mkdtemp(prefix=_PREFIX, dir=linux.SHARED_MEMORY)
        self._folder, self._own = os.fsencode(self.folder), OwnFiles([self.folder])
        inside = (p for p in (*granted, self.folder) if p.startswith(f"{linux.SHARED_MEMORY}/"))
        self._kept = {os.fsencode(path.split("/")[3]) for path in inside}
        self._lock = os.open(self.folder, os.O_DIRECTORY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.handlers = {name: getattr(self, method) for name, method in CALLS.items()}

    def redirect(self, path: bytes) -> bytes:
        parts = self._parts(path)
        return path if parts is None else b"/".join([self._folder, *parts])

    def close(self) -> None:
        """Once the job's processes have ended."""
        _remove_folder(self._folder)
        os.close(self._lock)

    def _parts(self, path: bytes) -> list[bytes] | None:
        """None if the path is not one to redirect."""
        if not path.startswith(_REAL):
            return None
        _, shm, *parts = (part for part in path.split(b"/") if part not in (b"", b"."))
        kept = shm != b"shm" or b".." in parts or self._kept.intersection(parts[:1])
        return None if kept else parts

    def _entry(self, call: Syscall, address: int) -> bytes | None:
        """The broker's path for it. No link in it leads outside, unless its last part is one."""
        try:
            path = call.string(address)
            parts = self._parts(path if path[:1] in b"/" else b"%s/%s" % (call.cwd, path))
        except OSError:
            return None
        if parts is None:
            return None
        *above, name = parts or [b"."]
        folder = self._own.check(call.resolve(b"/".join([self._folder, *above, b"."])))
        if len(parts) == 1:
            call.opened.callback(self._show, name)
        return b"%s/%s" % (folder, name)

    def _show(self, name: bytes) -> None:
        """Have a link for just as long as the job has a file by this name."""
        if not os.path.lexists(own := os.path.join(self._folder, name)):
            _remove_link(self._folder, name)
            return
        with suppress(OSError):  # it is there already, or another program has that name
            os.symlink(own, os.path.join(_REAL, name))

    def _open(self, call: Syscall) -> int | None:
        address, flags, mode, *_ = _after_folder(call)
        if call.name == "creat":
            flags, mode = os.O_CREAT | os.O_WRONLY | os.O_TRUNC, flags
        if flags & os.O_PATH or not (path := self._entry(call, address)):
            return None
        safe = int32(flags) | os.O_NOFOLLOW | os.O_NONBLOCK
        if not flags & os.O_NOFOLLOW and os.path.islink(path):
            return None
        return call.give(call.keep(os.open(path, safe, mode & 0o7777)), flags)

    def _lstat(self, call: Syscall) -> int | None:
        address, result, *_ = _after_folder(call)
        if not (path := self._entry(call, address)):
            return None
        status = ctypes.create_string_buffer(_STAT_SIZE)
        linux.call("syscall", NUMBERS["newfstatat"], 0, path, status, linux.AT_NOFOLLOW)
        call.write(result, status.raw)
        return 0

    def _mkdir(self, call: Syscall) -> int | None:
        address, mode, *_ = _after_folder(call)
        path = self._entry(call, address)
        return linux.call("mkdir", path, mode) if path else None

    def _remove(self, call: Syscall) -> int | None:
        address, flags, *_ = _after_folder(call)
        flags = {"rmdir": _AT_REMOVEDIR, "unlink": 0}.get(call.name, flags)
        path = self._entry(call, address)
        return linux.call("unlinkat", linux.AT_FDCWD, path, flags) if path else None

    def _move(self, call: Syscall) -> int | None:
        addresses = call.arguments[:2] if call.name in ("link", "rename") else call.arguments[1:4:2]
        old, new = (self._entry(call, address) for address in addresses)
        if not old and not new:
            return None
        if not old or not new:
            raise refusal(errno.EXDEV)
        flags = call.arguments[4] if call.name == "renameat2" else 0
        number = NUMBERS["linkat" if call.name.startswith("link") else "renameat2"]
        return linux.call("syscall", number, 0, old, 0, new, flags)


def _after_folder(call: Syscall) -> list[int]:
    has_folder = call.name.endswith("at") and call.name != "creat"
    return call.arguments[1:] if has_folder else call.arguments


def remove_abandoned() -> None:
    """The folders of spawners that were killed. One that is in use is locked, or only just made."""
    for folder in glob.glob(os.fsencode(f"{linux.SHARED_MEMORY}/{_PREFIX}*")):
        with suppress(OSError), ExitStack() as opened:
            opened.callback(os.close, lock := os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW))
            status = os.fstat(lock)
            if status.st_uid == os.getuid() and time.time() - status.st_mtime > _NEW_SECONDS:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove_folder(folder)


def _remove_folder(folder: bytes) -> None:
    for name in os.listdir(_REAL):
        _remove_link(folder, name)
    with suppress(OSError, RecursionError):
        os.chmod(folder, 0o700)
        for parent, inner, _ in os.walk(folder):
            for path in (os.path.join(parent, name) for name in inner):
                if not os.path.islink(path):
                    os.chmod(path, 0o700)
        shutil.rmtree(folder)


def _remove_link(folder: bytes, name: bytes) -> None:
    with suppress(OSError):
        if os.readlink(link := os.path.join(_REAL, name)) == os.path.join(folder, name):
            os.unlink(link)
