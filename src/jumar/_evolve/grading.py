"""The `Measure` of an agent. One trial is an inner run on each task of a set, all on one seed."""

import json
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from jumar._evolve import summaries
from jumar._evolve.inner_runs import InnerRun, InnerRuns, PreparedTask
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.edits.classify import parse_python
from jumar._kernel.ledger.database import digest
from jumar._kernel.protocols import Meter, Outcome, TrialRequest
from jumar._kernel.task import Files, Split
from jumar._kernel.trials import Trials
from jumar._text import listed

_RETIMINGS = 2


@dataclass(frozen=True)
class AgentMeasure:
    """The selection tasks are its public split, and the held-out tasks its sealed one."""

    inner_runs: InnerRuns
    prepared_tasks: Sequence[PreparedTask]
    limits: Limits
    """Of each inner run."""
    original: Files

    @property
    def slots(self) -> int:
        return math.ceil(self.inner_runs.workers / len(self._prepared_tasks("public")))

    def verify(self, meter: Meter) -> list[str]:
        tasks_by_caveat: dict[str, list[str]] = {}
        for prepared in self.prepared_tasks:
            own = [warning.text for warning in prepared.checked.warnings.values() if warning.caveat]
            for caveat in dict.fromkeys([*own, *prepared.measure.verify(meter)]):
                tasks_by_caveat.setdefault(caveat, []).append(prepared.entry.name)
        return [f"{listed(names)}: {caveat}" for caveat, names in tasks_by_caveat.items()]

    def explain(self, failure: Outcome) -> str:
        return "The original is the starting agent. Check that it works: jumar run --agent AGENT"

    def measure(self, order: TrialRequest, meter: Meter) -> Outcome:
        new = order.split == "public"  # nothing reaches the held-out tasks unchecked
        if new and (failure := _unloadable(order.files) or self._smoke(order.files, meter)):
            return failure
        jobs = self._jobs(order)
        found = self.inner_runs.each(jobs, meter, summaries.read)
        entries = [job.prepared.entry for job in jobs]
        if new and order.files == self.original:  # its troubles are the set-up's, so they are news
            for entry, one in zip(entries, found, strict=True):
                idle = "It proposed nothing." * (not one.proposals)
                for trouble in filter(None, (one.failure or idle, *one.warnings)):
                    meter.warn(f"The starting agent, on {entry.name}: {trouble}")
        # Each rewrite shows another task's search, so that the outer agent comes to see them all.
        shown = int(digest(json.dumps(order.files, sort_keys=True)), 16) % len(found)
        return Outcome(
            score=statistics.fmean(one.score for one in found),
            extra={
                "failed": sum(one.failure is not None for one in found),
                "limits": vars(self.limits),
            },
            items={entry.name: one.score for entry, one in zip(entries, found, strict=True)},
            groups={entry.name: entry.family for entry in entries},
            feedback="\n".join(one.summary for one in found),
            log=f"On {entries[shown].name}: {found[shown].ideas}",
        )

    def _prepared_tasks(self, split: Split) -> list[PreparedTask]:
        return [
            prepared
            for prepared in self.prepared_tasks
            if prepared.entry.held_out == (split == "sealed")
        ]

    def _jobs(self, order: TrialRequest) -> list[InnerRun]:
        """Each task gets a seed of its own, so that the tasks' luck is independent."""
        return [
            InnerRun(
                files=order.files,
                prepared=prepared,
                seed=int(digest(f"{order.seed} {prepared.entry.name}")[:7], 16),
                limits=self.limits,
            )
            for prepared in self._prepared_tasks(order.split)
        ]

    def _smoke(self, files: Files, meter: Meter) -> Outcome | None:
        """One trial's worth of a selection task, in which no step may fail."""
        prepared = min(self._prepared_tasks("public"), key=lambda prepared: prepared.checked.spent)
        limits = replace(self.limits, trials=1)
        job = InnerRun(files=files, prepared=prepared, seed=0, limits=limits, failed_steps=1)
        (found,) = self.inner_runs.each([job], meter, summaries.read)
        on = f"In a smoke test on {prepared.entry.name}"
        if not found.stopped_by:
            return Outcome(status="crashed", reason=f"{on}: {found.failure}")
        if not found.proposals and not found.trials:
            reason = f"{on}, it proposed nothing before it was stopped by {found.stopped_by}."
            return Outcome(
                status="timeout" if found.stopped_by == "time" else "idle", reason=reason
            )
        return None


def caps_of(grade: Outcome) -> Limits:
    """What each of its inner runs could spend."""
    return Limits(**grade.extra["limits"])


class Retimer(AgentMeasure):
    """Times the picks of an agent's finished runs against the originals, alone and in the loop."""

    def measure(self, order: TrialRequest, meter: Meter) -> Outcome:
        jobs = [job for job in self._jobs(order) if job.prepared.entry.is_kernel]
        gains = self.inner_runs.each(jobs, meter, _retime)
        alone, loop = map(statistics.fmean, zip(*gains, strict=True))
        return Outcome(score=loop, metrics={"alone": alone})


def _retime(job: InnerRun, trials: Trials, budget: Budget) -> tuple[float, float]:
    """The share of the time that the pick saves on each split. Noise only adds: minima count."""
    state = trials.state
    if not (pick := state.submission and state.submission.candidate):
        return 0.0, 0.0

    def saving(split: Split) -> float:
        times: dict[int, list[float]] = {0: [], pick: []}
        for repeat in range(_RETIMINGS):
            for side, seen in times.items():
                trial = trials.run(budget, side, "retiming", split, state.seed("retiming", repeat))
                seen += [trial.score] if trial.score else []
        if not all(times.values()):
            return 0.0
        # A rate, such as items a second, is the inverse of a time.
        sign = (state.task.public if split == "public" else state.task.final).sign
        old, new = (min(abs(score) ** -sign for score in seen) for seen in times.values())
        return float(1 - new / old)

    return saving("public"), saving("sealed")


def _unloadable(files: Files) -> Outcome | None:
    for path, text in files.items():
        if "/" in path:
            return Outcome(status="crashed", reason=f"{path} must lie beside agent.py.")
        try:
            parse_python(text if path.endswith(".py") else "")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return Outcome(status="crashed", reason=f"{path} does not load: {error}")
    return None
