"""What a provider's HTTP status means, and how long to pause before trying again."""

from typing import Literal

Fault = Literal["key", "credit", "redirect", "not_found", "refused", "transient"]

CLIENT_PAUSES, LONGEST_CLIENT_PAUSE = (0.5, 1.0, 2.0, 4.0, 8.0), 120.0
RELAY_PAUSES, LONGEST_RELAY_PAUSE = (0.25, 1.0, 2.0), 60.0
"""Shorter, since a trial's clock runs meanwhile."""
_STATUSES: dict[Fault, tuple[int, ...] | range] = {
    "key": (401, 403),
    "credit": (402,),
    "not_found": (404, 405),
    "transient": (408, 409, 429),
    "redirect": range(300, 400),
    "refused": range(400, 500),
}


def fault_of(status: int | None) -> Fault:
    """The first that lists it. Only a transient one is worth trying again."""
    return next((fault for fault, listed in _STATUSES.items() if status in listed), "transient")
