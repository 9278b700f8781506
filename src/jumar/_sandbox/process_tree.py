"""A spawner's descendants: finding them, checking their limits, and ending them."""

import os
import resource
import signal
import time
from contextlib import suppress
from typing import Protocol

import psutil

from jumar._sandbox.confine import LINUX
from jumar._sandbox.job import MAX_OUTPUT_BYTES, MAX_PROCESSES, Ending, Job

_LISTED = os.path.exists(f"/proc/self/task/{os.getpid()}/children")
_GROWTH, _SHELL_BYTES = 1.05, 4 << 20


class Tree(Protocol):
    """The processes of one job."""

    lag: float
    """The most seconds that its output may take to arrive, once it has ended."""

    def pids(self) -> list[int]: ...

    def end(self, leader: int, *, leader_alive: bool) -> None: ...

    def usage(self) -> tuple[float, int]:
        """After its end: its CPU seconds, and the bytes of its largest process if it knows them."""


class Descendants:
    """All of this process's but `spared`, whose own descendants do count."""

    lag = 0.0

    def __init__(self, spared: int | None) -> None:
        self._spared, self._cpu_before = spared, _cpu_seconds()

    def pids(self) -> list[int]:
        return [pid for pid in below(os.getpid()) if pid != self._spared]

    def end(self, leader: int, *, leader_alive: bool) -> None:
        """Kill every descendant, by its id. Orphans come to this process, so none is missed."""
        if leader_alive or not LINUX:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(leader, signal.SIGKILL)
        while reap():
            # A process that is passing its orphans on may hide them from one look, not from two.
            if not (found := self.pids() or self.pids()) and self._spared:
                return
            for pid in found:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.002)

    def usage(self) -> tuple[float, int]:
        return _cpu_seconds() - self._cpu_before, 0


def below(root: int) -> list[int]:
    if not _LISTED:  # psutil reads every process of the machine
        with suppress(psutil.NoSuchProcess):
            return [process.pid for process in psutil.Process(root).children(recursive=True)]
        return []
    tree = [root]
    for pid in tree:
        with suppress(FileNotFoundError, ProcessLookupError):
            for thread in os.listdir(f"/proc/{pid}/task"):
                with (
                    suppress(FileNotFoundError),
                    open(f"/proc/{pid}/task/{thread}/children", "rb", buffering=0) as children,
                ):
                    tree += map(int, children.read().split())
    return [*dict.fromkeys(tree[1:])]


def over_limit(job: Job, seconds: float, printed: int, tree: Tree) -> Ending | None:
    if job.timeout is not None and seconds > job.timeout:
        return "timeout"
    if printed > MAX_OUTPUT_BYTES:
        return "output"
    if len(pids := tree.pids()) > MAX_PROCESSES:
        return "processes"
    # Resident size is quick to read, but counts the pages that forked workers share many times.
    if job.memory and all(_memory(pids, exact=e) > job.memory for e in (False, True)):
        return "memory"
    return None


class PeakMemory:
    """Of a job's processes together. The system itself keeps only the peak of each."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._resident, self._due = tree, 0, 0.0
        self.bytes = 0

    def poll(self) -> None:
        """Shares of pages are slow to read, so they are read only on growth, and now and then."""
        pids, now = self._tree.pids(), time.monotonic()
        sizes = [_memory([pid], exact=False) for pid in pids]
        resident, largest = sum(sizes), max(sizes, default=0)
        self.bytes = max(self.bytes, largest)
        several = resident > _GROWTH * largest + _SHELL_BYTES
        if several and (resident > _GROWTH * self._resident or now >= self._due):
            self.bytes = max(self.bytes, _memory(pids, exact=True))
            self._resident = max(self._resident, resident)
            self._due = now + max(1.0, 50 * (time.monotonic() - now))


def _cpu_seconds() -> float:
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
