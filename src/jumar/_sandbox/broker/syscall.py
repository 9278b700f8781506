"""A system call that waits for the broker: its arguments, the files it names, and its answer."""

import ctypes
import errno
import fcntl
import os
import re
import stat
import struct
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cached_property

from jumar._sandbox import linux
from jumar._sandbox.broker.seccomp import NUMBERS

_RECEIVE, _SEND, _ID_VALID, _ADD_FD = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
_CONTINUE = _SET_FD = 1
_PATH_MAX = 4096
_NAMES = {number: name for name, number in NUMBERS.items()}
_OWN_PROC = re.compile(rb"/proc/(?:thread-)?self(?=/)|/dev(?=/fd/)")


class NotYet(Exception):
    """The call would block the broker. It is tried again soon."""


def refusal(number: int = errno.EACCES) -> OSError:
    return OSError(number, os.strerror(number))


def int32(register: int) -> int:
    return ctypes.c_int32(register).value


class Syscall:
    """Paths are bytes, as the caller gave them. It needs no `pidfd_getfd`, which Docker denies."""

    def __init__(self, listener: int) -> None:
        received = bytearray(80)
        fcntl.ioctl(listener, _RECEIVE, received)
        self._id, self._thread, _, number, _, _, *arguments = struct.unpack("QIIiIQ6Q", received)
        self.name = _NAMES[number]
        self.arguments: list[int] = arguments
        self._listener, self.opened = listener, ExitStack()

    @property
    def waiting(self) -> bool:
        with suppress(FileNotFoundError):
            fcntl.ioctl(self._listener, _ID_VALID, struct.pack("Q", self._id))
            return True
        return False

    @property
    def cwd(self) -> bytes:
        return os.readlink(b"/proc/%d/cwd" % self._thread)

    def answer(self, result: int | None) -> None:
        """A value, or minus an error's number. None has the kernel make the call."""
        value, error = max(result or 0, 0), min(result or 0, 0)
        reply = struct.pack("QqiI", self._id, value, error, _CONTINUE * (result is None))
        self.release()
        with suppress(FileNotFoundError):  # the caller was killed
            fcntl.ioctl(self._listener, _SEND, reply)

    def release(self) -> None:
        """Close all that was opened for it."""
        self.opened.close()
        vars(self).pop("_memory", None)

    def give(self, descriptor: int, flags: int, replacing: int | None = None) -> int:
        """Copy a descriptor into the caller. Returns its number there."""
        os.set_blocking(descriptor, not flags & os.O_NONBLOCK)
        how = _SET_FD * (replacing is not None), descriptor, replacing or 0, flags & os.O_CLOEXEC
        return linux.call("ioctl", self._listener, _ADD_FD, struct.pack("Q4I", self._id, *how))

    def read(self, address: int, size: int) -> bytes:
        if len(data := self._read(address, size)) < size:
            raise refusal(errno.EFAULT)
        return data

    def string(self, address: int) -> bytes:
        text, end, _ = self._read(address, _PATH_MAX).partition(b"\0")
        if not end:
            raise refusal(errno.ENAMETOOLONG if len(text) == _PATH_MAX else errno.EFAULT)
        return text

    def write(self, address: int, data: bytes) -> None:
        os.pwrite(self._memory, data, address)

    def flags_of(self, descriptor: int) -> int:
        with open(f"/proc/{self._thread}/fdinfo/{descriptor}", "rb", buffering=0) as about:
            return int(about.read().split()[3], 8)

    def file(self, descriptor: int) -> bytes:
        """A path of the broker's to the file that the caller has open, whatever happens next."""
        link = "cwd" if int32(descriptor) == linux.AT_FDCWD else f"fd/{int32(descriptor)}"
        try:
            return self._pin(f"/proc/{self._thread}/{link}".encode(), 0)
        except FileNotFoundError:
            raise refusal(errno.EBADF) from None

    def resolve(self, path: bytes, folder: int = linux.AT_FDCWD, flags: int = 0) -> bytes:
        """Likewise to the file that a path names now. `folder` and `flags` are as in *at calls."""
        if not path:
            if flags & linux.AT_EMPTY_PATH:
                return self.file(folder)
            raise refusal(errno.ENOENT)
        if not path.startswith(b"/"):
            path = self.file(folder) + b"/" + path
        elif own := _OWN_PROC.match(path):
            path = b"/proc/%d%s" % (self._thread, path[own.end() :])
        return self._pin(path, os.O_NOFOLLOW if flags & linux.AT_NOFOLLOW else 0)

    def keep(self, descriptor: int) -> int:
        """Close it with the answer."""
        self.opened.callback(os.close, descriptor)
        return descriptor

    def _pin(self, path: bytes, flags: int) -> bytes:
        return b"/proc/self/fd/%d" % self.keep(os.open(path, os.O_PATH | flags))

    def _read(self, address: int, size: int) -> bytes:
        memory = self._memory
        try:
            return os.pread(memory, size, address) if size else b""
        except (OSError, OverflowError):
            raise refusal(errno.EFAULT) from None

    @cached_property
    def _memory(self) -> int:
        memory = self.keep(os.open(f"/proc/{self._thread}/mem", os.O_RDWR))
        if not self.waiting:  # so its id may be another process's by now
            raise refusal(errno.ESRCH)
        return memory


Handler = Callable[[Syscall], int | None]
"""Returns what `Syscall.answer` takes."""


class OwnFiles:
    """Those that a job may change: the given paths and all beneath them, but for devices."""

    def __init__(self, paths: Iterable[str]) -> None:
        real = (os.fsencode(os.path.realpath(path)) for path in paths if os.path.exists(path))
        self.paths = [path for path in real if not stat.S_ISCHR(os.stat(path).st_mode)]
        self._prefixes = tuple(path.rstrip(b"/") + b"/" for path in self.paths)

    def check(self, pinned: bytes) -> bytes:
        """Raises unless this path from `Syscall` leads to one of them, or to a nameless file."""
        where = os.readlink(pinned) + b"/"
        if where.startswith((*self._prefixes, b"pipe:", b"socket:")):
            return pinned
        if where.startswith(b"/memfd:") and not os.stat(pinned).st_nlink:
            return pinned
        raise refusal()
