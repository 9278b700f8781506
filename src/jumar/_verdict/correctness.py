"""Whether anything shows that a faster program still does its job."""

from collections.abc import Sequence

from jumar._kernel.budget import Budget
from jumar._kernel.preflight import tests_notice
from jumar._kernel.trials import Trials
from jumar._kernel.usage import USAGE
from jumar._text import listed
from jumar._verdict.statistics.pairs import Pair

_ADVICE = 'Give the project\'s tests, as in --test "pytest -q".'


def unchecked(trials: Trials, budget: Budget, candidate: int, pairs: Sequence[Pair]) -> str | None:
    """Why a speed-up may come from skipped work: no scorer, bound, output or test rules it out."""
    task, files = trials.state.task, trials.state.files(candidate)
    bounded = {bound.metric for bound in task.require} - {task.final.metric, *USAGE}
    if not task.speed or task.scored_apart or bounded:
        return None
    sides = [(pair.original.outcome, pair.submission.outcome) for pair in pairs if pair.complete]
    differing = sum(theirs.printed != ours.printed for theirs, ours in sides)
    # The rest of a benchmark tool's report says nothing of the results.
    prints = all(theirs.printed and not theirs.benchmarks for theirs, _ in sides)
    if prints and not differing:
        return None
    changed = [path for path, text in task.original.items() if files.get(path) != text]
    if task.test and tests_notice(trials, budget, changed or task.original):
        return None
    if task.test:
        return f"`test` passes even with nonsense in {listed(changed)}, so it does not check them."
    if prints:
        return f"The two sides' output differs in {differing} of {len(sides)} pairs. {_ADVICE}"
    return f"The command prints no result that could be compared. {_ADVICE}"
