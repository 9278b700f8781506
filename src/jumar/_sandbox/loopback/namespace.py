"""A network namespace that has only loopback. Runs in the child, once it has its own mounts."""

import fcntl
import os
import socket
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from jumar._sandbox import linux

_CLONE_NEWNET, _SET_FLAGS, _SET_ADDRESS, _UP = 0x40000000, 0x8914, 0x8916, 1
_HOSTS = "/etc/hosts"


def enter_network(ports: Iterable[int], channel: int) -> None:
    linux.call("unshare", _CLONE_NEWNET)
    with socket.socket(type=socket.SOCK_DGRAM) as control:
        fcntl.ioctl(control, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        # If 127.0.0.1 is the only address, glibc finds no IPv4 name under AI_ADDRCONFIG.
        second = struct.pack("16sH2x4B16x", b"lo:1", socket.AF_INET, 127, 0, 0, 2)
        fcntl.ioctl(control, _SET_ADDRESS, second)
    with suppress(FileNotFoundError):
        _name_this_machine()
    offer_ports(ports, channel)


def offer_ports(ports: Iterable[int], channel: int) -> None:
    """A listener on each of the `ports` goes over `channel`, for the spawner's `Forwarder`."""
    for port in ports:
        with (
            socket.create_server(("127.0.0.1", port), backlog=socket.SOMAXCONN) as listener,
            socket.socket(fileno=os.dup(channel)) as spawner,
        ):
            socket.send_fds(spawner, [b" "], [listener.fileno()])


def _name_this_machine() -> None:
    """Its name may need DNS, or stand for an address that the namespace lacks."""
    rows = Path(_HOSTS).read_bytes().splitlines()
    name = os.fsencode(os.uname().nodename)
    own = Path(linux.SHARED_MEMORY, "hosts")
    kept = [row for row in rows if row.startswith((b"127.", b"::1"))]
    own.write_bytes(b"\n".join([*kept, b"127.0.0.1 localhost " + name, b""]))
    linux.cover(_HOSTS, str(own))
    own.unlink()
