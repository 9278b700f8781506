"""What stands in for a network namespace: TCP between a job's own processes, and to nothing else.

Landlock lets the job neither bind nor connect. The broker makes each of its sockets, tied to the
loopback device, and keeps a copy until it has bound or connected that for the job.

Whichever address of this machine the job names, it gets one in 127.0.0.0/8 that was drawn for it
alone, so jobs do not compete for a port. Only a listener on all addresses could also answer there.
So before it connects, the broker takes the same port on a spare address: the kernel refuses that
if there is such a listener, and from then on refuses any such listener.
"""

import errno
import os
import socket
import struct
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Address, IPv6Address

from jumar._sandbox.broker.syscall import Handler, NotYet, Syscall, int32, refusal

_MOST_KEPT = 256
_LOCALHOST = IPv4Address("127.0.0.1")
_PENDING = (errno.EINPROGRESS, errno.EALREADY)

Address = IPv4Address | IPv6Address


class Tcp:
    def __init__(self, ports: Collection[int]) -> None:
        """`ports` are those of the machine's own loopback that the job may also connect to."""
        self._granted = ports
        first = IPv4Address("127.128.0.0") + 4 * (int.from_bytes(os.urandom(4)) % (1 << 21))
        # A server may take one port for IPv4 and for IPv6, so each has an address.
        self._for_v4, self._for_v6, self._spare = first, first + 1, first + 2
        self._families: dict[int, int] = {}  # by inode, of all the job's sockets
        self._copies: dict[int, socket.socket] = {}
        self._connected: set[int] = set()
        self._bound: set[tuple[IPv4Address, int]] = set()
        self._guards: dict[int, socket.socket] = {}

    def close(self) -> None:
        for kept in (*self._copies.values(), *self._guards.values()):
            kept.close()

    def before(self, others: dict[str, Handler]) -> dict[str, Handler]:
        """Its handlers. They pass the calls on any other kind of socket to `others`."""

        def handle(own: Callable[[Syscall, int], int | None], call: Syscall) -> int | None:
            if call.name == "socket":
                number = int32(call.arguments[0])
                ours = number in (socket.AF_INET, socket.AF_INET6)
            else:
                number = os.stat(call.file(call.arguments[0])).st_ino
                ours = number in self._families
            if ours:
                return own(call, number)
            return others[call.name](call) if call.name in others else None

        own = {"socket": self._socket, "bind": self._bind, "listen": self._listen}
        return {
            name: partial(handle, one) for name, one in (own | {"connect": self._connect}).items()
        }

    def _socket(self, call: Syscall, family: int) -> int:
        return call.give(self._copies[self._make(family)].fileno(), int32(call.arguments[1]))

    def _bind(self, call: Syscall, inode: int) -> int:
        address, port = self._address(call, inode)
        if not _is_local(address):
            raise refusal(errno.EADDRNOTAVAIL)
        if not (real := self._copies.get(inode)):
            raise refusal(errno.EINVAL)
        v6_only = address.version == 6 and (
            not address.is_unspecified or real.getsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY)
        )
        self._place(inode, self._for_v6 if v6_only else self._for_v4, port)
        return 0

    def _listen(self, call: Syscall, inode: int) -> None:
        if inode in self._copies:  # the kernel would bind it to all addresses
            self._place(inode, self._for_v4, 0)

    def _place(self, inode: int, address: IPv4Address, port: int) -> None:
        real = self._copies[inode]
        real.bind(_spelled_for(real, address, port))
        self._bound.add((address, real.getsockname()[1]))
        self._copies.pop(inode).close()

    def _connect(self, call: Syscall, inode: int) -> int:
        if inode in self._connected:
            raise refusal(errno.EISCONN)
        address, port = self._address(call, inode)
        targets, descriptor = self._targets(address, port), int32(call.arguments[0])
        flags = call.flags_of(descriptor)
        if inode not in self._copies:  # as when a client binds first
            inode = self._make(self._families[inode])
            call.give(self._copies[inode].fileno(), flags, replacing=descriptor)
        real, error = self._copies[inode], errno.ECONNREFUSED
        os.set_blocking(real.fileno(), False)
        for target in targets:
            if error == errno.ECONNREFUSED:
                error = real.connect_ex(name := _spelled_for(real, target, port))
            if error in _PENDING:  # on loopback the answer is there at once, but for a full queue
                error = real.connect_ex(name)
        os.set_blocking(real.fileno(), not flags & os.O_NONBLOCK)
        if error in _PENDING and not flags & os.O_NONBLOCK:
            raise NotYet
        if not error or error in _PENDING:
            self._connected.add(inode)
            self._copies.pop(inode).close()
        return -errno.EINPROGRESS if error in _PENDING else -error

    def _targets(self, address: Address, port: int) -> list[IPv4Address]:
        if not _is_local(address):
            raise refusal(errno.ENETUNREACH)
        if port in self._granted:
            return [_LOCALHOST]
        v6 = address.version == 6 or address == self._for_v6
        own = [one for one in (*[self._for_v6] * v6, self._for_v4) if (one, port) in self._bound]
        return own if own and self._guard(port) else []

    def _guard(self, port: int) -> bool:
        if port not in self._guards:
            guard = socket.socket()
            try:
                guard.bind((str(self._spare), port))
            except OSError:
                guard.close()
                return False
            _keep(self._guards, port, guard)
        return True

    def _make(self, family: int) -> int:
        """Returns its inode."""
        real = socket.socket(family)
        # Only a privileged process can undo this, so no listener of the job's hears the network.
        real.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        self._families[inode := os.fstat(real.fileno()).st_ino] = family
        _keep(self._copies, inode, real)
        return inode

    def _address(self, call: Syscall, inode: int) -> tuple[Address, int]:
        v4 = self._families[inode] == socket.AF_INET
        raw = call.read(call.arguments[1], 8 if v4 else 24)
        if struct.unpack_from("H", raw)[0] != self._families[inode]:
            raise refusal(errno.EAFNOSUPPORT)
        port = int.from_bytes(raw[2:4])
        if v4:
            return IPv4Address(raw[4:]), port
        return IPv6Address(raw[8:]).ipv4_mapped or IPv6Address(raw[8:]), port


def _keep(kept: dict[int, socket.socket], key: int, new: socket.socket) -> None:
    """The broker does not hear when the job closes a socket, so it lets go of the oldest."""
    kept[key] = new
    if len(kept) > _MOST_KEPT:
        kept.pop(next(iter(kept))).close()


def _is_local(address: Address) -> bool:
    """The machine's name often stands for the address of one of its other devices."""
    if address.is_loopback or address.is_unspecified:
        return True
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    with suppress(OSError), socket.socket(family) as probe:
        probe.bind((str(address), 0))
        return True
    return False


def _spelled_for(real: socket.socket, address: IPv4Address, port: int) -> tuple[str, int]:
    if real.family == socket.AF_INET:
        return str(address), port
    with suppress(OSError):  # it is connecting already
        real.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
    return f"::ffff:{address}", port
