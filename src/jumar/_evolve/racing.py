"""A search with an incumbent: each new candidate is measured against it, and may replace it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from jumar._evolve.acceptance import Acceptance, Challenge
from jumar._kernel.budget import Budget
from jumar._kernel.edits.classify import change_between
from jumar._kernel.errors import BudgetExhausted
from jumar._kernel.lab.history import Event
from jumar._kernel.ledger.records import Decided, Origin
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import Outcome
from jumar._kernel.search.scheduler import Scheduler, Step
from jumar._kernel.task import Files
from jumar._kernel.trials import Trials


class _ChallengerFailed(Exception):
    pass


@dataclass(frozen=True)
class RacingScheduler(Scheduler):
    acceptance: Acceptance

    def start(self, trials: Trials) -> None:
        if not (state := trials.state).decisions:
            state.record(Decided(candidate=0, accepted=True, reason="It is the starting point."))

    def steps_at_once(self, trials: Trials, budget: Budget) -> int:
        return 1

    def duplicate(self, state: State, files: Files) -> str | None:
        """Luck alone could get a rewrite accepted that does just what the incumbent does."""
        old = state.files(state.history.best.id)
        code = all(path.endswith(".py") for path in files if files[path] != old.get(path))
        if code and change_between(old, files) == "cosmetic":
            return "It differs from the incumbent only in comments, names or layout."
        return None

    def measure_new(self, step: Step, candidate: int, origin: Origin) -> list[Event]:
        state = step.trials.state
        step.release_trial()  # each of the race's trials takes its own
        if candidate not in state.decisions:
            # Less its own trials, so that a race that is resumed is the same race.
            earlier = {
                key: [t for t in trials if t.split == "public" and t.origin != origin]
                for key, trials in state.trials.items()
            }
            challenge = Challenge(
                challenger=partial(_outcomes, step, candidate, origin),
                incumbent=partial(_outcomes, step, state.history.best.id, origin),
                number=len(state.decisions) - 1,
                spent=sum(map(len, earlier.values())),
                measured=len({trial.seed for trial in earlier[state.history.best.id]}),
                at_once=step.trials.measure.slots,
            )
            with suppress(_ChallengerFailed):
                decision = self.acceptance.decide(challenge)
                state.record(Decided(candidate=candidate, **vars(decision), origin=origin))
        caused = [event for at, _, event in state.journal[origin[0]] if at == origin and event]
        return [event for event in caused if event["kind"] != "candidate"]

    def choose(self, trials: Trials, ask_agent: Callable[[], int]) -> int:
        """The agent has no say: it could pick one that never won its place."""
        return trials.state.history.best.id


def _outcomes(
    step: Step, candidate: int, origin: Origin, positions: Sequence[int]
) -> list[Outcome]:
    state, budget = step.trials.state, step.budget
    seeds = [shared_seed(state, position) for position in positions]

    def done() -> dict[int, Outcome]:
        trials = (t for t in state.trials[candidate] if t.split == "public")
        return {trial.seed: state.outcome(trial) for trial in trials if trial.seed in seeds}

    def measure(seed: int) -> None:
        if not budget.take_trial():
            raise BudgetExhausted("trials")
        step.trials.run(budget, candidate, "search", "public", seed, origin)

    outcomes = done()
    if missing := [seed for seed in seeds if seed not in outcomes]:
        step.trials.each(budget, measure, missing)
        outcomes = done()
    if any(outcome.score is None for outcome in outcomes.values()):
        raise _ChallengerFailed
    return [outcomes[seed] for seed in seeds]


def shared_seed(state: State, position: int) -> int:
    """Preflight's come first, so that the original's trials on them count."""
    return state.seed("repeat", position - 1) if position else state.seed("first", 0)
