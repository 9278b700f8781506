"""Blanking what a trial gives back. Its score has been read by then, so no blank can change it."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from jumar._kernel.meter import MeterWrapper
from jumar._kernel.protocols import Bill, Meter, Outcome
from jumar._secrets.text import Secrets

MAX_FEEDBACK = 20_000
"""It is cut after it is blanked, or half of a secret could be left."""


def blanked(outcome: Outcome, secrets: Secrets) -> Outcome:
    """Its log was blanked as its command ended."""
    names = [*(outcome.items or {}), *(outcome.groups or {}).values(), *outcome.benchmarks]
    renamed = _renamer(names, secrets)
    return replace(
        outcome,
        reason=outcome.reason and secrets.blank(outcome.reason),
        feedback=secrets.blank(outcome.feedback[: 2 * MAX_FEEDBACK])[:MAX_FEEDBACK],
        units={name: secrets.blank(unit) for name, unit in outcome.units.items()},
        line=secrets.blank(outcome.line),
        place=outcome.place and secrets.blank(outcome.place),
        benchmarks={renamed(name): time for name, time in outcome.benchmarks.items()},
        items=outcome.items and {renamed(name): score for name, score in outcome.items.items()},
        groups=outcome.groups and {renamed(name): renamed(g) for name, g in outcome.groups.items()},
    )


def _renamer(names: list[str], secrets: Secrets) -> Callable[[str], str]:
    """Two names with the same blank must stay apart, and each be the same in every trial."""
    joined = "\n".join(name for name in names if not name.isdecimal())
    if secrets.blank(joined) == joined:
        return str

    def renamed(name: str) -> str:
        blank = name if name.isdecimal() else secrets.blank(name)
        return name if blank == name else f"{blank} {zlib.crc32(name.encode(errors='replace')):x}"

    return renamed


@dataclass(frozen=True)
class BlankedMeter(MeterWrapper):
    """Keeps secrets out of the ledger's copy of the calls that a trial makes."""

    meter: Meter
    secrets: Secrets

    def warn(self, text: str) -> None:
        self.meter.warn(self.secrets.blank(text))

    @contextmanager
    def call(self, model: str, prompt: str, ceiling: float | None, **fields: Any) -> Iterator[Bill]:
        with self.meter.call(model, self.secrets.blank(prompt), ceiling, **fields) as bill:
            try:
                yield bill
            finally:
                bill.reply = bill.reply and self.secrets.blank(bill.reply)
                bill.error = bill.error and self.secrets.blank(bill.error)
