"""An endpoint on loopback that speaks OpenAI's and Anthropic's formats.

Trials call the task's `models` through it. It holds the real keys, and a command gets a token of
its own, which works only while it runs.
"""

import json
import secrets
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from jumar._kernel.errors import BudgetExhausted, Cancelled, InfrastructureError, JumarError
from jumar._kernel.protocols import Meter
from jumar._models.client import ModelClient, Route
from jumar._models.gateway.formats import ENDPOINTS, Json, Refused, validate
from jumar._models.gateway.relay import relay
from jumar._text import count

MAX_REQUEST_BYTES = 16 << 20
MAX_CALLS_AT_ONCE = 128
_GRACE_SECONDS = 2
_PREFIX = "jumar-"


@dataclass
class GatewaySession:
    """One command's right to call."""

    meter: Meter
    variables: dict[str, str]
    void: BaseException | None = None
    """Why the trial cannot count: an outage, a refused key, or the end of the budget."""
    faults: list[InfrastructureError] = field(default_factory=list)
    """Those of the provider that were retried. They cost the command time."""
    refusals: list[Refused] = field(default_factory=list)
    asked: int = 0
    calls: int = 0
    """In flight."""
    changed: threading.Condition = field(default_factory=threading.Condition)

    def check(self) -> None:
        """A harness may swallow a failed call and print a poor score, so the kernel must know."""
        if self.void:
            raise self.void
        self.meter.check()

    def refused(self) -> str | None:
        """Why the command's score cannot count, as some call of it was not made as it was meant."""
        calls = count(self.asked, "call")
        if fatal := [refusal for refusal in self.refusals if not refusal.by_content]:
            return f"{len(fatal):,} of its {calls} to a model were refused: {fatal[0]}"
        if self.refusals:  # the provider's words may quote a sealed input
            self.meter.warn(
                f"The provider refused {len(self.refusals):,} of a trial's {calls} as too long, or "
                "by its content filter. The harness's score for those stands."
            )
        return None

    @contextmanager
    def calling(self) -> Iterator[None]:
        with self.changed:
            self.changed.wait_for(lambda: self.calls < MAX_CALLS_AT_ONCE)
            self.calls += 1
        try:
            self.check()
            yield
        except (JumarError, BudgetExhausted, Cancelled) as error:
            self.void = self.void or error
            raise Refused(402, "Jumar has ended this trial.") from None
        finally:
            with self.changed:
                self.calls -= 1
                self.changed.notify_all()


class GatewayAccess(ThreadingHTTPServer, ABC):
    """A command's way to the gateway: that itself, or a tunnel to it."""

    request_queue_size = 512

    def __init__(self, handler: type["BaseHandler"]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @abstractmethod
    def admit(self, meter: Meter) -> AbstractContextManager[GatewaySession]: ...

    def new_session(self, meter: Meter) -> tuple[str, GatewaySession]:
        """With its token."""
        url, token = f"http://127.0.0.1:{self.server_port}", f"{_PREFIX}{secrets.token_hex(16)}"
        variables = {
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{url}/v1"),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"), url),
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), token),
        }
        return token, GatewaySession(meter, variables)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A caller that was killed in the middle of a request is no news."""


class BaseHandler(BaseHTTPRequestHandler):
    timeout = 60

    @property
    def token(self) -> str:
        bearer = self.headers.get("Authorization", "").removeprefix("Bearer ")
        return self.headers.get("x-api-key") or bearer

    def respond(self, status: int, kind: str, data: bytes) -> None:
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Gateway(GatewayAccess):
    def __init__(self, routes: Sequence[Route]) -> None:
        clients = [*map(ModelClient, routes)]
        self.clients = {name: client for client in clients for name in client.route.names}
        self.sessions: dict[str, GatewaySession] = {}
        super().__init__(_GatewayHandler)

    @contextmanager
    def admit(self, meter: Meter) -> Iterator[GatewaySession]:
        token, session = self.new_session(meter)
        self.sessions[token] = session
        try:
            yield session
        finally:
            del self.sessions[token]
            if session.calls and session.faults:  # it gave up or was ended during a retry
                session.void = session.void or session.faults[-1]
            with session.changed:  # a call that it left behind is billed in full until it ends
                session.changed.wait_for(lambda: session.calls == 0, _GRACE_SECONDS)
        if session.void:
            raise session.void

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for client in self.clients.values():
            client.close()


class _GatewayHandler(BaseHandler):
    server: Gateway
    _streaming = False

    def do_GET(self) -> None:
        with self._answering():
            self._session()
            path = self.path.partition("?")[0]
            models = [{"id": name, "object": "model"} for name in self.server.clients]
            listed: dict[str, Json] = {f"/v1/models/{model['id']}": model for model in models}
            if not (
                found := {"/v1/models": {"object": "list", "data": models}, **listed}.get(path)
            ):
                raise Refused(404, f"Jumar's gateway has no {path}.")
            self.send(200, found)

    def do_POST(self) -> None:
        with self._answering(), self._counted():
            size = self.headers.get("Content-Length", "")
            if not size.isdecimal() or int(size) > MAX_REQUEST_BYTES:
                raise Refused(413, f"A request needs a length, of at most {MAX_REQUEST_BYTES:,}.")
            data, session = self.rfile.read(int(size)), self._session()
            if not (endpoint := ENDPOINTS.get(self.path.partition("?")[0])):
                raise Refused(404, f"Jumar's gateway has only {', '.join(ENDPOINTS)}.")
            try:
                body = validate(json.loads(data), endpoint)
            except (ValueError, RecursionError):
                raise Refused(400, "The body is not JSON.") from None
            clients, model = self.server.clients, str(body.get("model"))[:200]
            if model not in clients:
                raise Refused(
                    404, f"{model} is not among the task's `models`: {', '.join(clients)}."
                )
            with session.calling():
                relay(clients[model], endpoint, body, self, session.faults).run(session.meter)

    @contextmanager
    def _counted(self) -> Iterator[None]:
        """A key of the harness's own says nothing of its trial, unless only one is running."""
        sessions = self.server.sessions.copy()
        alone = len(sessions) == 1 and not self.token.startswith(_PREFIX)
        session = next(iter(sessions.values())) if alone else sessions.get(self.token)
        if session:
            with session.changed:
                session.asked += 1
        try:
            yield
        except Refused as refused:
            if session and not session.void:
                session.refusals.append(refused)
            raise

    def send(self, status: int, body: Json) -> None:
        self.respond(status, "application/json", json.dumps(body).encode())

    def send_event(self, line: str) -> None:
        with suppress(OSError):  # if the caller has gone, the rest is still read, for its usage
            if not self._streaming:
                self._streaming = True
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
            self.wfile.write(f"{line}\n".encode())

    def _session(self) -> GatewaySession:
        if not (session := self.server.sessions.get(self.token)):
            raise Refused(401, "Use the key in this trial's OPENAI_API_KEY or ANTHROPIC_API_KEY.")
        return session

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except Refused as refused:
            error = {"type": "error", "error": {"message": str(refused), "type": "jumar_gateway"}}
            if self._streaming:
                self.send_event(f"event: error\ndata: {json.dumps(error)}\n")
            else:
                self.send(refused.status, error)
