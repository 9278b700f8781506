"""What stands in for namespaces: a thread of the spawner's that answers a job's calls.

The filter in `seccomp.py` sends it those that could reach past Landlock. It has no more rights than
the job's user, and has ended before the spawner forks again.
"""

import errno
import fcntl
import os
import select
import socket
import struct
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace

from jumar._sandbox import linux
from jumar._sandbox.broker.attributes import Attributes
from jumar._sandbox.broker.seccomp import Duties
from jumar._sandbox.broker.shared_memory import CALLS, SharedMemory
from jumar._sandbox.broker.syscall import Handler, NotYet, OwnFiles, Syscall
from jumar._sandbox.broker.system_v import SystemV
from jumar._sandbox.broker.tcp import Tcp
from jumar._sandbox.broker.unix_sockets import UnixSockets
from jumar._sandbox.job import Grants
from jumar._sandbox.loopback.forwarder import Forwarder

_SET_FLAGS, _SYNC_WAKE_UP = 0x40082104, 1
_RETRY_MILLISECONDS = 2


class Broker(ExitStack):
    """For one job. Close it once the job's processes have ended."""

    def __init__(self, grants: Grants, duties: Duties) -> None:
        super().__init__()
        self.grants = grants
        """To be given to the job in place of those asked for."""
        self._handlers = self._for_files(grants) if Duties.FILES in duties else {}
        if Duties.TCP in duties:
            self.callback((tcp := Tcp(grants.ports)).close)
            self._handlers |= tcp.before({**self._handlers})

    def _for_files(self, grants: Grants) -> dict[str, Handler]:
        write = [path for path in grants.write if path != linux.SHARED_MEMORY]
        memory = None
        if write != grants.write and os.access(linux.SHARED_MEMORY, os.W_OK):
            memory = SharedMemory([*grants.read, *write])
            self.callback(memory.close)
            write.append(memory.folder)
        self.grants = replace(grants, write=write)
        own, system_v = OwnFiles(write), SystemV()
        self.callback(system_v.close)
        return {
            **(memory.handlers if memory else dict.fromkeys(CALLS, lambda _: None)),
            **Attributes(own, memory.redirect if memory else bytes).handlers,
            **UnixSockets(own).handlers,
            **system_v.handlers,
        }

    def start(self, listener: int) -> None:
        stopped, stop = os.pipe()
        thread = threading.Thread(target=self._serve, args=(listener, stopped))
        thread.start()
        self.callback(os.close, stopped)
        self.callback(thread.join)
        self.callback(os.close, stop)

    def _serve(self, listener: int, stopped: int) -> None:
        events, waiting = select.poll(), list[Syscall]()
        for descriptor in (listener, stopped):
            events.register(descriptor, select.POLLIN)
        try:
            linux.drop_capabilities()  # this thread's alone
            with suppress(OSError):  # from Linux 6.6, it spares each call a change of core
                fcntl.ioctl(listener, _SET_FLAGS, _SYNC_WAKE_UP)
            while True:
                ready = events.poll(_RETRY_MILLISECONDS if waiting else None)
                if ready not in ([], [(listener, select.POLLIN)]):
                    return
                waiting = [call for call in waiting if call.waiting]
                if ready:
                    with suppress(FileNotFoundError):  # a signal took the call back
                        waiting.append(Syscall(listener))
                waiting = [call for call in waiting if not self._answer(call)]
        finally:
            os.close(listener)  # from here on, the kernel fails each such call

    def _answer(self, call: Syscall) -> bool:
        try:
            result = self._handlers[call.name](call)
        except NotYet:
            call.release()
            return False
        except OSError as error:
            result = -(error.errno or errno.EINVAL)
        except (ValueError, OverflowError, struct.error):
            result = -errno.EINVAL
        call.answer(result)
        return True


def hear(channel: socket.socket, server: Broker | Forwarder | None) -> str:
    """All that a starting child says. If it hands over a descriptor, serve that."""
    said = b""
    while True:
        words, descriptors, _, _ = socket.recv_fds(channel, 1 << 16, 1)
        if not words:
            return said.decode().lstrip(" ")
        said += words
        if server and descriptors:
            server.start(descriptors[0])
