"""What a reader must know beside the verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from jumar._kernel.ledger.state import State
from jumar._text import count
from jumar._verdict.rules import InterimVerdict
from jumar._verdict.statistics.intervals import unseen_rate
from jumar._verdict.statistics.pairs import Pair

_ENOUGH_TO_NOTICE = 4
_WORN_OUT = 5


def caveats(
    state: State, pairs: Sequence[Pair], found: InterimVerdict, *, stopped_early: bool
) -> list[str]:
    notes = [*reuse(state, allowed_for=found.holds_for == "new_data"), *_failures(pairs)]
    notes += _about_the_data(state, pairs)
    if found.claim == "average" and len({pair.submission.score for pair in pairs}) > 1:
        failed = sum(pair.submission.score is None for pair in pairs)
        early = " The verdict stopped early, which tends to overstate a gain." * stopped_early
        notes.append(
            f"{len(pairs)} pairs cannot exclude a disaster, such as a divergence, in up to "
            f"{unseen_rate(failed, len(pairs)):.1%} of the submission's runs.{early}"
        )
    return notes + run_caveats(state)


def run_caveats(state: State) -> list[str]:
    """Those that hold whatever was submitted."""
    notes = [warning.text for warning in state.warnings.values() if warning.caveat]
    if state.redraw and state.redraw.moved:
        notes.append("Trials redrew the program's fixed seed, so its own run prints another score.")
    if state.task.exposed:
        notes.append(
            "The agent worked outside Jumar's sandbox, and could read all of your files. So no "
            "data counts as hidden from it, and nothing is claimed about new data."
        )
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


def reuse(state: State, *, allowed_for: bool = False) -> Iterator[str]:
    assert state.submission
    if not (earlier := state.submission.earlier_looks):
        return
    times = count(earlier, "earlier verdict")
    used = f"This {state.task.final_split} split was used before, for {times}."
    if not allowed_for:
        mend = "give the task fresh sealed data" if earlier >= _WORN_OUT else "report them all"
        yield f"{used} Each is one more chance of a false `improved`, so {mend}."
    elif earlier >= _WORN_OUT:
        yield f"{used} Each makes a gain harder to show, so give the task fresh sealed data."
    else:
        yield f"{used} The interval is wider to allow for that."


def _failures(pairs: Sequence[Pair]) -> Iterator[str]:
    """Only the statuses are given: a message from the sealed split may quote its data."""
    for who in ("original", "submission"):
        failed = Counter(getattr(pair, who).outcome.status for pair in pairs)
        del failed["ok"]
        if failed:
            yield (
                f"The {who} failed in {failed.total()} of {len(pairs)} pairs "
                f"({', '.join(failed)}). Where it alone failed, the largest difference seen was "
                "counted against it, so the gain is not just the difference of the two means."
            )


def _about_the_data(state: State, pairs: Sequence[Pair]) -> Iterator[str]:
    task, sides = state.task, ([p.original for p in pairs], [p.submission for p in pairs])
    if task.exact and any(len({side.score for side in one} - {None}) > 1 for one in sides):
        yield "The task says exact = true, but its score varies, so it was judged as noisy."
    elif not task.exact and any(side.unused for one in sides for side in one):
        yield (
            f'Neither the items, through aggregate = "{task.aggregate}", nor any predictions give '
            f"{task.final.metric}, so they were not used as evidence."
        )
