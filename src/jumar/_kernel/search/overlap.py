"""How many steps to keep in flight, so that slots do not stand idle while the model thinks.

A step cannot build on those that are in flight with it, so each extra one makes the search a little
shallower. They are used only where they fill slots, and only while the budget is deep enough.
"""

import math
from collections import deque

from jumar._kernel.budget import Budget
from jumar._kernel.search.scheduler import Scheduler, StepUsage
from jumar._kernel.trials import Trials

_LEAST_WAIT = 0.25
"""Seconds. A model that answers sooner is a script, and its run is left to repeat exactly."""
_LEAST_IDLENESS = 0.1
_SLACK = 1.2
_MOST_FOR_A_SLOT, _MOST_EXTRA = 6, 128
_FEWEST_ROUNDS = 15
_MEMORY = 50


class OverlappingScheduler(Scheduler):
    def __init__(self) -> None:
        self._steps: deque[StepUsage] = deque(maxlen=_MEMORY)
        self._trials = 0

    def step_ended(self, usage: StepUsage) -> None:
        self._steps.append(usage)
        self._trials += usage.trials

    def steps_at_once(self, trials: Trials, budget: Budget) -> int:
        slots, steps, plan = trials.measure.slots, self._steps, trials.state.plan
        planned = (plan and plan.search_trials) or math.inf
        waits = sorted(step.model_seconds for step in steps if step.model_seconds)
        working, done = sum(s.slot_seconds for s in steps), sum(s.trials for s in steps)
        # The lower median, since the first call also pays for loading the client.
        if len(waits) < 2 or waits[(len(waits) - 1) // 2] < _LEAST_WAIT or not working:
            return slots
        whole = sum(waits) + working
        if sum(waits) < _LEAST_IDLENESS * whole or budget.seconds_left < 2 * whole / len(steps):
            return slots
        dollars = sum(step.dollars for step in steps)
        affordable = self._trials + budget.dollars_left * done / dollars if dollars else math.inf
        most = min(
            math.ceil(_SLACK * slots * whole / working),
            _MOST_FOR_A_SLOT * slots,
            slots + _MOST_EXTRA,
            min(planned, affordable) / _FEWEST_ROUNDS,
        )
        return max(slots, int(most))
