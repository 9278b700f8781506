"""Which of several models a step asks: each gets calls by its gain for a dollar."""

import random
import statistics
from collections.abc import Sequence

from jumar._kernel.lab.history import History

_WINDOW, _FIRST_TRIES = 300, 2
_A_TRIALS_WORTH = 0.25
"""In units of the dearest call. Trials run out too, so a free model is not infinitely good."""


def choose_model(history: History, models: int, trial_cost: float, rng: random.Random) -> int:
    """Thompson sampling of each one's chance of a gain, in units of the usual gain."""
    gains: list[list[float]] = [[] for _ in range(models)]
    costs: list[list[float]] = [[] for _ in range(models)]
    for child in history.in_order[-_WINDOW:]:
        if child.model is not None and child.model < models and child.status != "unmeasured":
            before = history.candidates[child.parent or 0].gain or 0.0
            gain = 0.0 if child.gain is None or child.audit else child.gain - before
            gains[child.model].append(max(gain, 0.0))
            costs[child.model].append(child.cost + trial_cost)
    if untried := [model for model in range(models) if len(gains[model]) < _FIRST_TRIES]:
        return rng.choice(untried)
    wins = [gain for some in gains for gain in some if gain]
    usual = statistics.fmean(wins) if wins else 1.0
    means = [statistics.fmean(some) for some in costs]
    trial = _A_TRIALS_WORTH * max(means) or 1.0

    def drawn(own: Sequence[float]) -> float:
        return rng.gammavariate(1 + sum(own) / usual, 1 / (len(own) + _FIRST_TRIES))

    return max(range(models), key=lambda model: drawn(gains[model]) / (means[model] + trial))
