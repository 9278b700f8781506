"""What a reader must know beside the verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from jumar._kernel.items import reproduces
from jumar._kernel.ledger.state import State
from jumar._kernel.preflight import as_measured
from jumar._text import count
from jumar._verdict.paired import Pair, PairedStats, unseen_rate
from jumar._verdict.pinned_seeds import pins
from jumar._verdict.rules import InterimVerdict

_ENOUGH_TO_NOTICE = 4


def caveats(
    state: State, pairs: Sequence[Pair], finding: InterimVerdict, *, stopped_early: bool
) -> list[str]:
    notes = [*reuse(state), *_failures(pairs), *_about_the_data(state, pairs, finding)]
    if stopped_early and finding.interval:
        notes.append(
            f"The verdict stopped early, after {len(pairs)} pairs, which tends to overstate the "
            "size of the difference."
        )
    if finding.ruling in ("improved", "better_here"):
        failed = sum(pair.submission.score is None for pair in pairs)
        notes.append(
            f"{len(pairs)} pairs cannot exclude a rare disaster, such as a crash or a divergence, "
            f"in up to {unseen_rate(failed, len(pairs)):.0%} of the submission's runs."
        )
    return notes + run_caveats(state)


def run_caveats(state: State) -> list[str]:
    """Those that hold whatever was submitted."""
    notes = [warning.text for warning in state.warnings.values() if warning.caveat]
    if state.task.unmetered:
        notes.append(
            "Trials had a key of their own and the network, so their spending is unmetered: it is "
            "not in the cost, and --cost did not cap it. `models` would meter it."
        )
    if state.unmetered_calls:
        notes.append("The agent's command gave no cost, so its spending is unmetered.")
    if interventions := len(state.hints) + len(state.reviews):
        notes.append(f"The search had human help: {count(interventions, 'intervention')}.")
    candidates = list(state.history.candidates.values())
    scored = [candidate for candidate in candidates if candidate.ok]
    if len(scored) >= _ENOUGH_TO_NOTICE and len({s for c in scored for s in c.scores}) == 1:
        notes.append(
            f"All {len(scored)} different candidates scored exactly the same. Check that the "
            "evaluator really runs the edited code."
        )
    if state.submission and state.submission.stopped_by == "stalled" and state.steps_without_trial:
        last = candidates[-1]
        why = f" The last proposal: {last.reason}" if last.reason else ""
        notes.append(
            f"The search stalled: {state.steps_without_trial} steps in a row ran no trial.{why}"
        )
    return notes


def reuse(state: State) -> Iterator[str]:
    assert state.submission
    if earlier := state.submission.earlier_looks:
        what = "sealed split" if state.task.sealed else "public split"
        yield (
            f"This {what} was used before, for {count(earlier, 'earlier verdict')}. Each further "
            "verdict is one more chance of a false `improved`, so report them all."
        )


def _failures(pairs: Sequence[Pair]) -> Iterator[str]:
    """Only the statuses are given: a message from the sealed split may quote its data."""
    for who in ("original", "submission"):
        failed = Counter(getattr(pair, who).status for pair in pairs)
        del failed["ok"]
        if failed:
            yield (
                f"The {who} failed in {failed.total()} of {len(pairs)} pairs "
                f"({', '.join(failed)}). Where it alone failed, the largest difference seen was "
                "counted against it, so the gain is not just the difference of the two means."
            )


def _about_the_data(state: State, pairs: Sequence[Pair], finding: InterimVerdict) -> Iterator[str]:
    task, complete = as_measured(state), [pair for pair in pairs if pair.complete]
    if not complete:
        return
    if task.exact:
        if PairedStats(pairs, task).seeds:
            yield "The task says exact = true, but its score varies, so it was judged as noisy."
        return
    sides = [side for pair in complete for side in (pair.original, pair.submission)]
    if sides[0].items and not all(reproduces(side, task.aggregate) for side in sides):
        yield (
            f'The items do not give {task.final.metric} through aggregate = "{task.aggregate}", '
            "so they were not used as evidence."
        )
    if finding.ruling != "improved":
        return
    assert state.submission
    if task.noise == "seeds" and (pin := next(pins(state.files(state.submission.candidate)), None)):
        yield f"The program follows JUMAR_SEED, but luck in this fixed seed is not measured: {pin}"
    if not task.unseen:
        yield (
            "No data was held out: the gain holds for new seeds on the data that the search "
            "saw, and may not carry over to other data."
        )
    elif not task.strata and not PairedStats(pairs, task).items:
        yield "With no fixed `items`, the interval covers seeds, but not the choice of sealed data."
