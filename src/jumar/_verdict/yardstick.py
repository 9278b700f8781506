"""Whether a submission could have gained by changing how it is measured."""

from jumar._kernel.budget import Budget
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import Model
from jumar._verdict.audit import Sign


def unguarded(state: State) -> str | None:
    """What to mark, if editable code gives the metric and its evaluation is not protected."""
    return None


def review(state: State, candidate: int, model: Model, budget: Budget) -> list[Sign]:
    return []
