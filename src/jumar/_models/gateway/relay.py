"""Passing one of a trial's calls to its model, and the reply back."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from jumar._kernel.errors import BudgetExhausted, InfrastructureError, JumarError
from jumar._kernel.protocols import Meter
from jumar._models.calls import Answer, Attempt, Needs
from jumar._models.client import ModelClient, Unanswered
from jumar._models.connection import Connection, reported_cost
from jumar._models.faults import CallFailure, TooLarge
from jumar._models.gateway import formats
from jumar._models.gateway.formats import CHAT, EMBEDDINGS, MESSAGES, Endpoint, Json, Refused

DEFAULT_OUTPUT_CAP = 8192
_LEAST_CAP = 16
_LAST_EVENTS = ("response.completed", "response.incomplete", "message_stop")


def as_prompt(body: Json) -> str:
    """A request, as the ledger keeps it."""
    return json.dumps(body, ensure_ascii=False).encode(errors="replace").decode()


class Caller(Protocol):
    def send(self, status: int, body: Json) -> None: ...

    def send_event(self, line: str) -> None:
        """One line of a stream. The first call also sends the headers."""


@dataclass
class Relay:
    """A request in a format that the provider speaks goes on as it is, so that nothing is lost."""

    client: ModelClient
    endpoint: Endpoint
    body: Json
    caller: Caller
    faults: list[InfrastructureError]
    """The provider's faults that the trial has met."""
    _messages: list[Json] = field(default_factory=list)
    _streaming: bool = False

    def run(self, meter: Meter) -> None:
        """Raises `Refused` for the caller's faults. Anything else voids the trial."""
        self._prepare()
        try:
            answer = self.client.call(self, meter)
        except Unanswered as no:
            if no.failure.fault == "transient" or isinstance(no.failure, TooLarge):
                raise InfrastructureError(no.problem) from None
            raise self._refusal(no.failure) from None
        except JumarError as error:  # a candidate may turn to an endpoint that the server lacks
            cause = error.__cause__
            if (
                isinstance(cause, CallFailure)
                and cause.fault == "not_found"
                and self.endpoint is not CHAT
            ):
                raise self._refusal(cause) from None
            raise
        if answer.finish == "length" and answer.by_budget:
            raise BudgetExhausted("cost")  # the budget cut it short, so the score would be unfair
        if self.body.get("stream"):
            self.caller.send_event("data: [DONE]\n" if self.endpoint is CHAT else "")
        else:
            self.caller.send(200, self._messages[0])

    @cached_property
    def needs(self) -> Needs:
        body, text = self.body, as_prompt(self.body)
        asked = [body[key] for key in self.endpoint.cap_fields if key in body]
        cap = min(asked, default=DEFAULT_OUTPUT_CAP if self.endpoint.cap_fields else 0)
        spoken = sum(len(said) for _, said in formats.said(body)) * bool(cap)
        return Needs(
            text=text,
            size=len(text.encode()) + formats.IMAGE_TOKENS * formats.images(body),
            plain_size=spoken,
            cap=cap,
            least_cap=cap if body.get("thinking") else _LEAST_CAP,
            own_cap=bool(asked),
            replies=body.get("n", 1),
        )

    def send(self, connection: Connection, attempt: Attempt) -> Answer:
        self._messages = []
        for message in self._exchange(connection, attempt):
            self._messages.append(formats.anonymise(message, self.body["model"]))
            if self.body.get("stream"):
                self._pass_on(message)
        messages = self._messages
        kept = (
            [{**one, "data": []} for one in messages] if self.endpoint is EMBEDDINGS else messages
        )
        cut = any(map(formats.cut_off, kept))
        cost = reported_cost(json.dumps({"usage": formats.inner(kept[-1]).get("usage")}).encode())
        return Answer(json.dumps(kept), self.endpoint.tokens(kept), "length" if cut else None, cost)

    def failed(self, problem: str) -> None:
        self.faults.append(fault := InfrastructureError(problem))
        if self._streaming:  # part of the reply is out already
            raise fault

    def _prepare(self) -> None:
        """Raises `Refused` for what cannot be sent, before any money is held."""

    def _exchange(self, connection: Connection, attempt: Attempt) -> Iterator[Json]:
        address, ended = connection.address, False
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {address.key()}"}
        if self.endpoint is MESSAGES:
            del headers["Authorization"]
            headers |= {"x-api-key": address.key(), "anthropic-version": "2023-06-01"}
        url, body = (
            address.url_for(self.endpoint.protocol) or "",
            json.dumps(self._request(attempt)),
        )
        lines = connection.lines(url, headers, body.encode(), attempt.check)
        if not self.body.get("stream"):
            yield self._message(b"\n".join(lines), self.endpoint.reply_field)
            return
        for data in (line[5:].strip() for line in lines if line.startswith(b"data:")):
            if data == b"[DONE]":
                ended = bool(self._messages)
                continue
            yield (message := self._message(data))
            ended |= message.get("type") in _LAST_EVENTS
            ended |= any(choice.get("finish_reason") for choice in message.get("choices") or [])
        if not ended:
            raise CallFailure("its stream ended before its last event")

    def _request(self, attempt: Attempt) -> Json:
        address, fields = self.client.route.address, self.endpoint.cap_fields
        request = {key: value for key, value in self.body.items() if key not in (*fields, "store")}
        request["model"] = address.name
        if fields:
            request[attempt.cap_field if self.endpoint is CHAT else fields[0]] = attempt.cap
        if self.endpoint is formats.RESPONSES or (self.endpoint is CHAT and address.stores):
            request["store"] = False
        if self.endpoint is CHAT and request.get("stream"):
            request["stream_options"] = {**request.get("stream_options", {}), "include_usage": True}
        return request

    def _pass_on(self, message: Json) -> None:
        wants_usage, kind = (
            self.body.get("stream_options", {}).get("include_usage"),
            message.get("type"),
        )
        if wants_usage or message.get("choices") != []:  # an unasked-for usage chunk has none
            self._streaming = True
            self.caller.send_event(
                f"event: {kind}\n" * bool(kind) + f"data: {json.dumps(message)}\n"
            )

    def _message(self, data: bytes, needed: str | None = None) -> Json:
        address = self.client.route.address
        try:
            message = json.loads(address.secrets().blank_code(data.decode("utf-8-sig")))
        except ValueError:
            message = None
        whole = isinstance(message, dict) and (not needed or needed in message)
        if not whole or formats.failed(message) or (needed == "choices" and not message[needed]):
            raise CallFailure(f"it sent no usable reply: {data[:500].decode(errors='replace')}")
        return dict(message)

    def _refusal(self, failure: CallFailure) -> Refused:
        address = self.client.route.address
        said = address.quote(failure.said).replace(address.name, self.body["model"])
        by_content = failure.fault in ("too_long", "filtered")
        return Refused(failure.status or 400, said, by_content=by_content)


def relay(
    client: ModelClient,
    endpoint: Endpoint,
    body: Json,
    caller: Caller,
    faults: list[InfrastructureError],
) -> Relay:
    if client.route.address.url_for(endpoint.protocol):
        return Relay(client, endpoint, body, caller, faults)
    if endpoint not in (CHAT, MESSAGES):
        raise Refused(
            404, f"The provider of {body['model']} has no `{endpoint.protocol}` endpoint."
        )
    from jumar._models.gateway import translating

    kind = translating.ChatRelay if endpoint is CHAT else translating.MessagesRelay
    return kind(client, endpoint, body, caller, faults)
