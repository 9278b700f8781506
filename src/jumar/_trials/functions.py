"""Trials that are calls of the user's own Python functions, in this process."""

import json
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from jumar._kernel import usage
from jumar._kernel.protocols import Meter, Outcome, TrialRequest
from jumar._kernel.task import Task
from jumar._trials.blanking import blanked
from jumar._trials.measure import TaskMeasure
from jumar._trials.metric.read import read_outcome

Evaluate = Callable[[dict[str, str], int], float | Mapping[str, Any]]
METRIC = "score"


@dataclass(frozen=True)
class Functions:
    public: Evaluate
    sealed: Evaluate | None = None


class FunctionMeasure:
    """`commands` runs what a model's tools ask for, in the sandbox."""

    def __init__(self, task: Task, functions: Functions, commands: TaskMeasure) -> None:
        self._task, self._functions, self._commands = task, functions, commands
        self.slots, self.environment = commands.slots, commands.environment
        self.project = commands.project

    def verify(self, meter: Meter) -> list[str]:
        return []

    def explain(self, failure: Outcome) -> str:
        return ""

    def measure(self, order: TrialRequest, meter: Meter) -> Outcome:
        if order.probe:
            return self._commands.measure(order, meter)
        meter.check()
        function = self._functions.sealed if order.split == "sealed" else self._functions.public
        assert function
        began = time.monotonic()
        outcome = self._call(function, order)
        seconds = time.monotonic() - began
        metrics = outcome.metrics | {usage.SECONDS: seconds} if outcome.status == "ok" else {}
        return blanked(replace(outcome, seconds=seconds, metrics=metrics), self.environment.secrets)

    def _call(self, function: Evaluate, order: TrialRequest) -> Outcome:
        try:
            given = function(dict(order.files), order.seed)
            report = dict(given) if isinstance(given, Mapping) else {METRIC: given}
            line = json.dumps(report, default=_plain)
        except (Exception, SystemExit) as error:
            reason = f"The function raised {type(error).__name__}: {error}"[:500]
            return Outcome(status="crashed", reason=reason, log=traceback.format_exc())
        return read_outcome([line], METRIC, self._task.printed)


def _plain(value: Any) -> Any:
    """An array or a number of NumPy, PyTorch, JAX or pandas."""
    return value.tolist() if hasattr(value, "tolist") else float(value)
