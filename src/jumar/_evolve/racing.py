"""A search with an incumbent: each new candidate is measured against it, and may replace it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from jumar._evolve.acceptance import Acceptance, Challenge
from jumar._kernel.budget import Budget
from jumar._kernel.edits.classify import change_between
from jumar._kernel.errors import BudgetExhausted, StoppedBy
from jumar._kernel.lab.history import Event
from jumar._kernel.ledger.records import Decided, Origin, StepBegan
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import Outcome
from jumar._kernel.search.lab_server import LabServer
from jumar._kernel.search.search import Search
from jumar._kernel.task import Files


@dataclass
class Ladder(Search):
    acceptance: Acceptance

    def run(self, whole: Budget) -> StoppedBy:
        if not (state := self.trials.state).decisions:
            state.record(Decided(candidate=0, accepted=True, reason="It is the starting point."))
        return super().run(whole)

    def choose(self, parent: Budget | None = None) -> int:
        """The agent has no say: it could pick one that never won its place."""
        return self.trials.state.history.best.id

    @property
    def _steps_at_once(self) -> int:
        return 1

    def _server(self, budget: Budget, began: StepBegan) -> LabServer:
        server = _RacingDesk(self.trials, self.model, self.interventions, budget, began)
        server.acceptance = self.acceptance
        return server


class _ChallengerFailed(Exception):
    pass


class _RacingDesk(LabServer):
    acceptance: Acceptance

    def _nothing_new(self, files: Files, twin: int | None, parent: int) -> str | None:
        """Luck alone could get a rewrite accepted that does just what the incumbent does."""
        if twin is not None:
            return super()._nothing_new(files, twin, parent)
        old = self._state.files(self._state.history.best.id)
        code = all(path.endswith(".py") for path in files if files[path] != old.get(path))
        if code and change_between(old, files) == "cosmetic":
            return "It differs from the incumbent only in comments, names or layout."
        return None

    def _first_trials(self, candidate: int, origin: Origin) -> list[Event]:
        state = self._state
        if self.holds_trial:  # each of the heat's trials takes its own
            self._budget.return_trial()
            self.holds_trial = False
        if candidate not in state.decisions:
            challenge = Challenge(
                challenger=partial(self._outcomes, candidate, origin),
                incumbent=partial(self._outcomes, state.history.best.id, origin),
                number=len(state.decisions) - 1,
                at_once=self._trials.measure.slots,
            )
            try:
                decision = self.acceptance.decide(challenge)
                state.record(Decided(candidate=candidate, **vars(decision), origin=origin))
            except _ChallengerFailed:
                pass
        self._idle_calls = 0
        caused = [event for at, _, event in state.journal[origin[0]] if at == origin and event]
        return [event for event in caused if event["kind"] != "candidate"]

    def _outcomes(self, candidate: int, origin: Origin, positions: Sequence[int]) -> list[Outcome]:
        state, budget = self._state, self._budget
        seeds = [shared_seed(state, position) for position in positions]

        def done() -> dict[int, Outcome]:
            trials = (t for t in state.trials[candidate] if t.split == "public")
            return {trial.seed: state.outcome(trial) for trial in trials if trial.seed in seeds}

        def measure(seed: int) -> None:
            if not budget.take_trial():
                raise BudgetExhausted("trials")
            self._trials.run(budget, candidate, "search", "public", seed, origin)

        outcomes = done()
        if missing := [seed for seed in seeds if seed not in outcomes]:
            self._trials.each(budget, measure, missing)
            outcomes = done()
        if any(outcome.score is None for outcome in outcomes.values()):
            raise _ChallengerFailed
        return [outcomes[seed] for seed in seeds]


def shared_seed(state: State, position: int) -> int:
    """Preflight's come first, so that the original's trials on them count."""
    return state.seed("repeat", position - 1) if position else state.seed("first", 0)
