"""The spawner's own process: it starts each job, watches it, and ends all that the job started.

It is single-threaded and holds no secret, so it is safe to fork. It reads jobs as JSON lines, and
takes the end of its input as Jumar's death.
"""

import json
import os
import resource
import select
import signal
import sys
import time
from contextlib import suppress
from dataclasses import asdict
from typing import NoReturn

import psutil

from jumar._sandbox import linux
from jumar._sandbox.capture import Log, Sieve
from jumar._sandbox.confine import LINUX, confine, support
from jumar._sandbox.job import (
    MAX_OUTPUT_BYTES,
    MAX_PROCESSES,
    Ending,
    Finished,
    Grants,
    Job,
    Support,
)

_POLL_SECONDS = 0.1
_CHUNK = 1 << 16
_RSS_UNIT = 1024 if LINUX else 1


def main() -> None:
    if LINUX:
        linux.adopt_orphans()
    system = support()
    wake, wake_write = os.pipe()
    os.set_blocking(wake_write, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake_write, warn_on_full_buffer=False)
    with suppress(BrokenPipeError):
        _reply(asdict(system))
        for line in sys.stdin.buffer:
            # An empty line is a cancellation that came too late; half a line, Jumar's death.
            if line.strip() and line.endswith(b"\n"):
                fields = json.loads(line)
                job = Job(**{**fields, "grants": fields["grants"] and Grants(**fields["grants"])})
                _reply(vars(_run(job, system, wake)))
    os._exit(0)


def _reply(message: object) -> None:
    sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
    sys.stdout.buffer.flush()


def _run(job: Job, system: Support, wake: int) -> Finished:
    (out, out_write), (err, err_write), (trouble, trouble_write) = os.pipe(), os.pipe(), os.pipe()
    if (pid := os.fork()) == 0:
        _become(job, system, out_write, err_write, trouble_write)
    for descriptor in (out_write, err_write, trouble_write):
        os.close(descriptor)
    if job.stdin is not None:
        os.close(job.stdin)  # so that the other end sees the job's death
    with open(trouble, "rb") as pipe:  # closes at the exec
        stamp, _, problem = pipe.read().decode().partition("\n")
    log, sieve, streams = Log(), Sieve(job.watch), [out, err]

    def drain(ready: list[int]) -> None:
        for stream in [stream for stream in streams if stream in ready]:
            chunk = os.read(stream, _CHUNK)
            log.add(chunk)
            if stream == out:
                sieve.add(chunk)
            if not chunk:
                streams.remove(stream)

    began = float(stamp) if stamp else time.monotonic()
    ending: Ending | None = "not_started" if problem else None
    code, next_poll = -signal.SIGKILL.value, began + _POLL_SECONDS
    try:
        while not ending:
            wait = max(next_poll - time.monotonic(), 0)
            ready = select.select([0, wake, *streams], [], [], wait)[0]
            now = time.monotonic()
            drain(ready)
            if wake in ready:
                os.read(wake, _CHUNK)
                if ended := _collect(pid):
                    code, peak = ended
                    ending = "memory" if job.memory and peak > job.memory else "exited"
            if not ending and 0 in ready:
                ending = "cancelled"
            if not ending and now >= next_poll:
                ending = _over_limit(job, now - began, log.size)
                next_poll = time.monotonic() + _POLL_SECONDS
    finally:
        seconds = time.monotonic() - began
        _end_descendants(pid, leader_alive=code == -signal.SIGKILL and ending != "exited")
    while streams and (ready := select.select(streams, [], [], 0)[0]):
        drain(ready)
    os.close(out)
    os.close(err)
    if ending == "exited" and sieve.overflowed:
        ending = "output"
    return Finished(
        ending=ending, code=code, seconds=seconds, log=problem or log.text(), lines=sieve.lines()
    )


def _become(job: Job, system: Support, out: int, err: int, trouble: int) -> NoReturn:
    try:
        os.setsid()  # also gives up the terminal, so that nothing can be typed into it
        os.dup2(os.open(os.devnull, os.O_RDONLY) if job.stdin is None else job.stdin, 0)
        os.dup2(out, 1)
        os.dup2(err, 2)
        if job.stdin is not None:
            os.close(job.stdin)
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if job.grants:
            confine(job.grants, system)
        if LINUX:
            linux.die_with_parent(signal.SIGKILL)
        os.chdir(job.cwd)
        os.write(trouble, str(time.monotonic()).encode())  # the job's clock starts here
        os.execve(job.argv[0], job.argv, job.env)
    except BaseException as error:
        os.write(trouble, f"\n{type(error).__name__}: {error}".encode(errors="replace"))
    finally:
        os._exit(127)


def _collect(leader: int) -> tuple[int, int] | None:
    """Reap whoever has ended. If the leader has, return its status and its peak memory."""
    while True:
        pid, status, usage = os.wait4(-1, os.WNOHANG)
        if pid == leader:
            return os.waitstatus_to_exitcode(status), usage.ru_maxrss * _RSS_UNIT
        if pid == 0:
            return None


def _over_limit(job: Job, seconds: float, printed: int) -> Ending | None:
    if job.timeout is not None and seconds > job.timeout:
        return "timeout"
    if printed > MAX_OUTPUT_BYTES:
        return "output"
    processes = psutil.Process().children(recursive=True)
    if len(processes) > MAX_PROCESSES:
        return "processes"
    # Resident size is quick to read, but counts the pages that forked workers share many times.
    if job.memory and all(_memory(processes, exact) > job.memory for exact in (False, True)):
        return "memory"
    return None


def _memory(processes: list[psutil.Process], exact: bool) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            size = process.memory_info().rss
            if exact:
                with suppress(psutil.AccessDenied):
                    size = getattr(process.memory_full_info(), "pss", size)
            total += size
    return total


def _end_descendants(leader: int, *, leader_alive: bool) -> None:
    """Kill every descendant, by its id. Orphans come to this process, so none is missed."""
    if leader_alive or not LINUX:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
    while True:
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.002)
