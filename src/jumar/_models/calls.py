"""What the client needs of a call, whether an agent, a trial or an evaluator makes it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from jumar._kernel.conversation import Effort
from jumar._models.connection import Connection
from jumar._models.prices import Tokens


@dataclass(frozen=True, kw_only=True)
class Needs:
    text: str
    """The request, as the ledger keeps it."""
    size: int
    """No fewer than its input tokens."""
    plain_size: int = 0
    """The bytes of its text alone."""
    cap: int
    """On the output tokens of each reply."""
    least_cap: int
    """To which the budget may lower that."""
    own_cap: bool
    """Whether the caller chose it, so that it may not be lowered to please the server."""
    replies: int = 1
    efforts: tuple[Effort, ...] = ()
    """The first that the model takes is sent."""


@dataclass(frozen=True)
class Attempt:
    cap: int
    cap_field: str
    """Its name in chat completions. Many local servers know only `max_tokens`."""
    effort: Effort | None
    check: Callable[[], None]


@dataclass
class Answer:
    text: str
    """The reply, as the ledger keeps it."""
    tokens: Tokens | None
    finish: str | None
    cost: float | None = None
    """If the provider says."""
    cap: int = 0
    """The output cap that was sent."""
    by_budget: bool = False
    """Whether the budget had lowered that."""


class Call(Protocol):
    @property
    def needs(self) -> Needs: ...

    def send(self, connection: Connection, attempt: Attempt) -> Answer:
        """Raises `CallFailure`."""

    def failed(self, problem: str) -> None:
        """Hear of a failure that may pass. Raise to have it not tried again."""
