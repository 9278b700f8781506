"""An agent that is no code of Jumar's to run: the caller, who hands in one step at a time."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from types import SimpleNamespace
from typing import Any

from jumar._kernel.budget import Budget
from jumar._kernel.errors import Cancelled, JumarError, LabError
from jumar._kernel.lab.lab import Lab
from jumar._kernel.protocols import EntryPoint, Serve
from jumar._kernel.search.scheduler import Scheduler
from jumar._kernel.trials import Trials

Work = Callable[[Lab], Any]

_POLL = 0.05


class Guest:
    """An `AgentHost`. Its search waits for `take_step` and `submit`, from any thread."""

    def __init__(self) -> None:
        self._steps: SimpleQueue[tuple[Work, Future[Any]]] = SimpleQueue()
        self._chosen: int | None = None
        self.submitted = self._asked = self._left = False

    @property
    def waiting(self) -> bool:
        """Whether the search has nothing to do until its guest acts."""
        return self._asked and self._steps.empty() and not self.submitted

    def take_step(self, work: Work) -> Future[Any]:
        self._steps.put((work, done := Future[Any]()))
        return done

    def submit(self, candidate: int | None = None) -> None:
        """None leaves the choice to Jumar."""
        self._chosen, self.submitted = candidate, True

    def leave(self) -> None:
        """The budget does not limit the final choice, so cancelling that would not end the wait."""
        self._left = True

    def run(self, entry: EntryPoint, serve: Serve) -> int | None:
        while not self._left:
            self._asked = True
            with suppress(Empty):
                work, done = self._steps.get(timeout=_POLL)
                if entry == "step":
                    self._asked = False
                    return _step(work, done, serve)
                done.set_exception(JumarError("The search is over, so this was not tried. Submit."))
            if self.submitted and self._steps.empty():
                if entry == "choose":
                    return self._chosen
                return _step(Lab.stop, Future(), serve)
            serve("wait", {})
        raise Cancelled


class OneAtATime(Scheduler):
    def steps_at_once(self, trials: Trials, budget: Budget) -> int:
        return 1


def _step(work: Work, done: Future[Any], serve: Serve) -> int | None:
    try:
        Lab()._enter(SimpleNamespace(step=lambda lab: done.set_result(work(lab))), "step", serve)
    except BaseException as error:
        done.set_exception(error)
        if not isinstance(error, LabError):
            raise
    return None
