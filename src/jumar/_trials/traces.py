"""The model calls of a public trial that an agent should see: those behind its worst items.

They are the candidate's own. A scorer's calls may hold the answers, and are never shown.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from jumar._kernel.protocols import Outcome, TrialRequest
from jumar._kernel.task import Task
from jumar._models.gateway.formats import said
from jumar._secrets.text import Secrets
from jumar._text import count
from jumar._trials.spending import CountingMeter

_ITEMS, _CALLS_OF_AN_ITEM, _MESSAGE, _MESSAGES, _LONGEST = 3, 3, 700, 6, 12_000
_LEAST_SIGN = 4


@dataclass(frozen=True)
class _Call:
    request: str
    reply: str

    @cached_property
    def messages(self) -> list[tuple[str, str]]:
        with suppress(ValueError, TypeError, AttributeError):
            return said(json.loads(self.request))
        return [("", self.request)]

    def has(self, sign: str) -> bool:
        return any(sign in text for _, text in self.messages)

    def shown(self, secrets: Secrets) -> str:
        answer = ""
        with suppress(ValueError, TypeError, AttributeError):
            events = [e for e in json.loads(self.reply) if "response" not in e]
            answer = "".join(text for event in events for _, text in said(event))
        some = (
            self.messages
            if len(self.messages) <= _MESSAGES
            else [self.messages[0], *self.messages[1 - _MESSAGES :]]
        )
        lines = [*some, ("reply", answer or "(no text)")]
        return "\n".join(f"[{who or 'user'}] {_cut(secrets.blank(text))}" for who, text in lines)


def with_calls(
    outcome: Outcome, meter: CountingMeter, order: TrialRequest, task: Task, secrets: Secrets
) -> Outcome:
    inputs, outcome = outcome.inputs, replace(outcome, inputs={})
    calls = [_Call(request, bill.reply) for request, bill in meter.calls if bill.reply]
    calls = [call for call in calls if '"data": []' not in call.reply[:200]]  # not embeddings
    if order.split != "public" or not calls:
        return outcome
    items = outcome.items or {}
    found = [*_behind_the_worst(items, inputs, task.public.sign, calls, not meter.overlapped)]
    if not found:
        places = sorted({*range(0, len(calls), -(-len(calls) // _ITEMS))})
        found = [(f"One of its {count(len(calls), 'call')}", [calls[at]]) for at in places]
    parts = (f"{head}:\n" + "\n\n".join(c.shown(secrets) for c in some) for head, some in found)
    text = secrets.blank("\n\n".join(parts))[:_LONGEST]
    return replace(outcome, calls=text.encode(errors="replace").decode())


def _behind_the_worst(
    items: dict[str, float],
    inputs: dict[str, str],
    sign: int,
    calls: Sequence[_Call],
    in_turn: bool,
) -> Iterator[tuple[str, Sequence[_Call]]]:
    """By the item's input or id in a request; else by their order, if each item had as many."""
    ids = [*items]
    for name in sorted(ids, key=lambda name: sign * items[name])[:_ITEMS]:
        text = inputs.get(name) or ("" if name.isdecimal() else name)
        own = [call for call in calls if call.has(text)] if len(text) >= _LEAST_SIGN else []
        if not own and in_turn and len(calls) % len(ids) == 0:
            each = len(calls) // len(ids)
            own = list(calls[each * ids.index(name) :][:each])
        if own:
            yield f"Item {name[:100]}, which scores {items[name]:.4g}", own[-_CALLS_OF_AN_ITEM:]


def _cut(text: str) -> str:
    half = _MESSAGE // 2
    return text if len(text) <= _MESSAGE else f"{text[:half]} [...] {text[-half:]}"
