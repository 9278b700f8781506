"""Whether a trial's score counts."""

import math
from dataclasses import replace

from jumar._kernel.protocols import Outcome
from jumar._kernel.state import State
from jumar._kernel.task import Split
from jumar._kernel.words import in_full

_LARGEST_SCORE = 1e100  # squares of anything larger overflow in the statistics


def counted(outcome: Outcome, state: State, split: Split) -> Outcome:
    """The one place that decides whether a score counts."""

    def failed(status: str, reason: str) -> Outcome:
        return replace(outcome, status=status, reason=reason, score=None)

    if outcome.status != "ok":
        return replace(outcome, score=None)
    if outcome.score is None or not math.isfinite(outcome.score):
        return failed("bad_metric", f"The score is {outcome.score}, which is not a finite number.")
    if abs(outcome.score) > _LARGEST_SCORE:
        return failed("bad_metric", f"The score {outcome.score:g} is too large to compute with.")
    for requirement in state.task.require:
        value = outcome.metrics.get(requirement.metric)
        if value is None:
            reason = f"`{requirement}` is required, but `{requirement.metric}` was not printed."
            return failed("no_metric", reason)
        if not requirement.holds(value):
            return failed("unmet", f"`{requirement}` is required, but it was {in_full(value)}.")
    return outcome
