"""How many steps to keep in flight, so that slots do not stand idle while the model thinks.

A step cannot build on those that are in flight with it, so each extra one makes the search a little
shallower. They are used only where they fill slots, and only while the budget is deep enough.
"""

import math
from collections import deque
from dataclasses import dataclass

from jumar._kernel.budget import Budget

_LEAST_WAIT = 0.25
"""Seconds. A model that answers sooner is a script, and its run is left to repeat exactly."""
_LEAST_IDLENESS = 0.1
_SLACK = 1.2
_MOST_FOR_A_SLOT, _MOST_EXTRA = 6, 128
_FEWEST_ROUNDS = 5
_MEMORY = 50


@dataclass
class StepUsage:
    """What one step took."""

    model_seconds: float = 0.0
    slot_seconds: float = 0.0
    trials: int = 0
    dollars: float = 0.0


class OverlapPolicy:
    def __init__(self, slots: int, planned_trials: int | None) -> None:
        self._slots, self._planned = slots, planned_trials or math.inf
        self._steps: deque[StepUsage] = deque(maxlen=_MEMORY)
        self._trials = 0

    def learn(self, step: StepUsage) -> None:
        self._steps.append(step)
        self._trials += step.trials

    def steps_at_once(self, budget: Budget) -> int:
        slots, steps = self._slots, self._steps
        waits = sorted(step.model_seconds for step in steps if step.model_seconds)
        working, trials = sum(s.slot_seconds for s in steps), sum(s.trials for s in steps)
        # The lower median, since the first call also pays for loading the client.
        if len(waits) < 2 or waits[(len(waits) - 1) // 2] < _LEAST_WAIT or not working:
            return slots
        whole = sum(waits) + working
        if sum(waits) < _LEAST_IDLENESS * whole or budget.seconds_left < 2 * whole / len(steps):
            return slots
        dollars = sum(step.dollars for step in steps)
        affordable = self._trials + budget.dollars_left * trials / dollars if dollars else math.inf
        most = min(
            math.ceil(_SLACK * slots * whole / working),
            _MOST_FOR_A_SLOT * slots,
            slots + _MOST_EXTRA,
            min(self._planned, affordable) / _FEWEST_ROUNDS,
        )
        return max(slots, int(most))
