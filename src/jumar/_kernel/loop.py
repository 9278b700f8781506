"""A run from start to end: plan, propose, freeze, judge, and then its follow-ups.

Every kind of run is this sequence, with parts of its own. Each stage picks up where the ledger
says that it stopped.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import BudgetExhausted
from jumar._kernel.ledger.records import Planned, Submitted
from jumar._kernel.ledger.state import State
from jumar._kernel.plan import make_plan
from jumar._kernel.preflight import Preflight, preflight
from jumar._kernel.protocols import Measure
from jumar._kernel.stages import Choice, FollowUp, Judge, Proposer, SealedUses
from jumar._kernel.trials import Trials


@dataclass(frozen=True, kw_only=True)
class Parts:
    measure: Measure
    proposer: Proposer
    judge: Judge
    preflight: Preflight = preflight
    after: Sequence[FollowUp] = ()
    sealed_uses: SealedUses = field(default_factory=SealedUses)


def run(state: State, parts: Parts, limits: Limits, parent: Budget | None = None) -> None:
    """Take a run to its end. Limits that differ from a finished run's extend it."""
    trials = Trials(state, parts.measure)
    with budget_left(state, limits, parent) as budget:
        if state.submission and not state.finished:  # it was stopped during its verdict
            trials.verify()
            _judge(trials, parts, budget)
        if not state.submission or limits != state.limits:
            plan(trials, parts, budget, limits, parts.preflight)
            choice = parts.proposer.propose(trials, budget)
            _freeze(trials, parts, choice)
            _judge(trials, parts, budget)
        for follow_up in parts.after:
            with suppress(BudgetExhausted):  # the result says what is missing
                follow_up.run(trials, budget)


def plan(
    trials: Trials, parts: Parts, budget: Budget, limits: Limits, first: Preflight = preflight
) -> None:
    """Try the original, and divide the budget between the search and what follows it."""
    state, kept_back = trials.state, sum(follow_up.share for follow_up in parts.after)

    def divide(unmeasured: int = 0) -> Planned:
        reserve = parts.judge.plan(trials, limits)
        if reserve.alone and kept_back:  # with no search, what follows takes from the verdict
            reserve = parts.judge.plan(trials, limits.times(1 - kept_back))
        return make_plan(trials, limits, reserve, unmeasured=unmeasured, kept_back=kept_back)

    trials.verify()
    if state.plan is None:
        first(trials, budget, limits, divide)
    if state.plan and ends_now(state, limits):
        state.record(replace(state.plan, limits=limits, search_trials=0))
    elif state.plan is None or limits != state.limits:
        state.record(divide())


def ends_now(state: State, limits: Limits) -> bool:
    """A stopped search whose cap is lowered to the trials that it has had goes to its verdict."""
    lowered = limits.trials is not None and limits.trials <= state.search_trials
    return bool(state.plan and not state.submission and lowered and limits != state.limits)


def _freeze(trials: Trials, parts: Parts, choice: Choice) -> None:
    """Fix the submission, and seeds for its verdict that no trial of this run has had."""
    state = trials.state
    assert state.plan
    trials.verify()
    used = {trial.seed for each in state.trials.values() for trial in each}
    seeds, draw = list(choice.seeds), 0
    while len(seeds) < max(state.plan.looks[-1].pairs, 1):
        seed, draw = state.seed("verdict", len(state.verdicts), draw), draw + 1
        if seed not in used:
            used.add(seed)
            seeds.append(seed)
    earlier = parts.sealed_uses.count(state.change_hash(choice.candidate))
    earlier += len(state.submitted - {0, choice.candidate})
    state.record(Submitted(**vars(replace(choice, seeds=tuple(seeds))), earlier_looks=earlier))


def _judge(trials: Trials, parts: Parts, budget: Budget) -> None:
    submission = trials.state.submission
    assert submission
    parts.sealed_uses.mark(submission, trials.state.change_hash(submission.candidate))
    parts.judge.judge(trials, budget)


@contextmanager
def budget_left(state: State, limits: Limits, parent: Budget | None = None) -> Iterator[Budget]:
    """On leaving, all work that is still under it ends."""
    cost = None if limits.cost is None else max(limits.cost - state.spent, 0.0)
    time = None if limits.time is None else limits.time - state.elapsed
    budget = Budget(Limits(cost=cost, time=time), parent)
    try:
        yield budget
    finally:
        budget.cancel()
