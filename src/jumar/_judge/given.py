"""The `Proposer` of a change that is already made."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from jumar._kernel.budget import Budget
from jumar._kernel.errors import BudgetExhausted, InputError
from jumar._kernel.ledger.records import Measured
from jumar._kernel.preflight import BROKEN
from jumar._kernel.stages import Choice
from jumar._kernel.task import Version
from jumar._kernel.trials import Trials
from jumar._text import listed

_CLEARLY = 6.0
"""In standard deviations, for a score that does not repeat even on one seed."""


@dataclass(frozen=True)
class GivenChange:
    """It is candidate 1. Its one public trial is for the audit."""

    unread: Sequence[str] = ()
    """Files on which its score must not depend."""
    pooled: tuple[int, ...] = ()
    """The seeds of the pairs that it has from an earlier verdict."""

    def propose(self, trials: Trials, budget: Budget) -> Choice:
        if self.unread:
            _require_unread(trials, budget, self.unread)
        with suppress(BudgetExhausted):
            trial = trials.run(budget, 1, "search", "public", trials.state.seed("given"))
            if trial.score is None:  # the verdict's own failures may quote sealed data
                failed = f"On the public split, the change failed. {trial.reason}"
                trials.state.warn(failed, caveat=True)
        return Choice(1, "agent", seeds=self.pooled)


class Unmeasured:
    """For a change that only its tests need see."""

    def propose(self, trials: Trials, budget: Budget) -> Choice:
        return Choice(1, "agent")


def _require_unread(trials: Trials, budget: Budget, paths: Sequence[str]) -> None:
    """Found by filling them with nonsense."""
    state = trials.state
    seed, split, change = state.seed("unread"), state.task.final_split, state.version(1)
    garbled = replace(change, files={**change.files, **dict.fromkeys(paths, BROKEN)})

    def run(version: Version) -> Measured:
        try:
            return trials.run(budget, version, "probe", split, seed, again=True)
        except BudgetExhausted as spent:
            raise InputError(f"Give a larger --{spent.limit}: it ran out in preflight.") from None

    plain, probe = run(change), run(garbled)
    if plain.score is None or probe.score is None:
        if (plain.score, plain.reason) == (probe.score, probe.reason):
            return  # the change fails whatever they hold, which is for the verdict to say
    elif (difference := abs(probe.score - plain.score)) == 0:
        return
    else:
        jitter = abs((run(change).score or plain.score) - plain.score)
        if jitter and difference <= _CLEARLY * max(jitter, state.history.noise):
            return
    log = state.outcome(probe).log
    named = [path for path in paths if path.rpartition("/")[2] in log] or paths
    raise InputError(
        f"{listed(named)} differs too, outside `edit`, and the program depends on what differs "
        "there. If that is text that neither holds the evaluation's data nor computes the metric, "
        "add it with --edit. Otherwise commit its change apart; or, if it is data that both sides "
        "should get as it is now, have git ignore it."
    )
