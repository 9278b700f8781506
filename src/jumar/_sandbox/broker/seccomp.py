"""The seccomp filter that sends a job's system calls to its broker. Runs in the child."""

import ctypes
import errno
import os
import socket
import struct

from jumar._sandbox import linux

# A call's number on x86-64, and on arm64 if it has one there.
_TABLE = """
    chmod 90, fchmod 91 52, fchmodat 268 53, fchmodat2 452 452, truncate 76 45, ioctl 16 29,
    chown 92, fchown 93 55, lchown 94, fchownat 260 54,
    utime 132, utimes 235, futimesat 261, utimensat 280 88,
    setxattr 188 5, lsetxattr 189 6, fsetxattr 190 7,
    removexattr 197 14, lremovexattr 198 15, fremovexattr 199 16,
    socket 41 198, bind 49 200, connect 42 203, sendto 44 206, sendmsg 46 211, sendmmsg 307 269,
    open 2, creat 85, openat 257 56, lstat 6, newfstatat 262 79, mkdir 83, mkdirat 258 34,
    rmdir 84, unlink 87, unlinkat 263 35, link 86, linkat 265 37,
    rename 82, renameat 264 38, renameat2 316 276,
    shmget 29 194, shmat 30 196, shmctl 31 195, semget 64 190, semop 65 193, semctl 66 191,
    semtimedop 220 192, msgget 68 186, msgsnd 69 189, msgrcv 70 188, msgctl 71 187,
    mq_open 240 180, mq_unlink 241 181, openat2 437 437,
    io_uring_setup 425 425, io_uring_enter 426 426, io_uring_register 427 427,
    prctl 157 167, seccomp 317 277
"""
_COLUMN, _ARCH = {"x86_64": (1, 0xC000003E), "aarch64": (2, 0xC00000B7)}.get(
    os.uname().machine, (3, 0)
)
NUMBERS = {
    row[0]: int(row[_COLUMN]) for row in map(str.split, _TABLE.split(",")) if len(row) > _COLUMN
}
_FIRST_UNKNOWN = 463
"""From here on are setxattrat, file_setattr, whatever comes later, and the x32 ABI. Programs fall
back from all of them, as they must on an older kernel."""
_ABSENT = ("openat2", "mq_open", "mq_unlink", *(n for n in NUMBERS if n.startswith("io_uring")))
_FILE_SYSTEM_IOCTLS = (*b"fvXr", 0x94, 0xBC, 0xCF, 0xF5)  # then btrfs, bcachefs, CIFS and F2FS
_HANDOVER = socket.MSG_PEEK | socket.MSG_TRUNC | socket.MSG_WAITALL
"""Flags that mean nothing to a sender. They mark the one `sendmsg` that no broker could answer."""

_LOAD, _AND, _EQUAL, _AT_LEAST, _ANY_BIT, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x45, 0x06
_ALLOW, _NOTIFY, _ERRNO = 0x7FFF0000, 0x7FC00000, 0x50000
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE_RECV, _PR_SET_DUMPABLE = 1, 8, 32, 4

Code = list[bytes]


def install(channel: int) -> None:
    """Filter this process and its descendants, and send the broker's descriptor over `channel`."""
    if not _ARCH:
        raise OSError(f"Jumar has no seccomp filter for {os.uname().machine}")
    try:  # with this flag, of Linux 5.19, no signal makes a call run twice
        listener = _load(_FILTER, _NEW_LISTENER | _WAIT_KILLABLE_RECV)
    except OSError:
        listener = _load(_FILTER, _NEW_LISTENER)
    with socket.socket(fileno=os.dup(channel)) as spawner:
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener))
        spawner.sendmsg([b" "], [rights], _HANDOVER)
    os.close(listener)
    _load(_AFTER_HANDOVER, 0)


def _load(program: bytes, flags: int) -> int:
    code = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
    return linux.call("syscall", NUMBERS["seccomp"], _SET_MODE_FILTER, flags, header)


def _op(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> Code:
    return [struct.pack("HBBI", code, skip_if_true, skip_if_false, value & 0xFFFFFFFF)]


def _end(action: int) -> Code:
    return _op(_RETURN, action)


def _argument(index: int, *, high: bool = False) -> Code:
    return _op(_LOAD, 16 + 8 * index + 4 * high)


def _if(test: int, value: int, body: Code) -> Code:
    return _op(test, value, 0, len(body)) + body


def _unless(test: int, value: int, body: Code) -> Code:
    return _op(test, value, len(body), 0) + body


def _rules() -> dict[str, Code]:
    """Each ends in an action. Calls that only serve /dev/shm are let through wherever their
    registers allow it, as they are frequent, and Landlock guards them."""
    allow, notify = _end(_ALLOW), _end(_NOTIFY)
    whole_path = _argument(0) + _unless(_EQUAL, linux.AT_FDCWD, allow)

    def opening(flags: int, first: Code) -> Code:
        # Before Linux 6.2, Landlock lets a file be truncated as it is opened for anything else.
        writes = _if(_EQUAL, os.O_WRONLY, first + notify) + _if(_EQUAL, os.O_RDWR, first + notify)
        return [
            *_argument(flags) + _op(_AND, 3) + writes,
            *_argument(flags) + _if(_ANY_BIT, os.O_TRUNC, _end(_ERRNO | errno.EACCES)),
            *_if(_ANY_BIT, os.O_CREAT | os.O_NOFOLLOW, first + notify) + allow,
        ]

    ioctls = [op for kind in _FILE_SYSTEM_IOCTLS for op in _if(_EQUAL, kind << 8, notify)]
    addressed = _unless(_EQUAL, 0, notify)
    special = {
        **dict.fromkeys(_ABSENT, _end(_ERRNO | errno.ENOSYS)),
        **dict.fromkeys(("mkdirat", "unlinkat", "linkat", "renameat"), whole_path + notify),
        "renameat2": whole_path + notify,
        "open": opening(1, []),
        "openat": opening(2, whole_path),
        "newfstatat": whole_path + _argument(3) + _if(_ANY_BIT, linux.AT_NOFOLLOW, notify) + allow,
        "ioctl": _argument(1) + _op(_AND, 0xFF00) + ioctls + allow,
        "socket": _argument(0) + _if(_EQUAL, socket.AF_UNIX, notify) + allow,
        "sendto": _argument(4) + addressed + _argument(4, high=True) + addressed + allow,
        "sendmsg": _argument(2) + _if(_EQUAL, _HANDOVER, allow) + notify,
        # The broker could not read the arguments of a process that was not dumpable.
        "prctl": _argument(0) + _if(_EQUAL, _PR_SET_DUMPABLE, _end(_ERRNO)) + allow,
        "seccomp": allow,
    }
    return {name: special.get(name, notify) for name in NUMBERS}


def _program(rules: dict[str, Code]) -> bytes:
    absent = _end(_ERRNO | errno.ENOSYS)
    code = _op(_LOAD, 4) + _unless(_EQUAL, _ARCH, absent)
    code += _op(_LOAD, 0) + _if(_AT_LEAST, _FIRST_UNKNOWN, absent)
    for name in sorted(rules.keys() & NUMBERS.keys()):
        code += _if(_EQUAL, NUMBERS[name], rules[name])
    return b"".join(code + _end(_ALLOW))


_FILTER = _program(_rules())
_AFTER_HANDOVER = _program(
    {"sendmsg": _argument(2) + _if(_EQUAL, _HANDOVER, _end(_ERRNO | errno.EINVAL)) + _end(_ALLOW)}
)
