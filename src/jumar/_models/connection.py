"""What the client needs of a connection to a model, whichever protocol that speaks."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Protocol

from jumar._kernel.protocols import Effort, Prompt
from jumar._models.prices import Tokens

MAX_RESPONSE_BYTES = 64 << 20
TIMEOUT_SECONDS, CONNECT_SECONDS = 1800, 5
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class CallRequest:
    prompt: Prompt
    cap: int
    effort: Effort | None
    legacy: bool
    """Sends the cap as `max_tokens`, which is all that many local servers know."""


@dataclass(frozen=True)
class ModelReply:
    text: str
    tokens: Tokens | None
    finish: str | None


@dataclass
class CallFailure(Exception):
    """A request that brought no reply."""

    said: str
    status: int | None = None
    retry_after: float | None = None
    free: bool = False
    """Whether it is certain that no model ran."""
    no_credit: bool = False

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.said}" if self.status else self.said


class TooLarge(CallFailure):
    def __init__(self) -> None:
        super().__init__(f"its response passed the limit of {MAX_RESPONSE_BYTES >> 20} MB")


class Connection(Protocol):
    @property
    def takes_effort(self) -> bool: ...

    def send(self, request: CallRequest) -> Future[ModelReply]:
        """The future's only error is a `CallFailure`."""

    def close(self) -> None: ...


def await_reply(future: Future[ModelReply], check: Callable[[], None]) -> ModelReply:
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
