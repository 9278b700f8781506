"""The one client: every attempt is capped, reserved and billed, and some are worth repeating."""

import re
import threading
from dataclasses import asdict, dataclass, replace

from jumar._kernel.conversation import Effort
from jumar._kernel.errors import BudgetExhausted, JumarError
from jumar._kernel.protocols import Meter
from jumar._models.address import Address
from jumar._models.calls import Answer, Attempt, Call, Needs
from jumar._models.connection import Connection
from jumar._models.faults import LONGEST_PAUSE, MOST_PAID_FAILURES, PAUSES, CallFailure
from jumar._models.prices import Price, affordable_cap, ceiling
from jumar._models.truncation import Truncation

_NAMES_EFFORT = re.compile("reasoning|effort|thinking", re.IGNORECASE)
_NAMES_CAP = re.compile(r"max_?(?:completion_?|output_?|new_?)?tokens|maximum tokens", re.I)
_COUNTS_CAP = re.compile(r"completion|max_?tokens|output|requested", re.IGNORECASE)
_SMALLEST_USUAL_LIMIT = 2000
_ROUTER_MARGIN = 2.0
"""A router may pick a dearer route than the one that is listed."""


@dataclass(frozen=True)
class Route:
    """A model, and what it costs."""

    names: tuple[str, ...]
    """What trials may call it."""
    address: Address
    price: Price | None


@dataclass
class Unanswered(Exception):
    """This call got no reply, though another might."""

    problem: str
    failure: CallFailure


class ModelClient:
    """Called from several threads at once."""

    def __init__(self, route: Route) -> None:
        self.route, address = route, route.address
        self._lock, self._opened = threading.Lock(), list[Connection]()
        self._truncation = Truncation(address)
        # What this server has taught us so far.
        self._cap_field = "max_completion_tokens" if address.stores else "max_tokens"
        self._refused_efforts: set[Effort] = set()
        self._server_cap: int | None = None
        routed = address.provider == "openrouter" or address.host == "openrouter.ai"
        self._margin, self._worst_overrun = _ROUTER_MARGIN if routed else 1.0, 0.0

    @property
    def connection(self) -> Connection:
        with self._lock:
            self._opened = self._opened or [Connection(self.route.address)]
            return self._opened[0]

    def close(self) -> None:
        while self._opened:
            self._opened.pop().close()

    def call(self, call: Call, meter: Meter) -> Answer:
        """Raises `Unanswered`; or `JumarError`, if no call will be answered."""
        needs, pauses, paid = call.needs, iter(PAUSES), 0
        cap = needs.cap if needs.own_cap else min(needs.cap, self._server_cap or needs.cap)
        while True:
            effort = next((one for one in needs.efforts if one not in self._refused_efforts), None)
            attempt = Attempt(cap, self._cap_field, effort, meter.check)
            try:
                return self._attempt(call, attempt, meter)
            except CallFailure as failure:
                if adapted := self._adapt(failure, needs, attempt, meter):
                    cap = adapted
                    continue
                problem = self._raise_unless_transient(failure)
                call.failed(problem)
                paid += not failure.free
                if (pause := next(pauses, None)) is None or paid == MOST_PAID_FAILURES:
                    tries = paid if pause is not None else len(PAUSES) + 1
                    raise Unanswered(f"{problem} (tried {tries} times)", failure) from None
                meter.sleep(min(failure.wait or pause, LONGEST_PAUSE))

    def _attempt(self, call: Call, wanted: Attempt, meter: Meter) -> Answer:
        while True:
            affordable, began = meter.affordable(), list[None]()
            try:
                return self._billed(call, wanted, affordable, began, meter)
            except BudgetExhausted as spent:
                # A call beside it may have settled while it waited; a smaller cap may still fit.
                if spent.limit != "cost" or began or meter.affordable() == affordable:
                    raise

    def _billed(
        self, call: Call, wanted: Attempt, affordable: float, began: list[None], meter: Meter
    ) -> Answer:
        needs, address, price = call.needs, self.route.address, self.route.price
        connection, cap, held, most = self.connection, wanted.cap, None, 0.0
        if price:  # near the end of the budget, a smaller cap may still fit a whole reply
            caps = cap * needs.replies, needs.least_cap * needs.replies
            cap = (
                affordable_cap(price, needs.size, *caps, affordable / self._margin) // needs.replies
            )
            most = ceiling(price, needs.size, cap * needs.replies)
            held = max(most * self._margin, self._worst_overrun)
        with meter.call(str(address), needs.text, held) as bill:
            began.append(None)
            bill.sent = {"url": address.url, "output_cap": cap, "effort": wanted.effort}
            try:
                answer = call.send(connection, replace(wanted, cap=cap))
            except CallFailure as failure:
                bill.error, bill.cost = address.quote(failure), 0.0 if failure.free else held
                raise
            if answer.tokens:
                bill.tokens = asdict(answer.tokens)
                bill.cost = price.cost(answer.tokens) if price else None
            elif price and answer.cost is None:
                meter.warn("The server reports no usage, so such a call is billed at its most.")
            if answer.cost is not None:
                if bill.cost and answer.tokens:
                    self._margin = max(self._margin, answer.cost / bill.cost)
                bill.cost = answer.cost
            if held is not None and bill.cost is not None and bill.cost > held:
                self._worst_overrun = bill.cost
                meter.warn("The server billed more than the prompt and the output cap allow.")
            self._truncation.check(needs.plain_size, answer.tokens)
            bill.reply = answer.text = address.secrets().blank_code(answer.text)
        return replace(answer, cap=cap, by_budget=cap < wanted.cap)

    def _adapt(self, failure: CallFailure, needs: Needs, sent: Attempt, meter: Meter) -> int | None:
        """If the server refused a setting by name, change it. Returns the cap to try next."""
        said, cap, address = failure.said, sent.cap, self.route.address
        may_lower = not needs.own_cap and cap > _SMALLEST_USUAL_LIMIT
        if failure.status not in (400, 422) or not failure.free:
            return None
        if failure.fault == "too_long":  # with this prompt, which says nothing of the next
            return cap // 2 if may_lower and _COUNTS_CAP.search(said) else None
        if failure.fault != "refused":
            return None
        if sent.cap_field == "max_tokens" and "max_completion_tokens" in said:
            self._cap_field = "max_completion_tokens"
        elif sent.effort and _NAMES_EFFORT.search(said):
            self._refused_efforts.add(sent.effort)
            meter.warn(f"{address} refuses the reasoning effort `{sent.effort}`, so it is dropped.")
        elif may_lower and _NAMES_CAP.search(said):
            meter.warn(f"{address} refuses an output cap of {cap:,} tokens, so it is halved.")
            self._server_cap = cap = cap // 2
        else:
            return None
        return cap

    def _raise_unless_transient(self, failure: CallFailure) -> str:
        address, fault = self.route.address, failure.fault
        problem = f"{address} at {address.url} gave no reply: {address.quote(failure)}"
        advice = {
            "key": f"{address.key_advice}.",
            "credit": "The account has no credit left, or has used up its quota.",
            "redirect": "It redirects. Give the final address.",
            "not_found": "Check the model's name, and whether the address needs /v1.",
        }
        if fault in advice:
            raise JumarError(f"{problem}\n{advice[fault]}") from failure
        if fault != "transient":
            raise Unanswered(problem, failure) from None
        return problem
