"""The parts that make one kind of run differ from another."""

from dataclasses import dataclass
from typing import Protocol

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import StoppedBy
from jumar._kernel.ledger.records import Submitted
from jumar._kernel.plan import Reserve
from jumar._kernel.trials import Trials


@dataclass(frozen=True)
class Choice:
    candidate: int
    stopped_by: StoppedBy
    against: int = 0
    """The candidate that it is to be judged against."""
    seeds: tuple[int, ...] = ()
    """Those with which its verdict begins, as an earlier verdict has measured them."""


class Proposer(Protocol):
    def propose(self, trials: Trials, budget: Budget) -> Choice:
        """Come to the candidate that is to be judged, and leave what the plan has reserved."""


class SealedUses:
    """The verdicts of other runs on this run's sealed split. By default none are kept."""

    def count(self, change: str) -> int:
        """How many distinct changes they were on, other than this one."""
        return 0

    def mark(self, submission: Submitted, change: str) -> None:
        """Called before a verdict's first trial, and again if that verdict is resumed."""


class Judge(Protocol):
    def plan(self, trials: Trials, limits: Limits) -> Reserve:
        """What its verdict will take, from the original's trials so far. Runs no trial."""

    def judge(self, trials: Trials, budget: Budget) -> None:
        """Record how the submission fared, which finishes the run. Repeats no recorded trial."""


class FollowUp(Protocol):
    """Work that comes after the verdict, and cannot change it."""

    @property
    def share(self) -> float:
        """The part of the search's time and money that is kept back for it."""

    def run(self, trials: Trials, budget: Budget) -> None:
        """Do whatever the ledger does not have yet."""


@dataclass(frozen=True)
class KeptBack:
    """The `FollowUp` for work that is done elsewhere, and only needs its share."""

    share: float

    def run(self, trials: Trials, budget: Budget) -> None:
        pass
