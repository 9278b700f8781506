"""Putting a question to a model through the gateway's relay. The ledger is the cache."""

import json
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import BudgetExhausted
from jumar._kernel.ledger.database import digest
from jumar._kernel.ledger.state import State
from jumar._kernel.meter import MeterWrapper
from jumar._kernel.protocols import Bill, Meter
from jumar._models.client import ModelClient, Route
from jumar._models.gateway import formats
from jumar._models.gateway.relay import as_prompt, relay


@dataclass(frozen=True)
class Reply:
    text: str
    truncated: bool
    tokens: tuple[int, int]
    cost: float | None


class Asker:
    """No model is paid twice for one request, in this invocation or a later one."""

    def __init__(self, state: State) -> None:
        self._state, self._clients = state, dict[Route, ModelClient]()
        self._calls: dict[str, list[int]] = {}
        self._indexed = 0
        self._turns: dict[str, threading.Lock] = {}

    def ask(
        self, route: Route, system: str, turns: Sequence[str], allowance: int, meter: Meter
    ) -> Reply:
        """`turns` are the user's and the model's, in turn.

        Raises `Refused`, `InfrastructureError`, `JumarError` or `BudgetExhausted`.
        """
        said = zip(cycle(("user", "assistant")), (text or "(nothing)" for text in turns))
        roles = (("system", system), *said)
        body = {
            "model": f"{route.address} at {route.address.url}",  # only the ledger sees this
            "messages": [{"role": role, "content": text} for role, text in roles if text],
            "max_tokens": allowance,
        }
        with self._turns.setdefault(digest(as_prompt(body)), threading.Lock()):
            while not (reply := self._recall(body)):
                client = self._clients.setdefault(route, ModelClient(route))
                relay(client, formats.CHAT, body, _Nobody(), []).run(meter)
        return reply

    def close(self) -> None:
        for client in self._clients.values():
            client.close()

    def _recall(self, body: formats.Json) -> Reply | None:
        state = self._state
        with state.lock:
            for call in state.calls[self._indexed :]:
                self._calls.setdefault(call.prompt, []).append(call.call)
            self._indexed = len(state.calls)
            bills = [state.bills.get(call) for call in self._calls.get(digest(as_prompt(body)), [])]
        for bill in bills:
            if bill and bill.reply:
                (message,) = json.loads(state.ledger.get(bill.reply))
                truncated = formats.cut_off(message)
                if truncated and bill.sent["output_cap"] < body["max_tokens"]:
                    continue  # the budget cut it short, not its allowance
                tokens = bill.tokens.get("input", 0), bill.tokens.get("output", 0)
                return Reply(_text_of(message["choices"]), truncated, tokens, bill.cost)
        return None


def _text_of(choices: Any) -> str:
    match choices:
        case [{"message": {"content": str(text)}}, *_]:
            pass
        case [{"message": {"content": list(parts)}}, *_]:
            text = "".join(str(p.get("text") or "") for p in parts if isinstance(p, dict))
        case _:
            text = ""
    return text.encode(errors="replace").decode()


class _Nobody:
    """The reply is read back from the ledger."""

    def send(self, status: int, body: formats.Json) -> None:
        pass

    def send_event(self, line: str) -> None:
        pass


class Account:
    """A cap on part of a ledger's spending. Its calls carry its name, so it holds on resuming."""

    def __init__(
        self, state: State, name: str, cap: float | None, parent: "Account | None" = None
    ) -> None:
        self.names: tuple[str, ...] = (*(parent.names if parent else ()), name)
        self.closed: str | None = None
        """Why it pays for no more calls. What is in the ledger can still be had."""
        left = None if cap is None else max(cap - spent_by(state, *self.names), 0.0)
        self.budget: Budget = Budget(Limits(cost=left), parent.budget if parent else None)


def spent_by(state: State, *names: str) -> float:
    calls = zip(state.calls, state.costs(), strict=False)
    return math.fsum(cost or 0.0 for call, cost in calls if call.account[: len(names)] == names)


@dataclass(frozen=True)
class AccountMeter(MeterWrapper):
    """A `Meter` that also keeps to an account."""

    meter: Meter
    account: Account

    def affordable(self) -> float:
        return min(self.meter.affordable(), self.account.budget.dollars_left)

    @contextmanager
    def call(self, model: str, prompt: str, ceiling: float | None, **fields: Any) -> Iterator[Bill]:
        budget, bill = self.account.budget, Bill(cost=0.0)
        if self.account.closed:
            raise BudgetExhausted("cost")
        budget.hold(ceiling or 0.0)
        try:
            with self.meter.call(
                model, prompt, ceiling, account=self.account.names, **fields
            ) as bill:
                yield bill
        finally:
            budget.settle(ceiling or 0.0, bill.cost or 0.0)
