"""The kernel's `Model`: every attempt is capped, reserved and billed; some are worth repeating."""

import re
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import asdict, replace
from functools import cached_property

from jumar._kernel.errors import JumarError, LabError, ModelSilent
from jumar._kernel.protocols import Effort, Meter, Prompt
from jumar._models.address import Address
from jumar._models.chat import ChatConnection
from jumar._models.connection import CallFailure, CallRequest, Connection, ModelReply, TooLarge
from jumar._models.prices import Price, affordable_cap, ceiling
from jumar._models.retry import CLIENT_PAUSES, LONGEST_CLIENT_PAUSE, fault_of

DEFAULT_OUTPUT_CAP = 16_000
_EFFORT_CAPS: dict[Effort | None, int] = {"high": 32_000, "xhigh": 64_000, "max": 64_000}
_LEAST_CAP = 256
_MOST_WARNINGS = 5
_POLL_SECONDS, _GRACE_SECONDS = 0.05, 2
_NAMES_EFFORT = re.compile("reasoning|effort|thinking", re.IGNORECASE)
_NAMES_CAP = re.compile(
    r"max_?(?:completion_?|output_?|new_?)?tokens|context length", re.IGNORECASE
)
_SMALLEST_USUAL_LIMIT = 2000


class ModelClient:
    def __init__(
        self, address: Address, price: Price | None, effort: Effort | None, output_cap: int | None
    ) -> None:
        self.effort = effort
        self._address, self._price, self._output_cap = address, price, output_cap
        # What this server has taught us so far.
        self._legacy = address.provider is None
        self._refused_efforts: set[Effort] = set()
        self._server_cap: int | None = None
        self._longest_reply = 0
        self._worst_overrun = 0.0
        self._told: set[str] = set()

    @cached_property
    def _connection(self) -> Connection:
        if self._address.provider in (None, "openai") and not self._address.is_official:
            return ChatConnection(self._address)
        from jumar._models.providers import NativeConnection

        return NativeConnection(self._address)

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    def ask(self, prompt: Prompt, meter: Meter) -> str:
        pauses = iter(CLIENT_PAUSES)
        while True:
            effort = self._effort(prompt, meter)
            cap = self._output_cap or _EFFORT_CAPS.get(effort, DEFAULT_OUTPUT_CAP)
            request = CallRequest(prompt, min(cap, self._server_cap or cap), effort, self._legacy)
            try:
                return self._attempt(request, meter)
            except CallFailure as failure:
                if self._adapt(failure, request, meter):
                    continue
                problem = self._raise_unless_transient(failure)
                if problem not in self._told and len(self._told) < _MOST_WARNINGS:
                    self._told.add(problem)
                    meter.warn(f"{problem}. Trying again.")
                if (pause := next(pauses, None)) is None:
                    raise ModelSilent(f"{problem} (tried {len(CLIENT_PAUSES) + 1} times)") from None
                meter.sleep(min(failure.retry_after or pause, LONGEST_CLIENT_PAUSE))

    def _attempt(self, request: CallRequest, meter: Meter) -> str:
        prompt, cap, effort = request.prompt, request.cap, request.effort
        connection, held, size = self._connection, None, len(prompt.text.encode())
        if self._price:  # near the end of the budget, a smaller cap may still fit a whole reply
            least = max(_LEAST_CAP, int(1.25 * self._longest_reply))
            cap = affordable_cap(self._price, size, cap, least, meter.affordable())
            held = max(ceiling(self._price, size, cap), self._worst_overrun)
        with meter.call(str(self._address), prompt.text, held) as bill:
            bill.sent = {"url": self._address.url, "output_cap": cap, "effort": effort}
            try:
                reply = _await_reply(connection.send(replace(request, cap=cap)), meter.check)
            except CallFailure as failure:
                bill.error = self._address.quote(failure)
                bill.cost = 0.0 if failure.free else held
                raise
            if reply.tokens:
                bill.tokens = asdict(reply.tokens)
                bill.cost = self._price.cost(reply.tokens) if self._price else None
                self._longest_reply = max(self._longest_reply, reply.tokens.output)
            elif self._price:
                meter.warn("The server reports no usage, so such a call is billed at its most.")
            if held is not None and bill.cost is not None and bill.cost > held:
                self._worst_overrun = bill.cost
                meter.warn(
                    "The server billed more tokens than the prompt and the output cap allow."
                )
            bill.reply = text = self._address.secrets().blank_code(reply.text)
        if problem := _shortfall(reply, cap):
            meter.warn(problem)
        return text

    def _effort(self, prompt: Prompt, meter: Meter) -> Effort | None:
        """What the agent asks for; failing that, what the user chose; failing that, none."""
        wanted = [e for e in (prompt.effort, self.effort) if e and e not in self._refused_efforts]
        if wanted and not self._connection.takes_effort:
            meter.warn(f"{self._address} has no reasoning effort, so none is sent.")
            return None
        return wanted[0] if wanted else None

    def _adapt(self, failure: CallFailure, request: CallRequest, meter: Meter) -> bool:
        """If the server refused a setting by name, change it, say so, and remember."""
        said, cap, effort = str(failure), request.cap, request.effort
        if failure.status not in (400, 422):
            return False
        if request.legacy and "max_completion_tokens" in said:
            self._legacy = False
        elif effort and _NAMES_EFFORT.search(said):
            self._refused_efforts.add(effort)
            meter.warn(
                f"{self._address} refuses the reasoning effort `{effort}`, so it is dropped."
            )
        elif _NAMES_CAP.search(said) and not self._output_cap and cap > _SMALLEST_USUAL_LIMIT:
            self._server_cap = cap // 2
            meter.warn(f"{self._address} refuses an output cap of {cap:,} tokens, so it is halved.")
        else:
            return False
        return True

    def _raise_unless_transient(self, failure: CallFailure) -> str:
        address, fault = self._address, fault_of(failure.status)
        problem = f"{address} at {address.url} gave no reply: {address.quote(failure)}"
        advice = {
            "key": f"{address.key_advice}.",
            "redirect": "It redirects. Give the final address.",
            "not_found": "Check --model, and whether the address needs /v1.",
        }
        if fault in advice:
            raise JumarError(f"{problem}\n{advice[fault]}") from None
        if failure.no_credit or fault == "credit":
            raise JumarError(f"{problem}\nThe account has no credit left.") from None
        if fault == "refused" or isinstance(failure, TooLarge):
            raise LabError(problem) from None
        return problem


def _await_reply(future: Future[ModelReply], check: Callable[[], None]) -> ModelReply:
    try:
        while not wait([future], _POLL_SECONDS).done:
            check()
    except BaseException:
        # The reply is paid for either way, so keep it if it is about to arrive.
        if not wait([future], _GRACE_SECONDS).done or future.exception():
            future.cancel()
            raise
    reply = future.result()
    return ModelReply(reply.text.encode(errors="replace").decode(), reply.tokens, reply.finish)


def _shortfall(reply: ModelReply, cap: int) -> str | None:
    if reply.finish == "length":
        what = "was cut off" if reply.text.strip() else "had no text: reasoning used all of it"
        return (
            f"A reply reached the length limit, an output cap of {cap:,} tokens, and {what}. "
            "Raise --max-tokens, or lower --effort."
        )
    if reply.finish == "content_filter":
        return "The provider's content filter withheld a reply."
    return None
