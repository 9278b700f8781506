"""Whether a challenger takes the incumbent's place, where one trial is a whole set of inner runs.

A trial's items are its tasks' scores, and their groups are the tasks' families. Every candidate is
measured on the same few seeds, so the incumbent's trials serve against all its challengers.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from jumar._arrays import Array
from jumar._kernel.protocols import Outcome
from jumar._text import count

# A race's bars, in standard errors. They were chosen in simulation, on other seeds than those of
# benchmarks/evolve/racing.py. A pair is for when there are runs to spare, and when none.
_FIRST_BAR, _CLEAR, _LAST_BAR = (-1.1, -0.1), (2.3, 2.0), 0.4
_LONGEST, _INCUMBENTS = (4.0, 1.35), (3.0, 1.25)
"""How many grades' worth of seeds a close race may take, and how many the incumbent is given."""
_SPARE, _OVERDRAWN = 3.5, 4.5
"""In grades, against a pace of one for each challenge."""
_STEEPNESS = 2.4
_FAMILY_TOLERANCE = 0.02
_PRIOR_LIKENESS = 0.25

Measuring = Callable[[Sequence[int]], list[Outcome]]
"""One side's trials on these of the shared seeds, by position. Only missing ones are run."""


@dataclass(frozen=True, kw_only=True)
class Challenge:
    challenger: Measuring
    incumbent: Measuring
    number: int
    """How many challenges this run has had before."""
    spent: int = 0
    """How many trials those took."""
    measured: int = 0
    """How many seeds the incumbent had before this challenge."""
    at_once: int = 1
    """How many trials can run together."""


@dataclass(frozen=True)
class Decision:
    accepted: bool
    reason: str


class Acceptance(Protocol):
    def decide(self, challenge: Challenge) -> Decision: ...


@dataclass(frozen=True)
class Argmax:
    """AIDE²'s rule: the better grade wins, however narrowly."""

    seeds: int

    def decide(self, challenge: Challenge) -> Decision:
        ours, theirs = (
            _table(side(range(self.seeds))) for side in (challenge.challenger, challenge.incumbent)
        )
        lead = float(np.mean(ours - theirs))
        said = f"Its grade is {lead:+.3f} against the incumbent's, on {count(self.seeds, 'seed')}."
        return Decision(lead > 0, said)


@dataclass(frozen=True)
class Race:
    """Spends little on a clear loser, and what that saves on the close cases.

    Where many rewrites help, close cases are many. The race then grows shorter, to keep its pace.
    """

    seeds: int

    def decide(self, challenge: Challenge) -> Decision:
        ahead = challenge.spent / self.seeds - challenge.number - 1
        first, clear, longest, incumbents = (
            float(np.interp(ahead, (-_SPARE, _OVERDRAWN), pair))
            for pair in (_FIRST_BAR, _CLEAR, _LONGEST, _INCUMBENTS)
        )
        most = max(round(longest * self.seeds), 2)
        # The incumbent's luck sways all its challenges, so each gives it more seeds.
        known = min(self.seeds + 2 * challenge.number, round(incumbents * self.seeds))
        known = max(known, challenge.measured, 2)
        order = [*((challenge.number + n) % known for n in range(known)), *range(known, most)]
        run = 0
        while True:
            run = min(run + challenge.at_once, most) if run else 1
            outcomes = challenge.challenger(order[:run])
            ours, theirs = _table(outcomes), _table(challenge.incumbent(order[: max(run, known)]))
            if np.array_equal(ours, theirs[:run]):
                return Decision(
                    False, f"It scores exactly as the incumbent does, on {count(run, 'seed')}."
                )
            lead, error = _lead(ours, theirs)
            said = f"{lead:+.3f} ± {error:.3f} against the incumbent, on {count(run, 'seed')}"
            done = (run - 1) / (most - 1)
            if lead <= (first + (_LAST_BAR - first) * done**_STEEPNESS) * error:
                return Decision(False, f"Dropped: {said}.")
            if run == most or (run > 1 and lead > (clear + (_LAST_BAR - clear) * done / 2) * error):
                if broken := _broken_family(ours, theirs, outcomes[0].groups or {}):
                    return Decision(False, f"Refused, though {said}: {broken}.")
                return Decision(True, f"Accepted: {said}.")


def _table(outcomes: Sequence[Outcome]) -> Array:
    """A row for each seed, and a column for each task."""
    return np.array([list((outcome.items or {}).values()) for outcome in outcomes])


def _lead(ours: Array, theirs: Array) -> tuple[float, float]:
    """The challenger's lead, and its standard error. The incumbent may have further seeds.

    This is the regression estimator of two-phase sampling. The more alike the two fare from seed to
    seed, the nearer it is to the paired difference; the less, to the difference of all their runs.
    """
    (run, tasks), known = ours.shape, len(theirs)
    own = float(theirs.var(axis=0, ddof=1).sum()) / tasks**2
    squares = run * float((ours - theirs[:run]).var(axis=0).sum()) / tasks**2
    apart = (2 * own * (1 - _PRIOR_LIKENESS) + squares) / run  # the prior counts as one seed
    likeness = max(1 - apart / (2 * own), 0.0) if own else 0.0
    lead = ours.mean() - theirs.mean() - likeness * (theirs[:run].mean() - theirs.mean())
    unexplained = max(own * (1 - likeness**2), apart - own)
    return float(lead), math.sqrt(unexplained * (1 / run - 1 / known) + apart / known)


def _broken_family(ours: Array, theirs: Array, groups: dict[str, str]) -> str | None:
    families = np.array(list(groups.values()))
    for family in dict.fromkeys(groups.values()):
        lead, error = _lead(ours[:, families == family], theirs[:, families == family])
        if lead + _CLEAR[1] * error < -_FAMILY_TOLERANCE:
            return f"it breaks the family {family}, by {lead:+.3f} ± {error:.3f}"
    return None
