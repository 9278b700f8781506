"""Changes to a file's mode, owner, times, size and attributes, which Landlock does not cover.

The broker opens the file, checks that it is the job's own, and makes the change through that same
descriptor. So nothing is gained by swapping a link or an argument meanwhile.
"""

import errno
import fcntl
import os
import struct
from collections.abc import Callable

from jumar._sandbox import linux
from jumar._sandbox.broker.syscall import OwnFiles, Syscall, refusal

_XATTR_SIZE_MAX = 1 << 16
# FS_IOC_GETFLAGS, GETVERSION, FSGETXATTR and FIEMAP; FICLONE and FICLONERANGE need a writable file.
_HARMLESS_IOCTLS = (0x80086601, 0x80087601, 0x801C581F, 0xC020660B, 0x40049409, 0x4020940D)
_SETTING_IOCTLS = {0x40086602: 4, 0x401C5820: 28}  # FS_IOC_SETFLAGS and FSSETXATTR, with sizes
_AT_FLAGS = {"fchmodat": None, "futimesat": None, "fchmodat2": 3, "utimensat": 3, "fchownat": 4}
"""The calls that take a folder and a path, and where their flags are."""


class Attributes:
    def __init__(self, own: OwnFiles, redirect: Callable[[bytes], bytes]) -> None:
        self._own, self._redirect = own, redirect
        self.handlers = {
            **dict.fromkeys(("chmod", "fchmod", "fchmodat", "fchmodat2"), self._chmod),
            **dict.fromkeys(("chown", "fchown", "lchown", "fchownat"), self._chown),
            **dict.fromkeys(("utime", "utimes", "futimesat", "utimensat"), self._utime),
            **{f"{form}setxattr": self._setxattr for form in ("", "l", "f")},
            **{f"{form}removexattr": self._removexattr for form in ("", "l", "f")},
            "truncate": self._truncate,
            "ioctl": self._ioctl,
        }

    def _target(self, call: Syscall) -> tuple[bytes, list[int]]:
        """The file, in whichever way the call names it; and the arguments after that."""
        first, *rest = call.arguments
        if call.name in _AT_FLAGS:
            index, address = _AT_FLAGS[call.name], rest.pop(0)
            if not address and "utime" in call.name:
                return self._own.check(call.file(first)), rest
            folder, flags = first, call.arguments[index] if index else 0
        elif call.name.startswith(("f", "ioctl")):
            return self._own.check(call.file(first)), rest
        else:
            folder, address = linux.AT_FDCWD, first
            flags = linux.AT_NOFOLLOW if call.name.startswith("l") else 0
        path = self._redirect(call.string(address))
        return self._own.check(call.resolve(path, folder, flags)), rest

    def _chmod(self, call: Syscall) -> int | None:
        file, (mode, *_) = self._target(call)
        return linux.call("chmod", file, mode)

    def _chown(self, call: Syscall) -> int | None:
        file, (user, group, *_) = self._target(call)
        return linux.call("chown", file, user, group)

    def _truncate(self, call: Syscall) -> int | None:
        file, (size, *_) = self._target(call)
        return linux.call("truncate", file, size)

    def _utime(self, call: Syscall) -> int | None:
        file, (address, *_) = self._target(call)
        if not address:
            times = None
        elif call.name == "utimensat":
            times = call.read(address, 32)
        elif call.name == "utime":
            accessed, modified = struct.unpack("2q", call.read(address, 16))
            times = struct.pack("4q", accessed, 0, modified, 0)
        else:
            accessed, micro, modified, micro_too = struct.unpack("4q", call.read(address, 32))
            times = struct.pack("4q", accessed, 1000 * micro, modified, 1000 * micro_too)
        return linux.call("utimensat", linux.AT_FDCWD, file, times, 0)

    def _setxattr(self, call: Syscall) -> int | None:
        file, (name, value, size, flags, *_) = self._target(call)
        if size > _XATTR_SIZE_MAX:
            raise refusal(errno.E2BIG)
        return linux.call("setxattr", file, call.string(name), call.read(value, size), size, flags)

    def _removexattr(self, call: Syscall) -> int | None:
        file, (name, *_) = self._target(call)
        return linux.call("removexattr", file, call.string(name))

    def _ioctl(self, call: Syscall) -> int | None:
        request = call.arguments[1] & 0xFFFFFFFF
        if request in _HARMLESS_IOCTLS:
            return None
        if request not in _SETTING_IOCTLS:
            raise refusal(errno.ENOTTY)
        file, (_, address, *_) = self._target(call)
        opened = call.keep(os.open(file, os.O_RDONLY | os.O_NONBLOCK))
        fcntl.ioctl(opened, request, call.read(address, _SETTING_IOCTLS[request]))
        return 0
