"""Where inner runs happen. Each has a ledger of its own, so none is ever run twice."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from jumar._evolve import inner_run
from jumar._evolve.agents import WarmAgents
from jumar._evolve.setup import TaskEntry
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import JumarError
from jumar._kernel.ledger.database import Ledger, digest
from jumar._kernel.ledger.records import CallEnded, Started
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import Measure, Meter, Model
from jumar._kernel.search.search import MAX_FAILED_STEPS
from jumar._kernel.task import Files
from jumar._kernel.trials import Trials
from jumar._runs.create import write_ledger
from jumar._runs.folder import RunFolder

INNER = "inner run"
"""What the outer ledger calls the bill for one."""
THINKING_SECONDS = 30.0
"""For one step, where the inner budget has no time of its own."""
_POLL_SECONDS = 0.05

T = TypeVar("T")
NewModel = Callable[[], AbstractContextManager[Model | None]]


@dataclass(frozen=True)
class PreparedTask:
    """A task, ready for inner runs."""

    entry: TaskEntry
    measure: Measure
    checked: State
    """Its preflight."""


@dataclass(frozen=True, kw_only=True)
class InnerRun:
    files: Files
    prepared: PreparedTask
    seed: int
    limits: Limits
    failed_steps: int = MAX_FAILED_STEPS

    @property
    def key(self) -> str:
        what = [self.files, self.prepared.entry.name, self.seed, vars(self.limits)]
        return digest(json.dumps(what, sort_keys=True))[:24]


class InnerRuns:
    def __init__(
        self, folder: RunFolder, agents: WarmAgents, model: NewModel, workers: int
    ) -> None:
        """Each inner run gets a new `model`, since a client adapts to the prompts that it meets."""
        self._folder, self._agents, self._model, self.workers = folder, agents, model, workers
        self._door, self._places = threading.Lock(), threading.Semaphore(workers)
        self._turns: dict[str, threading.Lock] = {}
        """By inner run: trials that go side by side may want the same one."""
        (folder.path / "inner").mkdir(exist_ok=True)

    def each(
        self, jobs: Sequence[InnerRun], meter: Meter, read: Callable[[InnerRun, Trials, Budget], T]
    ) -> list[T]:
        """Finish these inner runs, side by side, and `read` each while it still has its place."""
        guard = Budget(Limits())
        with ThreadPoolExecutor(len(jobs)) as pool:
            try:
                futures = [pool.submit(self._one, job, meter, guard, read) for job in jobs]
                while True:
                    done, waiting = wait(futures, _POLL_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    if not waiting:
                        return [future.result() for future in futures]
                    meter.check()
            finally:
                guard.cancel()

    def _one(
        self,
        job: InnerRun,
        meter: Meter,
        guard: Budget,
        read: Callable[[InnerRun, Trials, Budget], T],
    ) -> T:
        file, prepared = self._folder.path / "inner" / f"{job.key}.sqlite", job.prepared
        turn = self._turns.setdefault(job.key, threading.Lock())
        with turn, self._place(alone=prepared.measure.slots < self.workers):
            guard.check()
            if not file.exists():
                started = Started(task=prepared.checked.task, limits=job.limits, seed=job.seed)
                write_ledger(file, started)
            with closing(Ledger(file)) as ledger:
                try:
                    if not State(ledger).returned:
                        self._solve(job, ledger, file, meter, guard)
                except JumarError:
                    # An outage has eaten time that the agent's search should have had.
                    if job.limits.time and not State(ledger).submission:
                        ledger.close()
                        file.unlink()
                    raise
                return read(job, Trials(State(ledger), prepared.measure), guard)

    def _solve(
        self, job: InnerRun, ledger: Ledger, file: Path, meter: Meter, guard: Budget
    ) -> None:
        cap, thinking = job.limits.cost, job.limits.time or THINKING_SECONDS
        with (
            billed(meter, file.relative_to(self._folder.path), ledger, cap),
            self._agents.lend(job.files, thinking) as agent,
            self._model() as model,
        ):
            if model:  # loading its library takes seconds, which the first run must not lose
                import_module("jumar._models.conversation")
            state = State(ledger)  # its clock starts now, and not while it waited for money
            task = Trials(job.prepared.checked, job.prepared.measure)
            inner_run.solve(state, task, agent, model, guard, job.failed_steps)

    @contextmanager
    def _place(self, *, alone: bool) -> Iterator[None]:
        """A task that is timed, or is short of GPUs, takes the whole machine."""
        needed = self.workers if alone else 1
        with self._door:
            for _ in range(needed):
                self._places.acquire()
        try:
            yield
        finally:
            self._places.release(needed)


@contextmanager
def billed(meter: Meter, name: Path, ledger: Ledger, cap: float | None) -> Iterator[None]:
    """Charge the outer run with what this ledger spends meanwhile. All of `cap` is held first, so
    that the outer budget cannot run out in the middle, and leave a grade for half a run."""
    if cap is None:
        yield
        return
    before = State(ledger).spent
    extra = {"ledger": str(name), "spent": before}
    with meter.call(INNER, "", max(cap - before, 0.0), extra=extra) as bill:
        try:
            yield
        finally:
            bill.cost = State(ledger).spent - before


def settle_after_a_kill(folder: RunFolder, state: State) -> None:
    """An inner run that was killed costs what its own ledger says, not all that was held for it."""
    for call in state.calls:
        if "ledger" in call.extra and call.call not in state.bills:
            name, before = call.extra["ledger"], call.extra["spent"]
            if (folder.path / name).exists():
                with closing(Ledger(folder.path / name)) as ledger:
                    state.record(CallEnded(call=call.call, cost=State(ledger).spent - before))
