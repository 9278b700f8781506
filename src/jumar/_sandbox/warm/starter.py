"""Starting a job in the warm process."""

import json
import os
import signal
import socket
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import asdict
from typing import BinaryIO

from jumar._sandbox import linux
from jumar._sandbox.job import NEEDS_COLD, Job, Support, WarmStart, import_roots
from jumar._sandbox.launch import RSS_UNIT, Ended, Pipes

_CHANNEL, _MFD_CLOEXEC = 3, 1
# It notes what a bare interpreter has, before anything else is imported.
_BOOT = """\
import sys
if sys.version_info[:2] == {version}:
    bare, path = set(sys.modules), sys.path[1:]
    sys.path[:] = path + {roots}
    from jumar._sandbox.warm.server import main
    main(bare, path, {channel})
"""


class Warm:
    """The spawner's handle on its warm process. A job and its output never pass through that:
    it gets only descriptors, which its child reads and writes after the fork.

    The process may be killed at any moment, as when memory runs short, and takes its child with it.
    That is no fault of the job's, which is then said to need a cold start.
    """

    def __init__(self, warm_start: WarmStart, system: Support) -> None:
        self._channel, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.bell = self._channel.fileno()
        boot = _BOOT.format(version=sys.version_info[:2], roots=import_roots(), channel=_CHANNEL)
        # A job's streams are pipes, and Python's objects for them remember what they were given.
        (unread, output), began = os.pipe(), time.monotonic()
        with theirs, _file_of(json.dumps([asdict(warm_start), asdict(system)])) as orders:
            sources = [orders.fileno(), output, output, theirs.fileno()]
            self.pid = os.posix_spawn(
                warm_start.python,
                [warm_start.python, "-c", boot],
                warm_start.env,
                file_actions=[(os.POSIX_SPAWN_DUP2, fd, to) for to, fd in enumerate(sources)],
            )
        os.close(output)
        with open(unread, "rb") as printed:  # it closes them when it is ready
            silent = not printed.read(1)
        self.ready = silent and self._channel.recv(64) == b"ready"
        self.head_start = time.monotonic() - began

    @property
    def alive(self) -> bool:
        try:
            return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
        except ChildProcessError:
            return False

    def start(self, job: Job, pipes: Pipes) -> int:
        with _file_of(job.encode()) as orders, suppress(ConnectionError):
            socket.send_fds(self._channel, [b"go"], [orders.fileno(), *pipes])
        heard = self._hear()
        return heard[0] if heard else self.pid  # with no leader, `collect` will hear of the loss

    def collect(self, leader: int) -> Ended:
        if not (heard := self._hear()):
            return Ended(-NEEDS_COLD, 0)
        status, peak, microseconds = heard
        return Ended(os.waitstatus_to_exitcode(status), peak * RSS_UNIT, microseconds / 1e6)

    def close(self) -> None:
        self._channel.close()
        if self.alive:
            os.kill(self.pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.waitpid(self.pid, 0)

    def _hear(self) -> list[int]:
        """Nothing, once the process is lost."""
        try:
            return [int(number) for number in self._channel.recv(64).split()]
        except ConnectionError:
            return []


def _file_of(text: str) -> BinaryIO:
    try:  # `os` lacks this in a Python that was built on an old system, as conda-forge's are
        descriptor = linux.call("memfd_create", b"orders", _MFD_CLOEXEC)
    except (AttributeError, OSError):
        descriptor, path = tempfile.mkstemp()
        os.unlink(path)
    file = open(descriptor, "w+b")  # noqa: SIM115 - the caller closes it
    file.write(text.encode())
    file.seek(0)
    return file
