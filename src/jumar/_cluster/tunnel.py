"""The gateway, as a node's trials see it. Each request is fetched and answered by the driver, so
that keys and bills stay there, and no port of the driver's need be open."""

import itertools
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import httpx2

from jumar._kernel.protocols import Meter
from jumar._models.gateway.server import (
    MAX_REQUEST_BYTES,
    BaseHandler,
    GatewayAccess,
    GatewaySession,
)
from jumar._trials.spending import CountingMeter


class TunnelRequest(NamedTuple):
    number: int
    method: str
    path: str
    body: bytes
    own: bool = True
    """Whether the candidate's command made it, and not the scorer."""


class TunnelResponse(NamedTuple):
    status: int
    kind: str
    body: bytes


def _refusal(status: int, text: str) -> TunnelResponse:
    body = b'{"error": {"message": "%b"}}' % text.encode()
    return TunnelResponse(status, "application/json", body)


def forward(request: TunnelRequest, port: int, session: GatewaySession) -> TunnelResponse:
    """On the driver. A streamed reply comes back whole."""
    try:
        reply = httpx2.request(
            request.method,
            httpx2.URL(f"http://127.0.0.1:{port}").copy_with(path=request.path.partition("?")[0]),
            content=request.body,
            headers={"Authorization": f"Bearer {session.variables['OPENAI_API_KEY']}"},
            timeout=None,
            trust_env=False,
            verify=False,  # plain HTTP; this spares each call the loading of certificates
        )
    except (httpx2.HTTPError, httpx2.InvalidURL):
        return _refusal(400, "Jumar's gateway could not take this request.")
    return TunnelResponse(reply.status_code, reply.headers.get("Content-Type", ""), reply.content)


class Tunnel(GatewayAccess):
    """On a node. It serves one command at a time."""

    def __init__(self) -> None:
        self.token: str | None = None
        self._own = True
        self._numbers = itertools.count()
        self._unsent: list[TunnelRequest] = []
        self._answers: dict[int, queue.SimpleQueue[TunnelResponse]] = {}
        self._changed = threading.Condition()
        super().__init__(_TunnelHandler)

    @contextmanager
    def admit(self, meter: Meter) -> Iterator[GatewaySession]:
        self.token, session = self.new_session(meter)
        self._own = isinstance(meter, CountingMeter)
        try:
            yield session
        finally:
            with self._changed:
                self.token, self._unsent = None, []
                for number in list(self._answers):
                    self.answer(number, _refusal(402, "Jumar has ended this trial."))

    def ask(self, token: str, method: str, path: str, body: bytes) -> TunnelResponse:
        answer: queue.SimpleQueue[TunnelResponse] = queue.SimpleQueue()
        with self._changed:
            if token != self.token:
                return _refusal(401, "Use the key in this trial's own OPENAI_API_KEY variable.")
            self._answers[number := next(self._numbers)] = answer
            self._unsent.append(TunnelRequest(number, method, path, body, self._own))
            self._changed.notify_all()
        return answer.get()

    def requests(self, seconds: float) -> list[TunnelRequest]:
        with self._changed:
            if not self._unsent:
                self._changed.wait(seconds)
            unsent, self._unsent = self._unsent, []
            return unsent

    def stop_listening(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def answer(self, number: int, response: TunnelResponse) -> None:
        with self._changed, suppress(KeyError):
            self._answers.pop(number).put(response)


class _TunnelHandler(BaseHandler):
    server: Tunnel

    def do_POST(self) -> None:
        size = self.headers.get("Content-Length", "0")
        if size.isdecimal() and int(size) <= MAX_REQUEST_BYTES:
            body = self.rfile.read(int(size))
            response = self.server.ask(self.token, self.command, self.path, body)
        else:
            response = _refusal(413, f"A request may have at most {MAX_REQUEST_BYTES:,} bytes.")
        self.respond(*response)

    do_GET = do_POST
