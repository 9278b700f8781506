"""Trials on this machine: `build`, `run`, then `score`, each in a sandbox of its own."""

import errno
import os
import queue
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from jumar._kernel import usage
from jumar._kernel.errors import InfrastructureError
from jumar._kernel.protocols import Measure, Meter, Outcome, TrialRequest
from jumar._kernel.task import Task, Version
from jumar._models.gateway.server import Gateway, GatewayAccess
from jumar._project.workspace import (
    RUN_SEES,
    SCORE_SEES,
    Blocked,
    add_files,
    first_special_file,
    lay_out,
    remove_tree,
    write_candidate,
)
from jumar._sandbox.bytecode import compile_libraries
from jumar._sandbox.runner import RunnerFactory
from jumar._trials.advice import advice, without_loopback
from jumar._trials.blanking import BlankedMeter, blanked
from jumar._trials.builds import Builds
from jumar._trials.commands import Command, Failed, NeedsCold, Slot
from jumar._trials.environment import TrialEnvironment
from jumar._trials.overlays import Overlays
from jumar._trials.project import TaskProject
from jumar._trials.reading import Reader
from jumar._trials.seeds.orders import orders, read_log
from jumar._trials.slots import Slots
from jumar._trials.spending import CountingMeter
from jumar._trials.testing import lay_own_tests, run_tests, with_its_tests
from jumar._trials.traces import with_calls
from jumar._trials.trust_checks import verify
from jumar._trials.warm_start import plan_warm_start, script_of

_LOW_DISK_BYTES, _FULL_DISK_BYTES = 16 << 20, 64 << 10
_FEWEST_INODES = 16
_SEED_LOG, _PAGE = "seeds", 4096

_PROBE_OUTPUT = 8000


class TaskMeasure(Measure, Protocol):
    environment: TrialEnvironment
    project: TaskProject


class LocalMeasure:
    def __init__(
        self,
        task: Task,
        environment: TrialEnvironment,
        scratch: Path,
        slots: Slots,
        gateway: GatewayAccess | None,
        new_runner: RunnerFactory,
    ) -> None:
        self.slots, self._notes = len(slots.gpus), [*environment.notes, *slots.notes]
        self._memory = slots.memory
        self._task, self.environment, self._scratch = task, environment, scratch
        self._snapshot, self._config = environment.snapshot, environment.snapshot.config
        self._slots = [
            Slot(scratch / str(number), gpus, environment, gateway, new_runner())
            for number, gpus in enumerate(slots.gpus)
        ]
        self.project = TaskProject(environment, probes=self._slots[0].runner.confines)
        self._free: queue.SimpleQueue[Slot] = queue.SimpleQueue()
        for slot in self._slots:
            self._free.put(slot)
        sources = [*task.original.values()]
        sources += self._snapshot.reached_from(*self._config.commands, *sources).values()
        if environment.python:
            compile_libraries(environment.python, sources)
        self._warm_start = plan_warm_start(environment, sources)
        self._overlays = Overlays(self._snapshot, scratch / "bases")
        self._builds = None
        if self._config.build:  # with one slot, a candidate also runs where it was built
            place = self._slots[0].folder if self.slots == 1 else scratch / "build"
            self._builds = Builds(self._snapshot, Version(task.original), place, scratch / "built")

    def close(self) -> None:
        for slot in self._slots:
            slot.runner.close()

    def verify(self, meter: Meter) -> list[str]:
        for note in self._notes:
            meter.warn(note)
        with self._slot() as slot:
            return verify(slot, meter)

    def explain(self, failure: Outcome) -> str:
        runner = self._slots[0].runner
        closed = runner.confines and not (self._config.network or runner.support.loopback)
        return (closed and without_loopback(failure)) or advice(failure, self.environment)

    def measure(self, order: TrialRequest, meter: Meter) -> Outcome:
        secrets = self.environment.secrets
        attempt = self._attempt if order.test or order.probe else self._warm_or_cold
        return blanked(attempt(order, BlankedMeter(meter, secrets)), secrets)

    def _warm_or_cold(self, order: TrialRequest, meter: Meter) -> Outcome:
        """Once a warm start has shown, been lost or failed the original, all start cold."""
        warm = self._warm_start and not order.for_verdict
        with suppress(NeedsCold):
            outcome = self._attempt(order, meter)
            if outcome.status == "ok" or not warm or order.files != self._task.original:
                return outcome
        self._warm_start = None
        return self._attempt(order, meter)

    def _attempt(self, order: TrialRequest, meter: Meter) -> Outcome:
        waited = 0.0
        try:
            with self._slot() as slot:
                waited = self._get_ready(slot, order, meter)
                warm = bool(self._warm_start) and not (
                    order.for_verdict or order.test or order.probe
                )
                if order.probe:
                    outcome = self._probe(slot, order, meter)
                elif order.test:
                    outcome = self._test(slot, order, meter)
                else:
                    outcome = self._trial(slot, order, meter, warm)
                # A program may swallow a failed write, and then print no score or a wrong one.
                self._rule_out_the_disk(slot, failed=outcome.status != "ok")
                return replace(outcome, waited=waited, warm=warm)
        except Failed as failed:
            return replace(failed.outcome, waited=waited)
        except Blocked as blocked:
            return Outcome(status="bad_output", reason=str(blocked))
        except OSError as error:
            raise InfrastructureError(
                f"the workspaces in {self._scratch} cannot be used: {error}"
            ) from error

    @contextmanager
    def _slot(self) -> Iterator[Slot]:
        slot = self._free.get()
        try:
            slot.folder.mkdir()
            yield slot
        except (Failed, Blocked):
            self._rule_out_the_disk(slot, failed=True)
            raise
        finally:
            remove_tree(slot.folder)
            self._free.put(slot)

    def _get_ready(self, slot: Slot, order: TrialRequest, meter: Meter) -> float:
        """Do what serves many trials. Returns the seconds that it took."""
        began = time.monotonic()
        warm_start = self._warm_start
        if warm_start and not order.for_verdict and not slot.runner.warm_up(warm_start):
            self._warm_start = None
        sees = [RUN_SEES[order.split]] * (not self._builds)
        sees += [SCORE_SEES[order.split]] * bool(self._config.split(order.split).score)
        self._overlays.make(sees, slot, meter)
        return time.monotonic() - began

    def _rule_out_the_disk(self, slot: Slot, *, failed: bool) -> None:
        if _short_of(_LOW_DISK_BYTES if failed else _FULL_DISK_BYTES, self._scratch):
            remove_tree(slot.folder)  # if that frees the disk, the candidate had filled it
            if _short_of(_LOW_DISK_BYTES, self._scratch):
                raise OSError(errno.ENOSPC, "the disk is full") from None

    def _test(self, slot: Slot, order: TrialRequest, meter: Meter) -> Outcome:
        """In a workspace of its own, so that nothing that it leaves can help a timed run."""
        version = with_its_tests(Version(order.files, order.modes), self._task, self._snapshot)
        out, roles = slot.folder / "out", RUN_SEES["public"]
        test = Command(
            name="test",
            line=self._config.test or "",
            workspace=slot.folder / "run",
            roles=roles,
            timeout=order.default_timeout,
            out=out,
            variables={
                "JUMAR_SEED": str(order.seed),
                "PYTHONHASHSEED": "0",
                "JUMAR_SPLIT": "public",
                "JUMAR_OUT": str(out),
            },
            base=None if self._builds or self._task.own_tests else self._overlays.get(roles),
        )
        self._fill(test, replace(order, **vars(version)), slot, meter)
        lay_own_tests(self._task, self._snapshot, test.workspace)
        out.mkdir()
        return run_tests(test, slot, meter)

    def _probe(self, slot: Slot, order: TrialRequest, meter: Meter) -> Outcome:
        out, roles = slot.folder / "out", RUN_SEES["public"]
        probe = Command(
            name="probe",
            line=order.probe,
            workspace=slot.folder / "run",
            roles=roles,
            timeout=order.default_timeout,
            memory=self._config.public.memory or self._memory,
            out=out,
            variables={
                "JUMAR_SEED": str(order.seed),
                "JUMAR_SPLIT": "public",
                "JUMAR_OUT": str(out),
            },
            base=None if self._builds else self._overlays.get(roles),
            own=False,
        )
        self._fill(probe, order, slot, meter)
        out.mkdir()
        try:
            outcome = Outcome(log=replace(slot, gateway=None).execute(probe, meter).log)
        except Failed as failed:  # its reason may quote its last line
            outcome = replace(
                failed.outcome, reason=(failed.outcome.reason or "").partition(": ")[0]
            )
        return replace(outcome, log=self.project.without_data(outcome.log[-_PROBE_OUTPUT:]))

    def _trial(self, slot: Slot, order: TrialRequest, meter: Meter, warm: bool) -> Outcome:
        split, out = self._config.split(order.split), slot.folder / "out"
        objective = self._task.final if order.split == "sealed" else self._task.public
        reader, seed = Reader(self._task, objective.metric), str(order.seed)
        run = Command(
            name="run",
            line=split.run,
            workspace=slot.folder / "run",
            roles=RUN_SEES[order.split],
            timeout=split.timeout or order.default_timeout,
            memory=split.memory or self._memory,
            out=out,
            variables={
                "JUMAR_SEED": seed,
                # A fork cannot change it, so only the verdict averages over the order of sets.
                "PYTHONHASHSEED": seed if order.for_verdict and order.default_timeout else "0",
                "JUMAR_SPLIT": order.split,
                "JUMAR_OUT": str(out),
            },
            hashed=order.for_verdict and not split.score and self._config.measures_speed,
            stop_diverged=order.stop_diverged,
            script=script_of(split.run) if warm else None,
            base=None if self._builds else self._overlays.get(RUN_SEES[order.split]),
        )
        run = final = reader.watching(run)
        self._fill(run, order, slot, meter)
        out.mkdir()
        reader.clear(run)
        ran = last = slot.execute(self._redrawn(run, order), own := CountingMeter(meter))
        seeds = read_log(run.private / _SEED_LOG, self.environment.secrets)
        log = ran.log
        if split.score:
            # The scorer can read hidden files, so it must not be led to them by a link.
            if special := first_special_file(out):
                reason = f"JUMAR_OUT may hold only plain files and folders, but has {special}."
                return Outcome(status="bad_output", reason=reason, log=log)
            score = final = replace(
                run,
                name="score",
                line=split.score,
                workspace=slot.folder / "score",
                roles=SCORE_SEES[order.split],
                variables={**run.variables, "JUMAR_SECONDS": f"{ran.seconds:.6f}"},
                script=script_of(split.score) if warm else None,
                base=self._overlays.get(SCORE_SEES[order.split]),
            )
            self._lay_out(score)
            reader.clear(score)
            try:
                last = slot.execute(score, meter)
            except Failed as failed:
                joined = _joined(log, failed.outcome.log)
                raise Failed(replace(failed.outcome, log=joined, seconds=ran.seconds)) from None
            log = _joined(log, last.log)
        self._snapshot.check_links(quickly=True)
        outcome = reader.read(final, last, ran.seconds)
        metrics = outcome.metrics | {
            usage.SECONDS: ran.seconds,
            usage.CPU_SECONDS: ran.cpu_seconds,
            usage.MEMORY_GB: ran.memory / 2**30,
            usage.COST: own.spent,
        }
        shown = {name: getattr(ran, name) for name in ("seconds", "printed", "not_finite")}
        outcome = replace(outcome, log=log, metrics=metrics, seeds=seeds, **shown)
        if isinstance(slot.gateway, Gateway) or not slot.gateway:  # a node's calls are the driver's
            return with_calls(outcome, own, order, self._task, self.environment.secrets)
        return outcome

    def _redrawn(self, run: Command, order: TrialRequest) -> Command:
        """With the luck that a plain rerun would repeat drawn anew."""
        line, variables = run.line, {**run.variables}
        if hook := self.environment.seed_hook:
            line, log = hook.kept_in(line), run.private / _SEED_LOG
            variables["JUMAR_REDRAW"] = orders(self._task, order, run.workspace, log)
        if self._builds:  # the stack begins below the environment
            variables["JUMAR_PADDING"] = "." * (order.seed % _PAGE)
        return replace(run, line=line, variables=variables)

    def _fill(self, run: Command, order: TrialRequest, slot: Slot, meter: Meter) -> None:
        snapshot, candidate = self._snapshot, Version(order.files, order.modes)
        if self._builds:  # a build serves both splits, so it never sees the sealed files
            self._builds.copy(candidate, run.workspace, slot, meter)
            add_files(snapshot, [role for role in run.roles if role != "frozen"], run.workspace)
        else:
            self._lay_out(run)
            write_candidate(snapshot, candidate, run.workspace)

    def _lay_out(self, command: Command) -> None:
        if command.base:
            command.workspace.mkdir()
        else:
            lay_out(self._snapshot, command.roles, command.workspace)


def _short_of(size: int, folder: Path) -> bool:
    """A total of zero means that the file system keeps no such count."""
    disk = os.statvfs(folder)
    no_bytes = disk.f_blocks > 0 and disk.f_bavail * disk.f_frsize < size
    return no_bytes or (disk.f_files > 0 and disk.f_favail < _FEWEST_INODES)


def _joined(ran: str, scored: str) -> str:
    return f"{ran.rstrip()}\n[score]\n{scored}".lstrip()
