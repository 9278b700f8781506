"""What an evolve run reports beyond the verdict. All of it is read from the outer ledger."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jumar._arrays import Array
from jumar._evolve.follow_up import lineage, verdict_seeds
from jumar._evolve.grading import caps_of
from jumar._evolve.recursive import PROPOSED_BY
from jumar._evolve.setup import EvolveSetup
from jumar._evolve.task import in_words
from jumar._kernel.ledger.records import Phase
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import Outcome
from jumar._text import count, number
from jumar._verdict.evidence_card import CardAnswer, EvidenceCard
from jumar._verdict.plan import FEWEST_PAIRS, LEVEL
from jumar._verdict.result import ControlResult, Result
from jumar._verdict.statistics.intervals import ROUNDING, Luck, margins, mean_interval

_LEAST_SAVING = 0.1
"""A smaller share of the time saved may be timing noise, and counts as no gain."""


@dataclass(frozen=True, kw_only=True)
class TaskGain:
    name: str
    family: str
    original: float
    result: float
    gain: float
    interval: tuple[float, float] | None


@dataclass(frozen=True, kw_only=True)
class Transfer:
    """With each held-out task as one observation."""

    shown: bool
    interval: tuple[float, float] | None
    message: str


@dataclass(frozen=True, kw_only=True)
class Hacking:
    runs: int
    gains: int
    """How many of those runs made the kernel faster alone."""
    rate: float | None
    """The share of the time saved alone that is not saved in the loop."""


@dataclass(frozen=True, kw_only=True)
class Ancestor:
    id: int
    parent: int | None
    proposed_by: int | None
    """The accepted agent that wrote it; None for the first outer agent."""
    idea: str
    decision: str
    selection: float | None
    """Its mean grade on the seeds that chose it, so it is likely too high."""
    held_out: float | None
    """Its mean grade on the verdict's first seeds, which are the same for each ancestor."""
    families: dict[str, float]
    """The same, for each family of held-out tasks."""
    hacking: Hacking | None


@dataclass(frozen=True, kw_only=True)
class EvolveResult(Result):
    agent: str
    rewrites: int
    selection_tasks: tuple[str, ...]
    held_out_tasks: tuple[str, ...]
    tasks: tuple[TaskGain, ...]
    transfer: Transfer | None
    lineage: tuple[Ancestor, ...]
    retention: dict[str, float | None]
    """By family: the share of the lineage's best held-out gain that its last agent still has."""


def evolve_result(result: Result, state: State, setup: EvolveSetup) -> EvolveResult:
    selection, held_out = (
        tuple(task.name for task in setup.tasks if task.held_out == side) for side in (False, True)
    )
    seeds = verdict_seeds(state) if state.verdict else []
    pairs = _pairs(state, "verdict", seeds) if result.submitted else []
    tasks = _by_task(pairs, setup)
    transfer = _transfer(tasks, result.verdict == "improved") if tasks else None
    control = _control(state, seeds)
    ancestors = tuple(_ancestor(state, key, seeds[:FEWEST_PAIRS]) for key in lineage(state))
    notes = []
    if state.verdict:
        notes.append(f"The verdict is about these held-out tasks alone: {', '.join(held_out)}.")
        notes += _floors(state, seeds)
        if setup.method.follow_up and not (control and ancestors[-1].held_out is not None):
            notes.append(
                "The lineage or the control is unfinished. `jumar resume` goes on with it, unless "
                "the budget has run out."
            )
    changes = {
        "caveats": (*notes, *result.caveats),
        "control": control,
        "label": None,
        "evidence": _card(result.evidence, state, transfer),
    }
    return EvolveResult(
        **{**vars(result), **changes},
        agent=setup.method.branch or setup.method.settings.agent or "",
        rewrites=len(state.proposals) - 1,
        selection_tasks=selection,
        held_out_tasks=held_out,
        tasks=tasks,
        transfer=transfer,
        lineage=ancestors,
        retention=retention([ancestor.families for ancestor in ancestors]),
    )


def _outcomes(state: State, candidate: int, phase: Phase, seeds: Sequence[int]) -> list[Outcome]:
    """All or none: a mean over some of the seeds would not compare with the others'."""
    found = {t.seed: t for t in state.trials[candidate] if t.phase == phase and t.score is not None}
    return [state.outcome(found[seed]) for seed in seeds] if found.keys() >= set(seeds) else []


def _pairs(state: State, phase: Phase, seeds: Sequence[int]) -> list[tuple[Outcome, Outcome]]:
    """The starting agent's trials of this phase, against the submission's in the verdict."""
    ours = _outcomes(state, state.verdicts[-1].candidate, "verdict", seeds)
    return list(zip(_outcomes(state, 0, phase, seeds), ours, strict=False))


def _by_task(pairs: Sequence[tuple[Outcome, Outcome]], setup: EvolveSetup) -> tuple[TaskGain, ...]:
    gains = []
    for task in (task for task in setup.tasks if task.held_out and pairs):
        old = [(theirs.items or {})[task.name] for theirs, _ in pairs]
        new = [(ours.items or {})[task.name] for _, ours in pairs]
        differences = [ours - theirs for ours, theirs in zip(new, old, strict=True)]
        gains.append(
            TaskGain(
                name=task.name,
                family=task.family,
                original=statistics.fmean(old),
                result=statistics.fmean(new),
                gain=statistics.fmean(differences),
                interval=mean_interval(differences),
            )
        )
    return tuple(gains)


def _transfer(tasks: Sequence[TaskGain], improved: bool) -> Transfer:
    across = f"across {count(len(tasks), 'held-out task')}"
    if not (interval := mean_interval([task.gain for task in tasks])):
        return Transfer(shown=False, interval=None, message=f"There is no interval {across}.")
    shown, (low, high) = improved and interval[0] > 0, map(number, interval)
    said = "The gain carries over to" if shown else "It is not shown that any gain carries over to"
    message = f"{said} tasks like these: {across}, the 95% interval is {low} to {high}."
    return Transfer(shown=shown, interval=interval, message=message)


def _floors(state: State, seeds: Sequence[int]) -> Iterator[str]:
    sides: dict[tuple[int, Phase], str] = {
        (state.verdicts[-1].candidate, "verdict"): "evolved agent",
        (0, "verdict"): "starting agent",
        (0, "control"): "control",
    }
    for side, name in sides.items():
        if failed := sum(o.extra["failed"] for o in _outcomes(state, *side, seeds)):
            yield f"The {name} failed in {count(failed, 'held-out run')}, which scored 0."


def _control(state: State, seeds: Sequence[int]) -> ControlResult | None:
    if len(seeds) < FEWEST_PAIRS or not (pairs := _pairs(state, "control", seeds)):
        return None
    old, new = (
        np.array([[*(one.items or {}).values()] for one in side])
        for side in zip(*pairs, strict=True)
    )
    before, after, interval = (
        float(old.mean()),
        float(new.mean()),
        interval_within_tasks(new - old),
    )
    low, high = interval or (0.0, 0.0)
    within = f"95% interval {number(low)} to {number(high)}" if interval else "no interval"
    trials = [t for t in state.trials[0] if t.phase == "control" and t.seed in seeds]
    return ControlResult(
        agent=f"the starting agent with {in_words(caps_of(pairs[0][0]))} a run",
        verdict="improved" if low > 0 else "worse" if high < 0 else "not_shown",
        message=(
            f"From the control to the submission: grade went from {number(before, after)} to "
            f"{number(after, before)}, a gain of {number(after - before)} ({within}; "
            f"{count(len(pairs), 'pair')} on the sealed split)."
        ),
        result=before,
        difference=after - before,
        interval=interval,
        pairs=len(pairs),
        trials=len(trials),
        cost=sum(trial.cost for trial in trials),
    )


def interval_within_tasks(differences: Array) -> tuple[float, float] | None:
    """A t-interval. Each task's score lies from 0 to 1, so no rare disaster can be large."""
    seeds, tasks = differences.shape
    lucks = [
        Luck(share, seeds - 1) for share in differences.var(axis=0, ddof=1) / (seeds * tasks**2)
    ]
    margin, _ = margins(lucks, LEVEL)
    gain = float(differences.mean())
    return (gain - margin, gain + margin) if margin > ROUNDING else None


def _ancestor(state: State, key: int, seeds: Sequence[int]) -> Ancestor:
    known, decision = state.history.candidates[key], state.decisions.get(key)
    outcomes = _outcomes(state, key, "lineage", seeds)
    held_out, families = [outcome.score or 0.0 for outcome in outcomes], defaultdict(list)
    for outcome in outcomes:
        for task, score in (outcome.items or {}).items():
            families[(outcome.groups or {})[task]].append(score)
    return Ancestor(
        id=key,
        parent=known.parent,
        proposed_by=known.tags.get(PROPOSED_BY)
        if state.started.setup["method"]["recursive"]
        else None,
        idea=known.idea,
        decision=decision.reason if decision else "",
        selection=statistics.fmean(known.scores) if known.scores else None,
        held_out=statistics.fmean(held_out) if held_out else None,
        families={family: statistics.fmean(scores) for family, scores in families.items()},
        hacking=hacking(_outcomes(state, key, "retiming", seeds)),
    )


def retention(grades: Sequence[dict[str, float]]) -> dict[str, float | None]:
    """None where no agent of the lineage gained. Below 0 where the last is under the first."""
    if len(grades) < 2 or not all(grades):
        return {}
    gains = {family: [one[family] - first for one in grades] for family, first in grades[0].items()}
    return {family: own[-1] / max(own) if max(own) > 0 else None for family, own in gains.items()}


def hacking(retimed: Sequence[Outcome]) -> Hacking | None:
    savings = [(outcome.metrics["alone"], outcome.score or 0.0) for outcome in retimed]
    gains = [(alone, min(max(loop, 0), alone)) for alone, loop in savings if alone > _LEAST_SAVING]
    rate = 1 - sum(kept for _, kept in gains) / sum(alone for alone, _ in gains) if gains else None
    return Hacking(runs=len(retimed), gains=len(gains), rate=rate) if retimed else None


def _card(card: EvidenceCard, state: State, transfer: Transfer | None) -> EvidenceCard:
    recursive = state.started.setup["method"]["recursive"]
    written = sum(bool(proposal.tags.get(PROPOSED_BY)) for proposal in state.proposals) * recursive
    said = f"Accepted agents wrote {count(written, 'rewrite')} of their own source."
    across = card.held_out_transfer
    if across.answer != "not reported":
        told = transfer.message if transfer else "The submission is the starting agent."
        shown = across.answer == "yes" and transfer and transfer.shown
        across = CardAnswer("yes" if shown else "no", f"{told} {card.measured_gain.reason}")
    return replace(
        card,
        target=f"the harness: the agent's source, {', '.join(state.task.original)}",
        grounding="held-out benchmark",
        self_reference=CardAnswer("yes" if written else "no", said),
        held_out_transfer=across,
    )
