"""What Landlock leaves open, closed with Linux's own calls. Runs in the child, before `exec`."""

import ctypes
import os
import stat
import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

_libc = ctypes.CDLL(None, use_errno=True)

_PR_SET_PDEATHSIG, _PR_CAPBSET_DROP, _PR_SET_CHILD_SUBREAPER = 1, 24, 36
_PR_SET_NO_NEW_PRIVS, _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_CLEAR_ALL = 38, 47, 4
_CAPABILITY_VERSION_3 = 0x20080522
_CLONE_NEWNS, _CLONE_NEWIPC, _CLONE_NEWUSER = 0x20000, 0x8000000, 0x10000000
_MS_NOSUID, _MS_NODEV, _MS_BIND, _MS_REC, _MS_PRIVATE = 2, 4, 0x1000, 0x4000, 0x40000
_SYS_MOUNT_SETATTR, _AT_RECURSIVE, _MOUNT_ATTR_RDONLY = 442, 0x8000, 1
_SYS_LANDLOCK_CREATE, _SYS_LANDLOCK_ADD_RULE, _SYS_LANDLOCK_RESTRICT = 444, 445, 446
MAKE_SOCKET, _REFER, _RESOLVE_UNIX, _SCOPE_ABSTRACT_UNIX = 1 << 9, 1 << 13, 1 << 16, 1
_SYS_PIDFD_SEND_SIGNAL, _SYS_PIDFD_OPEN = 424, 434
_BIND_TCP, _CONNECT_TCP = 1, 2
AT_FDCWD, AT_NOFOLLOW, AT_EMPTY_PATH = -100, 0x100, 0x1000
SHARED_MEMORY = "/dev/shm"


def call(function: str, *arguments: object) -> int:
    """One of the C library's. Python has many of them only if its builder's library did."""
    words = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    if (result := int(getattr(_libc, function)(*words))) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def open_process(pid: int) -> int:
    """A descriptor that is readable once the process has ended, and never means another one."""
    return call("syscall", _SYS_PIDFD_OPEN, pid, 0)


def signal_process(descriptor: int, signal: int) -> None:
    call("syscall", _SYS_PIDFD_SEND_SIGNAL, descriptor, int(signal), 0, 0)


def adopt_orphans() -> None:
    """Make this process the parent of any descendant whose own parent has gone."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def die_with_parent(signal: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal)


def drop_capabilities() -> None:
    """As root, these would let a process read the environment of its parents, keys and all."""
    with suppress(OSError):  # past the last one; or we never had any to drop
        for capability in range(64):
            _prctl(_PR_CAPBSET_DROP, capability)
    with suppress(OSError):
        _prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_CLEAR_ALL)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    call("capset", header, (ctypes.c_uint32 * 6)())
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)


def restrict(access: int, scopes: int, allowed: Iterable[str | bytes], tcp: int = 0) -> None:
    """One more layer of Landlock, on this thread: it has `access` only beneath the `allowed`."""
    rules = call("syscall", _SYS_LANDLOCK_CREATE, struct.pack("3Q", access, tcp, scopes), 24, 0)
    for path in filter(os.path.exists, allowed):
        if rights := access if os.path.isdir(path) else access & _RESOLVE_UNIX:
            rule = struct.pack("=Qi", rights, beneath := os.open(path, os.O_PATH))
            call("syscall", _SYS_LANDLOCK_ADD_RULE, rules, 1, rule, 0)
            os.close(beneath)
    call("syscall", _SYS_LANDLOCK_RESTRICT, rules, 0)
    os.close(rules)


def keep_to_own_sockets(writable: Iterable[str]) -> None:
    """As far as this kernel's Landlock can: abstract ones from version 6, the rest from 9."""
    version = call("syscall", _SYS_LANDLOCK_CREATE, None, 0, 1)
    if version >= 6:  # a layer that does not grant moves between folders forbids them
        restrict(_REFER | _RESOLVE_UNIX * (version >= 9), _SCOPE_ABSTRACT_UNIX, writable)


def deny_tcp(writable: Iterable[str]) -> None:
    """No bind and no connect, from Landlock's version 4."""
    restrict(_REFER, 0, writable, _BIND_TCP | _CONNECT_TCP)


def enter_namespaces(
    writable: Iterable[str], covered: Iterable[str], layers: Sequence[str] = ()
) -> None:
    """Take a private view of the machine.

    Landlock does not stop `chmod`, `utime` or `setxattr`, so every mount becomes read-only but for
    the `writable` paths. It does not stop a connection to a Unix socket, so the `covered` ones are
    mounted over. And shared memory becomes the process's own, so no trial can signal the next.
    """
    user, group = os.getuid(), os.getgid()
    try:
        call("unshare", _CLONE_NEWNS | _CLONE_NEWIPC)
    except OSError:
        call("unshare", _CLONE_NEWUSER | _CLONE_NEWNS | _CLONE_NEWIPC)
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    _mount(None, "/", None, _MS_REC | _MS_PRIVATE)
    if layers:
        base, top, spare = layers
        # `volatile`, or unmounting would flush the whole file system.
        options = f"lowerdir={base},upperdir={top},workdir={spare},volatile,userxattr"
        _mount("overlay", top, "overlay", 0, options)
    for socket in covered:
        with suppress(OSError):  # it may have gone, or be out of this user's reach anyway
            cover(socket, "/dev/null")
    folders = [path for path in writable if os.path.isdir(path) and path != SHARED_MEMORY]
    for folder in folders:
        _mount(folder, folder, None, _MS_BIND | _MS_REC)
    _set_read_only("/", True)
    for folder in folders:
        _set_read_only(folder, False)
    _mount("tmpfs", SHARED_MEMORY, "tmpfs", _MS_NOSUID | _MS_NODEV)


def cover(path: str, by: str) -> None:
    _mount(by, path, None, _MS_BIND)


def open_own_proc() -> None:
    """In the private view, make processes' own parts of /proc writable, but not the machine's."""
    for name in ("sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "driver", "mtrr"):
        if os.path.exists(path := f"/proc/{name}"):
            _mount(path, path, None, _MS_BIND | _MS_REC)  # a mount of its own stays read-only
    _set_read_only("/proc", False)


def listening_sockets() -> list[str]:
    """The Unix sockets on this machine that have a path, such as Docker's and ssh-agent's."""
    with open("/proc/net/unix", "rb", buffering=0) as table:
        rows = [row for row in table.read().split(b"\n") if b" /" in row]
    paths = {os.fsdecode(row[row.index(b" /") + 1 :]) for row in rows}
    sockets = []
    for path in sorted(paths):
        with suppress(OSError):
            if stat.S_ISSOCK(os.stat(path).st_mode):
                sockets.append(path)
    return sockets


def _set_read_only(path: str, on: bool) -> None:
    flags = (_MOUNT_ATTR_RDONLY, 0) if on else (0, _MOUNT_ATTR_RDONLY)
    attributes, how = struct.pack("4Q", *flags, 0, 0), _AT_RECURSIVE if on else 0
    name = os.fsencode(path)
    call("syscall", _SYS_MOUNT_SETATTR, AT_FDCWD, name, how, attributes, len(attributes))


def _mount(
    source: str | None, target: str, kind: str | None, flags: int, options: str | None = None
) -> None:
    *names, data = (name and os.fsencode(name) for name in (source, target, kind, options))
    call("mount", *names, flags, data)


def _prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)
