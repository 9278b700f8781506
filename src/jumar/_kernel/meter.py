"""Paying for a model call: hold the money, write it down, then settle."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from jumar._kernel.budget import Budget
from jumar._kernel.ledger.records import CallBegan, CallEnded, Origin
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import Bill, Meter


class LedgerMeter:
    """The kernel's `Meter`, for one trial or one question."""

    def __init__(self, state: State, budget: Budget, origin: Origin | None = None) -> None:
        self._state, self._budget, self._origin = state, budget, origin
        self.calls: list[int] = []
        self.spent = 0.0
        self.last_call_seconds = 0.0
        self._held = 0.0

    def check(self) -> None:
        self._budget.check()
        self._state.ledger.require_room()

    def sleep(self, seconds: float) -> None:
        with self._budget.clock.waiting():
            self._budget.sleep(seconds)

    def affordable(self) -> float:
        return self._budget.dollars_left

    def warn(self, text: str) -> None:
        self._state.warn(text)

    @contextmanager
    def call(self, model: str, prompt: str, ceiling: float | None, **fields: Any) -> Iterator[Bill]:
        state, bill = self._state, Bill(cost=ceiling)
        text = state.ledger.put(prompt)
        state.ledger.require_room()
        self._budget.hold(ceiling or 0.0)
        self._held = ceiling or 0.0
        try:
            with state.lock:
                call = len(state.calls)
                state.record(
                    CallBegan(
                        call=call,
                        model=model,
                        prompt=text,
                        held=ceiling,
                        origin=self._origin,
                        **fields,
                    )
                )
                self.calls.append(call)
            began = time.monotonic()
            try:
                with self._budget.clock.waiting():
                    yield bill
            finally:
                self.last_call_seconds = time.monotonic() - began
                self._end(call, bill)
        finally:
            self._held = 0.0
            self._budget.settle(ceiling or 0.0, bill.cost or 0.0)

    @contextmanager
    def within(self) -> Iterator[None]:
        """Around a trial that a coding agent asks for in the middle of its call."""
        with self._budget.committed(self._held) if self._held else nullcontext():
            yield

    def _end(self, call: int, bill: Bill) -> None:
        reply = None if bill.reply is None else self._state.ledger.put(bill.reply)
        with self._state.lock:
            self.spent += bill.cost or 0.0
            self._state.record(
                CallEnded(
                    call=call,
                    cost=bill.cost,
                    reply=reply,
                    error=bill.error,
                    tokens=bill.tokens,
                    sent=bill.sent,
                )
            )


class MeterWrapper:
    """Passes all but `call` on to `meter`. A subclass adds that, and overrides what differs."""

    meter: Meter

    def check(self) -> None:
        self.meter.check()

    def sleep(self, seconds: float) -> None:
        self.meter.sleep(seconds)

    def warn(self, text: str) -> None:
        self.meter.warn(text)

    def affordable(self) -> float:
        return self.meter.affordable()
