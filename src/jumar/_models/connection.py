"""What the client needs of a connection to a model, whichever protocol that speaks."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

import httpx2

from jumar._kernel.protocols import Effort, Prompt
from jumar._models.prices import Tokens

MAX_RESPONSE_BYTES = 64 << 20
TIMEOUT = httpx2.Timeout(1800, connect=5)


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
    pass


def limit_size(size: int) -> None:
    if size > MAX_RESPONSE_BYTES:
        raise TooLarge(f"its response passed the limit of {MAX_RESPONSE_BYTES >> 20} MB")


class Connection(Protocol):
    @property
    def takes_effort(self) -> bool: ...

    def send(self, request: CallRequest) -> Future[ModelReply]:
        """The future's only error is a `CallFailure`."""

    def close(self) -> None: ...
