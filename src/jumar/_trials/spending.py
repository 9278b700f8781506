"""What the candidate's own command spends on models, apart from what its scorer does."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from jumar._kernel.meter import MeterWrapper
from jumar._kernel.protocols import Bill, Meter


@dataclass
class CountingMeter(MeterWrapper):
    meter: Meter
    counting: bool = True
    _bills: list[Bill] = field(default_factory=list)

    @property
    def spent(self) -> float:
        """A call that has not ended costs all that was held for it."""
        return sum((bill.cost or 0.0 for bill in self._bills), 0.0)

    @contextmanager
    def call(self, model: str, prompt: str, ceiling: float | None, **fields: Any) -> Iterator[Bill]:
        with self.meter.call(model, prompt, ceiling, **fields) as bill:
            self._bills += [bill] * self.counting
            yield bill
