"""The child's seccomp filters, which send its calls to its broker and limit its sockets."""

import ctypes
import errno
import os
import socket
import struct
from enum import Flag

from jumar._sandbox import linux

# A call's number on x86-64, and on arm64 if it has one there.
_TABLE = """
    chmod 90, fchmod 91 52, fchmodat 268 53, fchmodat2 452 452, truncate 76 45, ioctl 16 29,
    chown 92, fchown 93 55, lchown 94, fchownat 260 54,
    utime 132, utimes 235, futimesat 261, utimensat 280 88,
    setxattr 188 5, lsetxattr 189 6, fsetxattr 190 7,
    removexattr 197 14, lremovexattr 198 15, fremovexattr 199 16,
    socket 41 198, bind 49 200, connect 42 203, sendto 44 206, sendmsg 46 211, sendmmsg 307 269,
    listen 50 201, socketpair 53 199,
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
_AF_NETLINK, _MSG_FASTOPEN = 16, 0x20000000

Code = list[bytes]


class Duties(Flag):
    """What a broker stands in for."""

    NONE = 0
    FILES = 1
    """Mount and IPC namespaces: it keeps a job to its own files, Unix sockets and shared memory."""
    TCP = 2
    """A network namespace."""


def install(channel: int, duties: Duties) -> None:
    """Filter this process and its descendants, and send the broker's descriptor over `channel`."""
    try:  # with this flag, of Linux 5.19, no signal makes a call run twice
        listener = _load(_FILTERS[duties], _NEW_LISTENER | _WAIT_KILLABLE_RECV)
    except OSError:
        listener = _load(_FILTERS[duties], _NEW_LISTENER)
    with socket.socket(fileno=os.dup(channel)) as spawner:
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener))
        spawner.sendmsg([b" "], [rights], _HANDOVER)
    os.close(listener)
    _load(_AFTER_HANDOVER, 0)


def limit_sockets(duties: Duties) -> None:
    """To the kinds that the job's network namespace holds, or else its broker."""
    _load(_TCP_SOCKETS if Duties.TCP in duties else _IP_SOCKETS, 0)


def _load(program: bytes, flags: int) -> int:
    if not _ARCH:
        raise OSError(f"Jumar has no seccomp filter for {os.uname().machine}")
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


def _file_rules() -> dict[str, Code]:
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
        **dict.fromkeys(("seccomp", "listen", "socketpair"), allow),
    }
    return {name: special.get(name, notify) for name in NUMBERS}


def _rules(duties: Duties) -> dict[str, Code]:
    rules, notify = _file_rules(), _end(_NOTIFY)
    if Duties.FILES not in duties:
        rules = {"prctl": rules["prctl"], "socket": _end(_ALLOW)}
    if Duties.TCP in duties:
        rules |= dict.fromkeys(("bind", "listen", "connect"), notify)
        rules["socket"] = _if_internet(notify) + rules["socket"]
    return rules


def _if_internet(body: Code) -> Code:
    return _argument(0) + _if(_EQUAL, socket.AF_INET, body) + _if(_EQUAL, socket.AF_INET6, body)


def _socket_rules(internet: Code) -> dict[str, Code]:
    """Some families, such as AF_VSOCK, pass through a network namespace. Netlink's first protocol
    only lists the devices and addresses, without which ZeroMQ aborts."""
    allow, deny = _end(_ALLOW), _end(_ERRNO | errno.EPERM)
    unix = _argument(0) + _if(_EQUAL, socket.AF_UNIX, allow)
    netlink = _if(_EQUAL, _AF_NETLINK, _argument(2) + _if(_EQUAL, 0, allow) + deny)
    return {
        "socket": unix + netlink + _if_internet(internet) + deny,
        "socketpair": unix + deny,
        "io_uring_setup": deny,
    }


def _tcp_socket_rules() -> dict[str, Code]:
    allow, deny = _end(_ALLOW), _end(_ERRNO | errno.EPERM)
    stream = _argument(1) + _op(_AND, 0xF) + _unless(_EQUAL, socket.SOCK_STREAM, deny)
    tcp = _argument(2) + _if(_EQUAL, 0, allow) + _if(_EQUAL, socket.IPPROTO_TCP, allow) + deny
    # With this flag a send connects, and Landlock may not notice.
    fast_open = _if(_ANY_BIT, _MSG_FASTOPEN, _end(_ERRNO | errno.EOPNOTSUPP)) + allow
    sends = {"sendto": 3, "sendmsg": 2, "sendmmsg": 3}
    return _socket_rules(stream + tcp) | {n: _argument(at) + fast_open for n, at in sends.items()}


def _program(rules: dict[str, Code]) -> bytes:
    absent = _end(_ERRNO | errno.ENOSYS)
    code = _op(_LOAD, 4) + _unless(_EQUAL, _ARCH, absent)
    code += _op(_LOAD, 0) + _if(_AT_LEAST, _FIRST_UNKNOWN, absent)
    for name in sorted(rules.keys() & NUMBERS.keys()):
        code += _if(_EQUAL, NUMBERS[name], rules[name])
    return b"".join(code + _end(_ALLOW))


_FILTERS = {d: _program(_rules(d)) for d in (Duties.FILES, Duties.TCP, Duties.FILES | Duties.TCP)}
_IP_SOCKETS, _TCP_SOCKETS = _program(_socket_rules(_end(_ALLOW))), _program(_tcp_socket_rules())
_AFTER_HANDOVER = _program(
    {"sendmsg": _argument(2) + _if(_EQUAL, _HANDOVER, _end(_ERRNO | errno.EINVAL)) + _end(_ALLOW)}
)
