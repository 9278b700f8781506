"""One run of a benchmark, as the leaderboard and the exported table see it."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Row:
    task: str
    agent: str
    model: str | None
    effort: str | None
    seed: int
    status: Literal["ok", "no_model", "missing"]
    """`no_model`: the submission gave no score, which counts as 0. `missing`: the run failed for
    reasons that are not the agent's; it counts as nothing, and all below is None."""
    raw: float | None = None
    """The submission's score in the verdict's trials."""
    shipped: float | None = None
    """The original's, in the same trials."""
    score: float | None = None
    """Normalised, from 0 to 1; the original scores 0.1."""
    success: bool | None = None
    """Whether the verdict was `improved`."""
    best: float | None = None
    """The normalised public score of the search's best candidate."""
    last: float | None = None
    """The same of its last candidate; 0 if that failed."""
    mechanism: bool | None = None
    """Whether the submission changes a mechanism; None if it is the original."""
    cost: float | None = None
    run: str | None = None
    """Where the run is, or why it is missing."""
    pressure: dict[str, float] = field(default_factory=dict)
    """The task's declared place on each pressure axis."""

    @property
    def key(self) -> tuple[object, ...]:
        return self.task, self.agent, self.model, self.effort, self.seed
