"""Trials on this machine: `run`, then `score`, each in a fresh workspace and its own sandbox."""

import errno
import queue
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from jumar._kernel.errors import InputError, Outage
from jumar._kernel.protocols import Meter, Order, Outcome
from jumar._kernel.task import Task
from jumar._project.workspace import (
    RUN_SEES,
    SCORE_SEES,
    first_oddity,
    lay_out,
    remove_tree,
    write_candidate,
)
from jumar._sandbox.job import Finished, Grants, Job
from jumar._sandbox.paths import DEVICES
from jumar._sandbox.spawner import Spawner
from jumar._workers.denials import advice
from jumar._workers.failures import failure_of
from jumar._workers.metric import read_outcome
from jumar._workers.setting import Setting, usable_memory

_FULL_DISK_BYTES = 16 << 20


class _Failed(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


@dataclass
class _Trial:
    order: Order
    meter: Meter
    spawner: Spawner
    folder: Path

    @property
    def out(self) -> Path:
        return self.folder / "out"


class LocalMeasure:
    def __init__(
        self, task: Task, setting: Setting, scratch: Path, slots: int, *, sandbox: bool
    ) -> None:
        self.slots = slots
        self._task, self._setting, self._scratch, self._sandbox = task, setting, scratch, sandbox
        self._snapshot, self._config = setting.snapshot, setting.snapshot.config
        self._spawners = [Spawner() for _ in range(slots)]
        self._free: queue.SimpleQueue[int] = queue.SimpleQueue()
        for slot in range(slots):
            self._free.put(slot)

    def close(self) -> None:
        for spawner in self._spawners:
            spawner.close()

    def inspect(self, meter: Meter) -> list[str]:
        self._snapshot.check_links()
        if not self._sandbox:
            return [
                "The sandbox was off (--no-sandbox): candidates and the agent could read hidden "
                "and sealed files, change the scorer, and reach the network."
            ]
        if problem := self._spawners[0].support.problem:
            raise InputError(
                f"This system cannot confine a process: {problem}. The sandbox needs Linux 5.13 or "
                "later with Landlock, or macOS. --no-sandbox goes on without it, and says so in "
                "the verdict."
            )
        return []

    def explain(self, failure: Outcome) -> str:
        return advice(failure, self._setting)

    def measure(self, order: Order, meter: Meter) -> Outcome:
        try:
            with self._trial(order, meter) as trial:
                return self._run_and_score(trial)
        except _Failed as failed:
            return failed.outcome
        except OSError as error:
            raise Outage(f"a workspace could not be made in {self._scratch}: {error}") from error

    @contextmanager
    def _trial(self, order: Order, meter: Meter) -> Iterator[_Trial]:
        folder = Path(tempfile.mkdtemp(prefix="t", dir=self._scratch))
        slot = self._free.get()
        try:
            if not self._spawners[slot].alive:
                self._spawners[slot].close()
                self._spawners[slot] = Spawner()
            yield _Trial(order, meter, self._spawners[slot], folder)
        except _Failed:
            if shutil.disk_usage(self._scratch).free < _FULL_DISK_BYTES:
                remove_tree(folder)  # if that frees the disk, it was the candidate that filled it
                if shutil.disk_usage(self._scratch).free < _FULL_DISK_BYTES:
                    raise OSError(errno.ENOSPC, "the disk is full") from None
            raise
        finally:
            self._free.put(slot)
            remove_tree(folder)

    def _run_and_score(self, trial: _Trial) -> Outcome:
        order, split = trial.order, self._config.split(trial.order.split)
        trial.out.mkdir()
        workspace = trial.folder / "run"
        in_place = lay_out(self._snapshot, RUN_SEES[order.split], workspace)
        try:
            write_candidate(self._snapshot, self._snapshot.encode(order.files), workspace)
        except (FileExistsError, IsADirectoryError, NotADirectoryError) as error:
            reason = f"A new file is in the way of another: {error.strerror}."
            raise _Failed(Outcome(status="crashed", reason=reason)) from None
        last = ran = self._execute(trial, "run", split.run, workspace, in_place, {})
        log = ran.log
        if split.score:
            self._check_output(trial, ran)
            workspace = trial.folder / "score"
            in_place = lay_out(self._snapshot, SCORE_SEES[order.split], workspace)
            timing = {"JUMAR_SECONDS": f"{ran.seconds:.6f}"}
            try:
                last = self._execute(trial, "score", split.score, workspace, in_place, timing)
            except _Failed as failed:
                joined = _joined(ran.log, failed.outcome.log)
                raise _Failed(replace(failed.outcome, log=joined, seconds=ran.seconds)) from None
            log = _joined(ran.log, last.log)
        metric, *others = self._metrics(order)
        return replace(read_outcome(last.lines, metric, others), log=log, seconds=ran.seconds)

    def _execute(
        self,
        trial: _Trial,
        name: str,
        command: str,
        workspace: Path,
        in_place: list[Path],
        variables: Mapping[str, str],
    ) -> Finished:
        order, split = trial.order, self._config.split(trial.order.split)
        private = trial.folder / f"{name[0]}"
        grants = Grants(
            read=[*self._setting.readable, *map(str, in_place)],
            write=[str(workspace), str(private), str(trial.out), *DEVICES],
            network=self._config.network,
        )
        job = Job(
            argv=["/bin/sh", "-c", command],
            cwd=str(workspace),
            env={
                "PYTHONHASHSEED": str(order.seed),
                **self._setting.environment(workspace, private),
                **variables,
                "JUMAR_SEED": str(order.seed),
                "JUMAR_SPLIT": order.split,
                "JUMAR_OUT": str(trial.out),
            },
            grants=grants if self._sandbox else None,
            timeout=split.timeout or order.patience,
            memory=split.memory or usable_memory() // self.slots,
            watch=self._metrics(order),
        )
        finished = trial.spawner.run(job, trial.meter.check)
        if failure := failure_of(name, job, finished):
            raise _Failed(replace(failure, seconds=finished.seconds))
        return finished

    def _check_output(self, trial: _Trial, ran: Finished) -> None:
        """The scorer can read hidden files, so it must not be led to them by a link."""
        try:
            oddity = "." if trial.out.is_symlink() else first_oddity(trial.out)
        except OSError as error:
            oddity = f"something unreadable ({error.strerror})"
        if oddity:
            reason = f"JUMAR_OUT may hold only plain files and folders, but has {oddity!r}."
            raise _Failed(Outcome(status="bad_output", reason=reason, log=ran.log))

    def _metrics(self, order: Order) -> list[str]:
        objective = self._task.final if order.split == "sealed" else self._task.public
        return [objective.metric, *(requirement.metric for requirement in self._task.require)]


def _joined(ran: str, scored: str) -> str:
    return f"{ran.rstrip()}\n[score]\n{scored}".lstrip()
