"""What a provider's failure means, and the one policy for trying again."""

import re
from dataclasses import dataclass
from typing import Literal

Fault = Literal[
    "key", "credit", "redirect", "not_found", "too_long", "filtered", "refused", "transient"
]

PAUSES, LONGEST_PAUSE = (0.5, 1.0, 2.0, 4.0, 8.0), 120.0
MOST_PAID_FAILURES = 3
"""Of one call. Each is billed at its most, as the model may have run."""
_SAYINGS: dict[Fault, str] = {
    "credit": r"insufficient_quota|credit balance is too low|API usage limits|PerDay"
    r"|billing_(hard_limit|not_active|error)|BILLING_DISABLED|prepayment credits",
    "key": r"API_KEY_INVALID|API key (not valid|expired)|location is not supported",
    "not_found": r"model identifier is invalid|on-demand throughput|is not a valid model ID",
    "refused": r"support tool use",
    "too_long": r"context[ _](length|window|size|limit)|(prompt|input) is too long"
    r"|input token count|request_too_large",
    "filtered": r"content_(filter|policy)|ResponsibleAIPolicy|moderation|flagged",
}
"""Providers give these under statuses that would mean something else."""
_STATUSES: dict[Fault, tuple[int, ...] | range] = {
    "key": (401, 403),
    "credit": (402,),
    "not_found": (404, 405),
    "too_long": (413,),
    "transient": (408, 409, 424, 429),
    "redirect": range(300, 400),
    "refused": range(400, 500),
}
_WAIT = re.compile(r"""retryDelay["']?: ?["'](\d{1,6}(?:\.\d+)?)s""")


@dataclass
class CallFailure(Exception):
    """A request that brought no reply."""

    said: str
    status: int | None = None
    retry_after: str = ""
    """The header of that name."""
    free: bool = False
    """Whether it is certain that no model ran."""

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.said}" if self.status else self.said

    @property
    def fault(self) -> Fault:
        """Only a transient one is worth trying again."""
        status = self.status or 0
        by_status: list[Fault] = [f for f, listed in _STATUSES.items() if status in listed]
        sayings = _SAYINGS if 400 <= status < 500 else {}
        possible: list[Fault] = [f for f in sayings if status != 429 or f == "credit"]
        found = [f for f in possible if re.search(sayings[f], self.said, re.I)] + by_status
        return found[0] if found else "transient"

    @property
    def wait(self) -> float | None:
        """The seconds that the provider asks for. Gemini gives them in the body."""
        if re.fullmatch(r"\d{1,9}(\.\d+)?", self.retry_after):
            return float(self.retry_after)
        return float(found[1]) + 1 if (found := _WAIT.search(self.said)) else None


class TooLarge(CallFailure):
    @property
    def fault(self) -> Fault:
        return "refused"
