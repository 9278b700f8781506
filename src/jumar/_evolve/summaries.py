"""What an inner run came to, and the bounded account of it that the outer agent gets."""

import math
import statistics
from collections import Counter
from dataclasses import dataclass

from jumar._evolve.inner_runs import InnerRun
from jumar._evolve.setup import TaskEntry
from jumar._kernel.budget import Budget
from jumar._kernel.lab.history import Candidate
from jumar._kernel.ledger.state import State
from jumar._kernel.trials import Trials
from jumar._text import count, dollars, number

FLOOR = 0.0
_REASON, _IDEA, _IDEAS = 140, 100, 6


@dataclass(frozen=True, kw_only=True)
class InnerSummary:
    """Of the sealed split, this has the score and the status, and no more."""

    score: float
    """On the task's scale."""
    failure: str | None
    proposals: int
    trials: int
    warnings: list[str]
    stopped_by: str | None
    summary: str
    ideas: str


def on_scale(entry: TaskEntry, raw: float | None, original: float) -> float:
    """0 is uninformative and 1 the optimum, with no bend between: one would reward variance.

    In place of an infinite anchor, the original is put half way.
    """
    if raw is None:
        return FLOOR
    values = [raw, original if entry.uninformative is None else entry.uninformative, entry.optimum]
    value, low, high = [math.log(max(v, 1e-300)) for v in values] if entry.log else values
    low += (low - high) * (entry.uninformative is None)
    return min(max((value - low) / (high - low), FLOOR), 1.0) if high != low else float(raw == high)


def read(job: InnerRun, trials: Trials, budget: Budget) -> InnerSummary:
    state, entry = trials.state, job.prepared.entry
    assert state.returned
    split = state.task.final_split
    first = (t for t in state.trials[0] if t.split == split and t.phase == "preflight")
    untouched = next(trial.score for trial in first if trial.score is not None)
    score, failure = on_scale(entry, state.returned.score, untouched), state.returned.failure
    tried = list(state.history.candidates.values())[1:]
    said = [
        f"{entry.name} ({entry.family}): {score:.3f}, where doing nothing gets "
        f"{on_scale(entry, untouched, untouched):.3f}.",
        _short(failure or "", 2 * _REASON),
        _effort(state, tried),
        _troubles(state, tried),
    ]
    return InnerSummary(
        score=score,
        failure=failure,
        proposals=len(tried),
        trials=state.search_trials,
        warnings=list(state.warnings),
        stopped_by=state.submission.stopped_by if state.submission else None,
        summary=" ".join(filter(None, said)),
        ideas="\n".join(_ideas(state, tried)),
    )


def _effort(state: State, tried: list[Candidate]) -> str:
    tally = ", ".join(f"{n} {status}" for status, n in Counter(c.status for c in tried).items())
    calls = sum(map(len, state.asked.values()))
    used = [count(state.search_trials, "trial")]
    used += [count(calls, "model call"), dollars(state.spent)] if calls else []
    said = f"{count(len(tried), 'proposal')}{f' ({tally})' * bool(tally)}; {', '.join(used)}"
    return f"{said}; stopped by {state.submission.stopped_by}." if state.submission else f"{said}."


def _troubles(state: State, tried: list[Candidate]) -> str:
    reasons = [*state.step_errors, *(c.reason for c in tried if c.reason and not c.ok)]
    for reason, times in Counter(_short(reason, _REASON) for reason in reasons).most_common(1):
        return f"Commonest error (x{times}): {reason}"
    return ""


def _ideas(state: State, tried: list[Candidate]) -> list[str]:
    def fate(c: Candidate) -> str:
        return number(statistics.fmean(c.scores)) if c.ok else c.status

    objective, pick = state.task.public, state.submission and state.submission.candidate
    return [
        f"Public {objective.metric} ({objective.direction}) began at "
        f"{fate(state.history.candidates[0])}. It picked candidate {pick}. Its last attempts:",
        *(
            f"{c.id}, from {c.parent}: {_short(c.idea, _IDEA)} => {fate(c)}"
            for c in tried[-_IDEAS:]
        ),
    ]


def _short(text: str, size: int) -> str:
    return " ".join(text.split())[:size]
