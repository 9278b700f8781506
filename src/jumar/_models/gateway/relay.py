"""Passing one of a trial's calls to its model: capped, reserved, retried and billed."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import AnyStr, Protocol

import httpx2

from jumar._kernel.errors import BudgetExhausted, InfrastructureError, JumarError
from jumar._kernel.protocols import Bill, Meter
from jumar._models.address import Address
from jumar._models.connection import MAX_RESPONSE_BYTES
from jumar._models.gateway import openai_format
from jumar._models.gateway.openai_format import Endpoint, Json, Refused
from jumar._models.prices import Price, affordable_cap, ceiling
from jumar._models.retry import LONGEST_RELAY_PAUSE, RELAY_PAUSES, fault_of
from jumar._secrets.text import Secrets

DEFAULT_OUTPUT_CAP = 8192
_LEAST_CAP = 16


@dataclass(frozen=True)
class Route:
    """A model that trials may call."""

    names: tuple[str, ...]
    """What they may call it."""
    address: Address
    price: Price | None


def new_client() -> httpx2.Client:
    return httpx2.Client(
        timeout=httpx2.Timeout(600, connect=10),
        headers={"Content-Type": "application/json"},
        limits=httpx2.Limits(max_connections=None),
    )


def as_prompt(body: Json) -> str:
    """A request, as the ledger keeps it."""
    return json.dumps(body, ensure_ascii=False).encode(errors="replace").decode()


class Caller(Protocol):
    def send(self, status: int, body: Json) -> None: ...

    def send_event(self, line: str) -> None:
        """One line of a stream. The first call also sends the headers."""


class _Transient(InfrastructureError):
    def __init__(self, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.pause = float(retry_after) if retry_after and retry_after.isdecimal() else None


@dataclass
class Relay:
    client: httpx2.Client
    route: Route
    endpoint: Endpoint
    body: Json
    meter: Meter
    caller: Caller
    faults: list[InfrastructureError]
    """The provider's faults that this call has met."""
    _held = False

    @cached_property
    def _secrets(self) -> Secrets:
        return self.route.address.secrets()

    def run(self) -> None:
        """Raises `Refused` for the caller's faults. Anything else voids the trial."""
        pauses = iter(RELAY_PAUSES)
        while True:
            affordable = self.meter.affordable()
            try:
                return self._attempt()
            except BudgetExhausted as spent:
                # A call beside it may have settled while it waited; a smaller cap may still fit.
                if spent.limit != "cost" or self._held or self.meter.affordable() == affordable:
                    raise
            except _Transient as fault:
                self.faults.append(fault)
                if (pause := next(pauses, None)) is None:
                    raise
                self.meter.sleep(min(fault.pause or pause, LONGEST_RELAY_PAUSE))

    def _attempt(self) -> None:
        self._held = False
        address, price, body = self.route.address, self.route.price, self.body
        asked = [body[key] for key in self.endpoint.cap_fields if key in body]
        cap = wanted = min(asked, default=DEFAULT_OUTPUT_CAP)
        prompt, replies, held = as_prompt(body), body.get("n", 1), None
        if price:
            size = len(prompt.encode()) + openai_format.IMAGE_TOKENS * openai_format.images(body)
            fits = affordable_cap(
                price, size, cap * replies, _LEAST_CAP * replies, self.meter.affordable()
            )
            cap = fits // replies
            held = ceiling(price, size, cap * replies)
        with self.meter.call(str(address), prompt, held) as bill:
            self._held = True
            bill.sent = {"url": address.compatible_url, "output_cap": cap}
            try:
                messages = self._exchange(cap, bill)
            except (Refused, JumarError) as error:
                bill.error = str(error)
                raise
            bill.reply = json.dumps(messages)
            usages = (openai_format.tokens(one, self.endpoint) for one in reversed(messages))
            if usage := next(filter(None, usages), None):
                bill.tokens, bill.cost = asdict(usage), price.cost(usage) if price else None
        if cap < wanted and any(map(openai_format.cut_off, messages)):
            # The budget cut this answer short, so the score would not be fair.
            raise BudgetExhausted("cost")
        if body.get("stream"):
            self.caller.send_event("data: [DONE]\n" if self.endpoint is openai_format.CHAT else "")
        else:
            self.caller.send(200, messages[0])

    def _exchange(self, cap: int, bill: Bill) -> list[Json]:
        address = self.route.address
        url, content = address.compatible_url + self.endpoint.path, json.dumps(self._request(cap))
        headers = {"Authorization": f"Bearer {address.key()}"}
        try:
            with self.client.stream("POST", url, content=content, headers=headers) as reply:
                if reply.status_code != 200:
                    bill.cost = 0.0
                    raise self._refusal(reply)
                if self.body.get("stream"):
                    return list(self._stream(reply))
                return [self._message(b"".join(self._bounded(reply.iter_bytes())), _Transient)]
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            bill.cost = 0.0
            raise _Transient(f"{address} cannot be reached: {address.quote(error)}") from error
        except httpx2.HTTPError as error:
            # Part of a stream is out already.
            fault = InfrastructureError if self.body.get("stream") else _Transient
            raise fault(f"{address} broke off: {address.quote(error)}") from error

    def _request(self, cap: int) -> Json:
        address, fields = self.route.address, self.endpoint.cap_fields
        request = {key: value for key, value in self.body.items() if key not in (*fields, "store")}
        # OpenAI itself wants the newer name for the cap; many other servers know only the older.
        openai = address.is_official and address.provider == "openai"
        field = fields[0] if openai or (fields[0] in self.body and address.provider) else fields[-1]
        request |= {"model": address.name, field: cap}
        if self.endpoint is openai_format.RESPONSES or address.stores:
            request["store"] = False
        if self.endpoint is openai_format.CHAT and request.get("stream"):
            request["stream_options"] = {**request.get("stream_options", {}), "include_usage": True}
        return request

    def _stream(self, reply: httpx2.Response) -> Iterator[Json]:
        wants_usage = self.body.get("stream_options", {}).get("include_usage")
        ended = False
        for line in self._bounded(reply.iter_lines()):
            data = line.removeprefix("data:").strip()
            if not line.startswith("data:") or data == "[DONE]":
                ended |= data == "[DONE]"
                continue
            message = self._message(data, InfrastructureError)
            kind = message.get("type")
            ended |= kind in ("response.completed", "response.incomplete")
            ended |= any(choice.get("finish_reason") for choice in message.get("choices") or [])
            if wants_usage or message.get("choices") != []:  # an unasked-for usage chunk has none
                self.caller.send_event(
                    f"event: {kind}\n" * bool(kind) + f"data: {json.dumps(message)}\n"
                )
            yield message
        if not ended:
            raise InfrastructureError(f"{self.route.address} ended a stream before its last event")

    def _bounded(self, pieces: Iterator[AnyStr]) -> Iterator[AnyStr]:
        size, address = 0, self.route.address
        for piece in pieces:
            if (size := size + len(piece)) > MAX_RESPONSE_BYTES:
                raise InfrastructureError(f"{address} sent over {MAX_RESPONSE_BYTES >> 20} MB")
            yield piece

    def _message(self, data: str | bytes, fault: type[InfrastructureError]) -> Json:
        try:
            text = data if isinstance(data, str) else data.decode("utf-8-sig")
            message = json.loads(self._secrets.blank_code(text))
        except ValueError:
            message = None
        address = self.route.address
        whole = self.body.get("stream") or self.endpoint is not openai_format.CHAT
        if (
            not isinstance(message, dict)
            or message.get("error")
            or not (whole or message.get("choices"))
            or openai_format.failed(message)
        ):
            raise fault(f"{address} sent no usable reply: {address.quote(data)}")
        return openai_format.anonymise(message, self.body["model"])

    def _refusal(self, reply: httpx2.Response) -> Exception:
        address, status, fault = self.route.address, reply.status_code, fault_of(reply.status_code)
        said = address.quote(next(reply.iter_bytes(4096), b"").decode(errors="replace"))
        problem = f"{address} at {address.url} answered a trial with HTTP {status}: {said}"
        # These come of what the candidate sent, and must not stop the run each time it is resumed.
        flagged = status == 403 and ("moderation" in said or "flagged" in said)
        if not (flagged or (fault == "not_found" and self.endpoint is not openai_format.CHAT)):
            if fault in ("key", "credit") or "insufficient_quota" in said:
                return JumarError(f"{problem}\n{address.key_advice}, and its credit.")
            if fault == "redirect":
                return JumarError(f"{problem}\nIt redirects. Give the final address.")
            if status == 404:
                return JumarError(f"{problem}\nCheck its name in `models`, and its address.")
        if fault != "transient":
            return Refused(status, said.replace(address.name, self.body["model"]))
        return _Transient(problem, reply.headers.get("retry-after"))
