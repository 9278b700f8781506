"""What the page shows of a run. Of sealed trials it takes the scores and statuses, and no more."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from jumar._evolve.follow_up import lineage
from jumar._evolve.run import EvolveRun
from jumar._kernel.edits.diff import unified_diff
from jumar._kernel.ledger.database import FORMAT
from jumar._kernel.ledger.records import CallEnded, Measured
from jumar._kernel.ledger.state import State
from jumar._runs.run import Run
from jumar._text import number
from jumar._verdict import wording

Json = dict[str, Any]
_UNFINISHED = {True: "No verdict yet", False: "Stopped, with no verdict"}


def run_data(run: Run) -> Json:
    state, result = run.state, run.result()
    shown, mean_gain = state.shown, state.verdict and state.verdict.mean_gain
    means = {c.id: statistics.fmean(c.scores) for c in result.candidates if c.scores}
    luckiest = (max if state.task.public.sign > 0 else min)(
        (score for c in result.candidates for score in c.scores), default=None
    )
    return {
        **{key: value for key, value in result.to_dict().items() if key != "warnings"},
        "headline": wording.headline(result) if result.verdict else _UNFINISHED[run.folder.at_work],
        "given": run.stored_setup.kind == "judge",
        "digits": _digits([*means.values()], [result.original, result.result]),
        "tracked": _tracked(state),
        "metrics": [wording.METRICS_HEADS, *wording.metrics_rows(result)],
        "benchmarks": wording.tables(result)[0] if result.benchmarks else [[]],
        "about_parts": wording.about_parts(result.explanation) if result.explanation else "",
        "median": result.claim == "typical" or mean_gain not in (None, result.gain),
        "goal": state.task.goal,
        "public_metric": state.task.public.metric,
        "sign": state.task.public.sign,
        "luckiest": luckiest,
        "public_original": means.get(0),
        "noise": state.history.noise,
        "shown": shown,
        "diff": unified_diff(state.task.original, state.files(shown), state.proposals[shown].modes),
        "candidates": [
            [
                c.id,
                c.parent,
                c.status,
                means.get(c.id),
                c.change,
                c.idea[:90] + "…" * bool(c.idea[90:]),
            ]
            for c in result.candidates
        ],
        "failures": Counter(c.status for c in result.candidates if c.status != "ok").most_common(),
        "progress": _progress(state),
        "paired": _paired(state),
        "repeat": _repeat(run),
    }


def evolve_data(run: EvolveRun) -> Json:
    """A rewrite's parent may have been refused, so its diff is from the last accepted agent."""
    state = run.state
    steps = pairwise(map(state.files, lineage(state)))
    return {"accepted_diffs": [unified_diff(before, after) for before, after in steps]}


def _digits(*groups: Sequence[float | None]) -> int:
    """Enough significant ones to tell a group's scores apart."""
    needed = [4]
    for group in groups:
        if len(scores := sorted({score for score in group if score is not None})) > 1:
            gap = statistics.median(b - a for a, b in pairwise(scores))
            needed.append(math.ceil(math.log10(max(map(abs, scores)) / gap)) + 1)
    return min(max(needed), 12)


def _tracked(state: State) -> dict[str, list[list[float]]]:
    """For each other number, the task's own first: each candidate's id, and its value."""
    task, found = state.task, dict[str, list[list[float]]]()
    scored = [candidate for candidate in state.history.in_order if candidate.ok]
    names = [*task.track, *(bound.metric for bound in task.require)]
    metrics = {candidate.id: candidate.metrics for candidate in scored if names}
    for name in dict.fromkeys(names):
        found[name] = [[key, own[name]] for key, own in metrics.items() if name in own]
    return {name: rows for name, rows in found.items() if len(rows) > 1}


def _progress(state: State) -> list[list[Any]]:
    """For each trial of the search: its candidate and score, and the seconds and dollars used."""
    rows, spent = [], 0.0
    for record, elapsed in state.ledger.read():
        if isinstance(record, CallEnded):
            spent += record.cost or 0.0
        elif isinstance(record, Measured) and record.phase == "search":
            rows.append([record.candidate, record.score, round(elapsed, 2), round(spent, 5)])
    return rows


def _paired(state: State) -> list[list[float | None]]:
    if not (verdict := state.verdict) or not verdict.pairs:
        return []
    ours, theirs = (
        {trial.seed: trial.score for trial in state.trials[side] if trial.phase == "verdict"}
        for side in (verdict.candidate, verdict.against)
    )
    return [[theirs[seed], ours[seed]] for seed in ours if seed in theirs][-verdict.pairs :]


def _repeat(run: Run) -> dict[str, str]:
    setup, state = run.stored_setup, run.state
    judged = state.submissions[len(state.verdicts) - 1 : len(state.verdicts)]
    submission = judged[0] if judged else state.submission
    return {
        **run.reproduction(),
        "Versions": f"Jumar {setup.version}, ledger format {FORMAT}; {setup.platform}",
        "Verdict's seeds": ", ".join(map(str, submission.seeds)) if submission else "not drawn yet",
        **{f"SHA-256 of {path}": key for path, key in state.proposals[0].files.items()},
        "SHA-256 of the sealed files": ", ".join(setup.sealed_hashes[:20]) or "there are none",
    }


def candidate_texts(run: Run, candidate: int) -> dict[str, str]:
    """The texts of one candidate, under their headings."""
    state, told = run.state, run.candidate_details(candidate)
    proposal, call = state.proposals[candidate], (told["calls"] or [{}])[-1]
    comparable = proposal.files and proposal.parent is not None
    why = "Decision" if candidate in state.decisions else "Note"
    why = why if told["status"] == "ok" else "Why it failed"
    texts = {
        "Idea": told["idea"],
        why: told["reason"],
        "Diff against its parent": comparable
        and unified_diff(state.files(proposal.parent or 0), state.files(candidate)),
        "Also measured": "\n".join(f"{name}: {number(v)}" for name, v in told["metrics"].items()),
        "Prompt": call.get("prompt"),
        "Reply": call.get("reply"),
        "Feedback": told["feedback"],
        "Log": told["log"],
    }
    return {heading: text for heading, text in texts.items() if text}
