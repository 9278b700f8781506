"""`timed`: the score is the command's time by Jumar's clock, whatever the command prints."""

from collections.abc import Callable, Sequence

from jumar._kernel.protocols import Outcome
from jumar._kernel.usage import SECONDS


def by_the_clock(seconds: float, others: Sequence[str], read: Callable[[str], Outcome]) -> Outcome:
    """`read` finds a printed number by its name. The output is read for the `others` alone."""
    metrics, units = {}, {SECONDS: "s"}
    for name in others:
        if (found := read(name)).score is not None:
            metrics[name] = found.score
            units |= found.units
        elif found.status != "no_metric":
            return found
    return Outcome(score=seconds, metrics=metrics, units=units)
