"""Trials, dollars and seconds. Budgets nest: what a child spends, its parents spend too."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace

from jumar._kernel.errors import BudgetExhausted, Cancelled

_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Limits:
    """Caps; None is no cap."""

    trials: int | None = None
    cost: float | None = None
    time: float | None = None

    def times(self, share: float) -> "Limits":
        """That share of the time and the money."""
        return replace(
            self, cost=self.cost and share * self.cost, time=self.time and share * self.time
        )


class Clock:
    def now(self) -> float:
        return time.monotonic()

    def waiting(self) -> AbstractContextManager[None]:
        """Around a wait for a model's provider."""
        return nullcontext()


class OwnTime(Clock):
    """It stands still while a provider is waited for, so a slow one costs a search nothing."""

    def __init__(self) -> None:
        self._lock, self._waits, self._since, self._waited = threading.Lock(), 0, 0.0, 0.0

    def now(self) -> float:
        with self._lock:
            return (self._since if self._waits else time.monotonic()) - self._waited

    @contextmanager
    def waiting(self) -> Iterator[None]:
        with self._lock:
            self._since = self._since if self._waits else time.monotonic()
            self._waits += 1
        try:
            yield
        finally:
            with self._lock:
                self._waits -= 1
                self._waited += 0.0 if self._waits else time.monotonic() - self._since


class Budget:
    """What may still be spent. Safe to share between threads.

    Money is held before it is spent and settled afterwards, so concurrent calls cannot pass the
    cap together. Trials count against this budget alone: a whole inner run is one outer trial.
    """

    def __init__(
        self, limits: Limits, parent: "Budget | None" = None, clock: Clock | None = None
    ) -> None:
        self.clock: Clock = clock or (parent.clock if parent else Clock())
        self._chain: list[Budget] = [self, *(parent._chain if parent else [])]
        self._changed: threading.Condition = parent._changed if parent else threading.Condition()
        self._trials = math.inf if limits.trials is None else limits.trials
        self.cap = math.inf if limits.cost is None else limits.cost
        self._holds: list[float] = []
        self._cancelled = False
        self.deadline = math.inf if limits.time is None else self.clock.now() + limits.time
        self.spent = 0.0

    @property
    def seconds_left(self) -> float:
        return min(budget.deadline - budget.clock.now() for budget in self._chain)

    @property
    def dollars_left(self) -> float:
        """What is unspent, counting what is only held as still there."""
        return min(budget.cap - budget.spent for budget in self._chain)

    def cancel(self) -> None:
        self._cancelled = True

    def check(self) -> None:
        """Raise if work under this budget must end now. Long jobs call this as they wait."""
        if any(budget._cancelled for budget in self._chain):
            raise Cancelled
        if self.seconds_left <= 0:
            raise BudgetExhausted("time")

    def sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, _POLL_SECONDS))

    def take_trial(self) -> bool:
        with self._changed:
            if self._trials < 1:
                return False
            self._trials -= 1
            return True

    def return_trial(self) -> None:
        with self._changed:
            self._trials += 1

    def hold(self, dollars: float) -> None:
        """Set money aside. Waits while only other holds are in the way, as they may settle low."""
        with self._changed:
            while True:
                self.check()
                if dollars > self.dollars_left:
                    raise BudgetExhausted("cost")
                if all(dollars <= b.cap - b.spent - sum(b._holds) for b in self._chain):
                    break
                self._changed.wait(_POLL_SECONDS)
            for budget in self._chain:
                budget._holds.append(dollars)

    @contextmanager
    def committed(self, held: float) -> Iterator[None]:
        """Count a hold as spent for a while, so that its holder's own work does not wait for it."""
        self.settle(held, held)
        try:
            yield
        finally:
            with self._changed:
                for budget in self._chain:
                    budget.spent -= held
                    budget._holds.append(held)

    def settle(self, held: float, spent: float) -> None:
        with self._changed:
            for budget in self._chain:
                budget._holds.remove(held)
                budget.spent += spent
            self._changed.notify_all()
