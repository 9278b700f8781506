"""A spawner's descendants: finding them, checking their limits, and ending them."""

import os
import resource
import signal
import time
from contextlib import suppress

import psutil

from jumar._sandbox.confine import LINUX
from jumar._sandbox.job import MAX_OUTPUT_BYTES, MAX_PROCESSES, Ending, Job

_LISTED = os.path.exists(f"/proc/self/task/{os.getpid()}/children")
_GROWTH, _SHELL_BYTES = 1.05, 4 << 20


def descendants(spared: int | None) -> list[int]:
    """All but `spared`, whose own descendants do count."""
    if not _LISTED:  # psutil reads every process of the machine
        return [p.pid for p in psutil.Process().children(recursive=True) if p.pid != spared]
    tree = [os.getpid()]
    for pid in tree:
        with suppress(FileNotFoundError, ProcessLookupError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                with (
                    suppress(FileNotFoundError),
                    open(f"/proc/{pid}/task/{thread}/children", "rb", buffering=0) as children,
                ):
                    tree += map(int, children.read().split())
    return [pid for pid in dict.fromkeys(tree[1:]) if pid != spared]


def over_limit(job: Job, seconds: float, printed: int, spared: int | None) -> Ending | None:
    if job.timeout is not None and seconds > job.timeout:
        return "timeout"
    if printed > MAX_OUTPUT_BYTES:
        return "output"
    if len(pids := descendants(spared)) > MAX_PROCESSES:
        return "processes"
    # Resident size is quick to read, but counts the pages that forked workers share many times.
    if job.memory and all(_memory(pids, exact=e) > job.memory for e in (False, True)):
        return "memory"
    return None


class PeakMemory:
    """Of a job's processes together. The system itself keeps only the peak of each."""

    def __init__(self, spared: int | None) -> None:
        self._spared, self._resident, self._due = spared, 0, 0.0
        self.bytes = 0

    def poll(self) -> None:
        """Shares of pages are slow to read, so they are read only on growth, and now and then."""
        pids, now = descendants(self._spared), time.monotonic()
        sizes = [_memory([pid], exact=False) for pid in pids]
        resident, largest = sum(sizes), max(sizes, default=0)
        self.bytes = max(self.bytes, largest)
        several = resident > _GROWTH * largest + _SHELL_BYTES
        if several and (resident > _GROWTH * self._resident or now >= self._due):
            self.bytes = max(self.bytes, _memory(pids, exact=True))
            self._resident = max(self._resident, resident)
            self._due = now + max(1.0, 50 * (time.monotonic() - now))


def cpu_seconds() -> float:
    """Of all the descendants that have ended, orphans too."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _memory(pids: list[int], *, exact: bool) -> int:
    total = 0
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            size = process.memory_info().rss
            if exact:
                with suppress(psutil.AccessDenied):
                    size = getattr(process.memory_full_info(), "pss", size)
            total += size
    return total


def reap() -> bool:
    """Collect the children that have ended. Returns whether any others are left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def end(leader: int, spared: int | None, *, leader_alive: bool) -> None:
    """Kill every descendant, by its id. Orphans come to this process, so none is missed."""
    if leader_alive or not LINUX:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)
    while reap():
        # A process that is just passing its orphans on may hide them from one look, not from two.
        if not (found := descendants(spared) or descendants(spared)) and spared:
            return
        for pid in found:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.002)
