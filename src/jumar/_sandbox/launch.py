"""What a forked child does to become a job, whether it then starts cold or warm."""

import os
import resource
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from jumar._sandbox import linux
from jumar._sandbox.broker import seccomp
from jumar._sandbox.confine import LINUX, confine, needs_broker
from jumar._sandbox.job import Job, Support


class Pipes(NamedTuple):
    out: int
    err: int
    trouble: int
    """A socket. It gets the descriptor for the job's broker, if there is one; then the time at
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
            confine(job.grants, system)
            if needs_broker(job.grants, system):
                seccomp.install(pipes.trouble)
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
