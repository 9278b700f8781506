"""Getting a trial's numbers: from what its last command printed or wrote, or from the clock."""

from dataclasses import dataclass, replace
from functools import partial

from jumar._kernel.protocols import Outcome
from jumar._kernel.task import Task
from jumar._kernel.usage import SECONDS
from jumar._sandbox.job import JobResult
from jumar._trials.commands import Command
from jumar._trials.metric import benchmarks, files
from jumar._trials.metric.read import read_outcome


@dataclass(frozen=True)
class Reader:
    task: Task
    metric: str

    def watching(self, command: Command) -> Command:
        """The command, set to keep those parts of its output that will be read."""
        names = [self.metric, *self.task.printed]
        ends = [name.rpartition(".")[2] for name in names]  # the last key of a path
        keep = [*benchmarks.MARKS, *filter(None, [self.task.pattern_for(self.metric)])]
        return replace(command, watch=[*dict.fromkeys(filter(None, names + ends))], keep=keep)

    def clear(self, command: Command) -> None:
        """Before the command starts."""
        if self.task.metric_file and command.out:
            files.remove_stale(self.task.metric_file, command.workspace, command.out)

    def read(self, command: Command, finished: JobResult, seconds: float) -> Outcome:
        task, written = self.task, None
        if task.metric_file and command.out:
            written = partial(files.written, task.metric_file, command.workspace, command.out)
        read = partial(read_outcome, finished.lines, errors=finished.error_lines, files=written)
        if self.metric != SECONDS:
            return read(self.metric, task.printed, pattern=task.pattern_for(self.metric))
        metrics, units = {}, {SECONDS: "s"}
        for name in task.printed:
            if (found := read(name)).score is not None:
                metrics[name] = found.score
                units |= found.units
            elif found.status != "no_metric":
                return found
        return Outcome(score=seconds, metrics=metrics, units=units)
