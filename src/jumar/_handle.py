"""A run that goes on in a thread of its own, while its caller watches or cancels it."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from queue import SimpleQueue

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import Cancelled, JumarError
from jumar._kernel.ledger.records import Record
from jumar._runs.run import Callbacks
from jumar._verdict.result import Result


class RunHandle:
    def __init__(self, work: Callable[[Callbacks], Result]) -> None:
        self._budget = Budget(Limits())
        self._records: SimpleQueue[Record | None] = SimpleQueue()
        self._result: Future[Result] = Future()
        threading.Thread(target=self._run, args=[work]).start()

    def events(self) -> Iterator[Record]:
        """Each record once, in the order of the ledger, until the run has stopped."""
        yield from iter(self._records.get, None)
        self._records.put(None)  # so that any other reader ends too

    @property
    def done(self) -> bool:
        return self._result.done()

    def cancel(self) -> None:
        """Stop it as Ctrl-C would, so that it can be resumed. `result` waits for that."""
        self._budget.cancel()

    def result(self) -> Result:
        """Wait until the run and all of its processes have ended. Raises whatever stopped it."""
        try:
            wait([self._result])
        except KeyboardInterrupt:
            self.cancel()
            raise
        return self._result.result()

    def _run(self, work: Callable[[Callbacks], Result]) -> None:
        callbacks = Callbacks(lambda state, record: self._records.put(record), parent=self._budget)
        try:
            self._result.set_result(work(callbacks))
        except Cancelled as stop:
            self._result.set_exception(JumarError(f"Cancelled. {stop}"))
        except BaseException as error:
            self._result.set_exception(error)
        self._records.put(None)
