"""Starting a job: what any forked child does to become one, and the cold start, by an exec."""

import os
import resource
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from jumar._sandbox import linux
from jumar._sandbox.broker import seccomp
from jumar._sandbox.confine import LINUX, broker_duties, confine
from jumar._sandbox.job import Job, Support

RSS_UNIT = 1024 if LINUX else 1


class Ended(NamedTuple):
    """How a job's leader ended."""

    code: int
    memory: int
    """The peak of its largest process."""
    cpu_seconds: float = 0.0
    """Those that the spawner does not see among its own children's."""


class Pipes(NamedTuple):
    out: int
    err: int
    trouble: int
    """A socket. It gets any descriptor for the job's broker or forwarder; then the time at
    which the job starts, or why it cannot; and is then closed."""


@contextmanager
def entering(job: Job, system: Support, pipes: Pipes) -> Iterator[None]:
    """Take the job's streams, confinement and folder. Any error, even the block's, ends it."""
    try:
        os.setsid()  # also gives up the terminal, so that nothing can be typed into it
        stdin = os.open(os.devnull, os.O_RDONLY) if job.stdin is None else job.stdin
        for target, source in enumerate((stdin, pipes.out, pipes.err)):
            os.dup2(source, target)
            os.close(source)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if job.confined:
            confine(job.grants, system, pipes.trouble)
            if duties := broker_duties(job.grants, system):
                seccomp.install(pipes.trouble, duties)
        if LINUX:
            linux.die_with_parent(signal.SIGKILL)
        os.chdir(job.cwd)
        os.write(pipes.trouble, str(time.monotonic()).encode())  # the job's clock starts here
        yield
    except BaseException as error:
        try:
            os.write(pipes.trouble, f"\n{type(error).__name__}: {error}".encode(errors="replace"))
        finally:
            os._exit(127)
    os.close(pipes.trouble)


class Cold:
    """Its `bell` is a descriptor that is readable once the job may have ended."""

    head_start = 0.0
    """The seconds of start-up that a job is spared."""

    def __init__(self, system: Support) -> None:
        self._system = system
        self.bell, ring = os.pipe()
        os.set_blocking(ring, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(ring, warn_on_full_buffer=False)

    def start(self, job: Job, pipes: Pipes) -> int:
        """Returns the id of the job's first process, its leader."""
        if (pid := os.fork()) == 0:
            with entering(job, self._system, pipes):
                for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
                    signal.signal(ignored, signal.SIG_DFL)
                os.execve(job.argv[0], job.argv, job.env)
        return pid

    def collect(self, leader: int) -> Ended | None:
        """After the bell: how the leader ended, if it has."""
        os.read(self.bell, 1 << 16)
        while True:
            pid, status, usage = os.wait4(-1, os.WNOHANG)
            if pid == leader:
                return Ended(os.waitstatus_to_exitcode(status), usage.ru_maxrss * RSS_UNIT)
            if pid == 0:
                return None
