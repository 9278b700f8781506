"""What the candidate's own command spends on models, apart from what its scorer does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from jumar._kernel.meter import MeterWrapper
from jumar._kernel.protocols import Bill, Meter

_LONGEST = 200_000


@dataclass
class CountingMeter(MeterWrapper):
    meter: Meter
    counting: bool = True
    calls: list[tuple[str, Bill]] = field(default_factory=list)
    """Each one's request and bill."""
    overlapped: bool = False
    _open: int = 0

    @property
    def spent(self) -> float:
        """A call that has not ended costs all that was held for it."""
        return sum((bill.cost or 0.0 for _, bill in self.calls), 0.0)

    @contextmanager
    def call(self, model: str, prompt: str, ceiling: float | None, **fields: Any) -> Iterator[Bill]:
        with self.meter.call(model, prompt, ceiling, **fields) as bill:
            self.calls += [(prompt[:_LONGEST], bill)] * self.counting
            self.overlapped, self._open = self.overlapped or bool(self._open), self._open + 1
            try:
                yield bill
            finally:
                self._open -= 1
