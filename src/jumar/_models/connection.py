"""The HTTP connection to one model. Calls run in its own thread, so that any can be cut off."""

import asyncio
import queue
import re
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future, wait
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import httpx2

from jumar._kernel.errors import InputError
from jumar._models.address import Address
from jumar._models.faults import CallFailure, TooLarge

if TYPE_CHECKING:
    from pydantic_ai.models import Model

MAX_RESPONSE_BYTES = 64 << 20
TIMEOUT = httpx2.Timeout(1800, connect=5)
_POLL_SECONDS, _GRACE_SECONDS = 0.05, 2
_TAIL = 4096
_COST = re.compile(rb'"usage": ?\{(?:[^{}]|\{[^{}]*\})*?"cost": ?(\d{1,6}(?:\.\d+)?(?:e-\d+)?)')
_PLAIN_HEADERS = re.compile(r"host|accept.*|content-.*|user-agent|anthropic-.*|x-(goog-)?api-key")

T = TypeVar("T")
Check = Callable[[], None]
_ending: ContextVar[bytearray] = ContextVar("ending")
"""The end of the response to the call at hand."""


class Connection:
    def __init__(self, address: Address) -> None:
        self.address, self._lock = address, threading.Lock()
        try:
            self.http = httpx2.AsyncClient(
                timeout=TIMEOUT,
                limits=httpx2.Limits(max_connections=None),
                follow_redirects=True,
                trust_env=not address.is_local,
                verify=address.url.startswith("https") or not address.is_local,
                event_hooks={"request": [self._tell_no_more], "response": [self._read_with_care]},
            )
        except ValueError as error:
            cause = str(error).partition("URL")[0].strip()
            raise InputError(f"HTTPS_PROXY or ALL_PROXY cannot be used: {cause}.") from None
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    @property
    def model(self) -> "Model":
        with self._lock:
            return self._model

    @cached_property
    def _model(self) -> "Model":
        from jumar._models.providers import model_at  # slow to import

        return model_at(self.address, self.http)

    def close(self) -> None:
        closed = asyncio.run_coroutine_threadsafe(self.http.aclose(), self._loop)
        closed.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._loop.stop))

    def run(self, call: Coroutine[Any, Any, T], check: Check) -> tuple[T, float | None]:
        """With the dollars that the response says it cost, if it does. Raises `CallFailure`."""
        future = self._start(call)
        try:
            while not wait([future], _POLL_SECONDS).done:
                check()
        except BaseException:
            # The reply is paid for either way, so keep it if it is about to arrive.
            if not wait([future], _GRACE_SECONDS).done or future.exception():
                future.cancel()
                raise
        return future.result()

    def lines(
        self, url: str, headers: dict[str, str], body: bytes, check: Check
    ) -> Iterator[bytes]:
        """The response to a request that is already in the provider's own format, as it comes."""
        arrived: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

        async def post() -> None:
            rest = b""
            async with self.http.stream("POST", url, content=body, headers=headers) as response:
                async for piece in response.aiter_bytes():
                    *whole, rest = (rest + piece).split(b"\n")
                    for line in whole:
                        arrived.put(line)
            arrived.put(rest)

        future = self._start(post())
        future.add_done_callback(lambda _: arrived.put(None))
        try:
            while True:
                try:
                    if (line := arrived.get(timeout=_GRACE_SECONDS)) is None:
                        break
                    yield line
                except queue.Empty:
                    check()
            future.result()
        finally:
            future.cancel()

    def _start(self, call: Coroutine[Any, Any, T]) -> Future[tuple[T, float | None]]:
        async def guarded() -> tuple[T, float | None]:
            _ending.set(ending := bytearray())
            try:
                return await call, reported_cost(bytes(ending))
            except Exception as error:  # the SDKs raise all sorts on a body they did not expect
                raise _failure(error) from error

        return asyncio.run_coroutine_threadsafe(guarded(), self._loop)

    async def _tell_no_more(self, request: httpx2.Request) -> None:
        """An SDK adds what it finds in the environment, which is meant for its own provider."""
        if self.address.named != "for_provider":
            bearer = "authorization" in request.headers
            for name in [name for name in request.headers if not _PLAIN_HEADERS.fullmatch(name)]:
                del request.headers[name]
            if bearer:
                request.headers["authorization"] = f"Bearer {self.address.key()}"

    async def _read_with_care(self, response: httpx2.Response) -> None:
        """A body is counted as it is unpacked, whatever length it claims."""
        parts, ending = response.aiter_bytes, _ending.get(bytearray())

        async def counted(chunk_size: int | None = None) -> AsyncIterator[bytes]:
            size = 0
            async for part in parts(chunk_size):
                if (size := size + len(part)) > MAX_RESPONSE_BYTES:
                    raise TooLarge(
                        f"its response passed the limit of {MAX_RESPONSE_BYTES >> 20} MB"
                    )
                ending[:] = (ending + part[-_TAIL:])[-_TAIL:]
                yield part

        response.aiter_bytes = counted  # type: ignore[method-assign, assignment]
        # A redirect to another host loses the header `authorization`, but would keep other keys.
        follows = response.has_redirect_location and self.address.provider in (None, "openai")
        if not (response.is_success or follows):
            said = (await response.aread())[:_TAIL].decode(errors="replace")
            wait = response.headers.get("Retry-After", "")
            raise CallFailure(said, response.status_code, wait, free=True)


def reported_cost(ending: bytes) -> float | None:
    """A router's price varies by route, so it gives each call's cost beside its usage."""
    return float(found[-1]) if (found := _COST.findall(ending)) else None


def _failure(error: Exception) -> CallFailure:
    causes: list[BaseException] = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)
    if own := next((one for one in causes if isinstance(one, CallFailure)), None):
        return own  # from a hook, and then wrapped by an SDK
    unsent = any(re.search("Connect(Error|Timeout)|EndpointConn", type(c).__name__) for c in causes)
    status, said = getattr(error, "status_code", None), getattr(error, "body", None)
    text = " ".join(dict.fromkeys(filter(None, map(str, causes[:3])))) or type(error).__name__
    free = unsent or (status is not None and not getattr(error, "in_stream", False))
    return CallFailure(str(said or text), status, free=free)
