"""Keeping a job to its own Unix sockets: those in its folders, and the abstract ones that it bound.

A job never holds a stream socket that it could connect. It gets one that is connected to nothing,
and at `bind` or `connect` the broker puts one that is listening or connected in its place. So a
call that is let through, as for TCP, cannot be turned on such a socket by another thread.

A datagram's address is checked and the call let through, since the broker cannot send on a socket
that it does not hold. Landlock closes that race where it can; see `linux.keep_to_own_sockets`.
"""

import errno
import os
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

from jumar._sandbox import linux
from jumar._sandbox.broker.syscall import NotYet, OwnFiles, Syscall, int32, refusal

_UNIX = struct.pack("H", socket.AF_UNIX)
_ADDRESS_MAX, _MESSAGES_MAX, _MESSAGE_SIZE = 128, 1024, 64


class UnixSockets:
    def __init__(self, own: OwnFiles) -> None:
        self._own = own
        self._kinds: dict[int, int] = {}  # by inode, of the sockets that may be replaced
        self._bound: set[int] = set()
        self._names: set[tuple[int, bytes]] = set()
        self.handlers = {
            "socket": self._socket,
            "bind": self._bind,
            "connect": self._connect,
            **dict.fromkeys(("sendto", "sendmsg", "sendmmsg"), self._send),
        }

    def _socket(self, call: Syscall) -> int | None:
        flags, protocol = map(int32, call.arguments[1:3])
        if (kind := flags & 0xF) not in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
            return None
        placeholder, peer = socket.socketpair(socket.AF_UNIX, kind, protocol)
        with placeholder, peer:
            self._kinds[os.fstat(placeholder.fileno()).st_ino] = kind
            return call.give(placeholder.fileno(), flags)

    def _bind(self, call: Syscall) -> int | None:
        descriptor, address, size = call.arguments[:3]
        if (name := _name(call, address, size)) is None:
            return None
        if not (kind := self._kinds.get(inode := os.stat(call.file(descriptor)).st_ino)):
            self._bound.add(inode)
            return None
        with socket.socket(socket.AF_UNIX, kind) as real, ThreadPoolExecutor(1) as thread:
            thread.submit(self._bind_inside, real, name, call.file(linux.AT_FDCWD)).result()
            real.listen(socket.SOMAXCONN)
            self._bound.add(inode := os.fstat(real.fileno()).st_ino)
            self._kinds[inode] = kind  # a client may bind before it connects
            self._names.add((kind, real.getsockname()))
            return _replace(call, real)

    def _bind_inside(self, real: socket.socket, name: bytes, cwd: bytes) -> None:
        """The name must stay as given, since servers read it back. So Landlock checks it, in a
        thread that ends with this call."""
        linux.restrict(linux.MAKE_SOCKET, 0, self._own.paths)
        os.chdir(cwd)
        try:
            real.bind(name)
        finally:
            os.chdir("/")

    def _connect(self, call: Syscall) -> int | None:
        descriptor, address, size = call.arguments[:3]
        if (name := _name(call, address, size)) is None:
            return None
        kind = self._kinds.get(os.stat(call.file(descriptor)).st_ino)
        target = self._target(call, name, kind or socket.SOCK_DGRAM)
        if not kind:
            return None
        with socket.socket(socket.AF_UNIX, kind | socket.SOCK_NONBLOCK) as real:
            try:
                real.connect(target)
            except BlockingIOError:  # the server's queue is full
                if call.flags_of(int32(descriptor)) & os.O_NONBLOCK:
                    raise
                raise NotYet from None
            return _replace(call, real)

    def _send(self, call: Syscall) -> int | None:
        _, headers, count, _, address, size = call.arguments
        addresses = [(address, size)]
        if call.name != "sendto":
            count = min(count & 0xFFFFFFFF, _MESSAGES_MAX) if call.name == "sendmmsg" else 1
            starts = range(headers, headers + count * _MESSAGE_SIZE, _MESSAGE_SIZE)
            addresses = [struct.unpack("PI", call.read(start, 12)) for start in starts]
        for address, size in addresses:
            if name := _name(call, address, size):
                self._target(call, name, socket.SOCK_DGRAM)
        return None

    def _target(self, call: Syscall, name: bytes, kind: int) -> bytes:
        """The address by which the broker reaches this socket. Raises unless it is the job's."""
        if not name.startswith(b"\0"):
            return self._own.check(call.resolve(name))
        with open("/proc/net/unix", "rb", buffering=0) as table:
            rows = [row.split(None, 7) for row in table.read().split(b"\n")]
        shown = [b"%04X" % kind, name.replace(b"\0", b"@")]
        inodes = {int(row[6]) for row in rows if row[4::3] == shown}
        # The table shows two names alike if one has a zero byte where the other has an @.
        if inodes & self._bound and (kind == socket.SOCK_DGRAM or (kind, name) in self._names):
            return name
        raise refusal(errno.EACCES if inodes else errno.ECONNREFUSED)


def _name(call: Syscall, address: int, size: int) -> bytes | None:
    """None if this is no Unix socket's address."""
    raw = call.read(address, min(size & 0xFFFFFFFF, _ADDRESS_MAX)) if address else b""
    if not raw.startswith(_UNIX):
        return None
    return raw[2:] if raw[2:3] == b"\0" else raw[2:].partition(b"\0")[0]


def _replace(call: Syscall, real: socket.socket) -> int:
    descriptor = int32(call.arguments[0])
    call.give(real.fileno(), call.flags_of(descriptor), replacing=descriptor)
    return 0
