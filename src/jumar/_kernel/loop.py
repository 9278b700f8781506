"""A run from start to verdict. Every stage picks up where the ledger says it stopped."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from jumar._evolve.acceptance import Acceptance
from jumar._evolve.racing import Ladder
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import BudgetExhausted, JumarError, StoppedBy
from jumar._kernel.ledger.records import Planned, Proposed, Submitted
from jumar._kernel.ledger.state import State
from jumar._kernel.plan import make_plan
from jumar._kernel.preflight import preflight
from jumar._kernel.protocols import AgentHost, Measure, Model
from jumar._kernel.search.interventions import Interventions
from jumar._kernel.search.search import MAX_STEPS_WITHOUT_TRIAL, Search
from jumar._kernel.task import Version
from jumar._kernel.trials import Trials
from jumar._verdict.judge import judge
from jumar._verdict.labels import label_submission


@dataclass(frozen=True, kw_only=True)
class Parts:
    measure: Measure
    agent: AgentHost
    model: Model | None = None
    earlier_looks: Callable[[], int] = lambda: 0
    """How many verdicts of other runs have used this run's sealed split."""
    overlap: bool = False
    """Whether steps may ask the model while all slots are taken."""
    interventions: Interventions = field(default_factory=Interventions)
    rival: Version | None = None
    """Makes this run a control: its verdict is on these files, against its own agent's pick."""
    acceptance: Acceptance | None = None
    """Gives the search an incumbent, which only this rule can replace."""
    judge: Callable[[Trials, Budget], None] = judge
    """Records the verdict on the frozen submission."""
    most_idle: int = MAX_STEPS_WITHOUT_TRIAL
    """After so many steps in a row with no trial, the search has stalled."""
    labels: bool = True
    """Whether the model is then asked what kind of change that is."""
    kept_back: float = 0.0
    """The share of the search's time and money that is left for measurements after the verdict."""


def run(state: State, parts: Parts, limits: Limits, parent: Budget | None = None) -> None:
    """Take a run to its verdict. Limits that differ from a finished run's extend it."""
    budget, trials = what_is_left(state, limits, parent), Trials(state, parts.measure)
    try:
        if state.submission and not state.finished:
            trials.inspect()
            _conclude(trials, parts, budget)
        if state.finished and limits == state.limits:
            return
        if cut_short := ends_now(state, limits):
            assert state.plan
            state.record(replace(state.plan, limits=limits, search_trials=0))
        plan = _plan(trials, budget, limits, parts.kept_back)
        given = (trials, parts.agent, parts.model, parts.interventions, plan)
        rule = parts.acceptance
        search = Ladder(*given, rule) if rule else Search(*given, overlap=parts.overlap)
        search.most_idle = parts.most_idle
        stopped_by: StoppedBy = "trials"
        if not cut_short:
            stopped_by = search.run(budget)
            require_a_reply(state)
        while not _passes_cold(trials, chosen := search.choose()):
            state.warn(f"Candidate {chosen} fails in a fresh process, so it is not submitted.")
        trials.inspect()
        submit(state, chosen, stopped_by, parts.earlier_looks(), parts.rival)
        _conclude(trials, parts, budget)
    finally:
        budget.cancel()


def ends_now(state: State, limits: Limits) -> bool:
    """A stopped search whose cap is lowered to the trials that it has had goes to its verdict."""
    lowered = limits.trials is not None and limits.trials <= state.search_trials
    return bool(state.plan and not state.submission and lowered and limits != state.limits)


def _passes_cold(trials: Trials, candidate: int) -> bool:
    """A warm start has libraries imported, so it can hide a forgotten import. The verdict's trials
    start cold. A failure here disqualifies the candidate, as any public one does."""
    state = trials.state
    if not candidate or not all(state.outcome(trial).warm for trial in state.trials[candidate]):
        return True
    seed = state.seed("cold", candidate)
    return trials.run(Budget(Limits()), candidate, "probe", "public", seed).status == "ok"


def judge_change(
    state: State,
    measure: Measure,
    earlier_looks: Callable[[], int],
    check: Callable[[Trials, Budget], None] | None = None,
) -> None:
    """A verdict on candidate 1, which was given, not found. Its public trial is for the audit."""
    if state.finished:
        return
    budget, trials = what_is_left(state, state.limits, None), Trials(state, measure)
    try:
        _plan(trials, budget, state.limits)
        if not state.submission:
            if check:
                check(trials, budget)
            with suppress(BudgetExhausted):
                trials.run(budget, 1, "search", "public", state.seed("given"))
            submit(state, 1, "agent", earlier_looks())
        judge(trials, budget)
    finally:
        budget.cancel()


def check(state: State, measure: Measure, limits: Limits) -> Planned:
    """Preflight and the plan, with no search."""
    return _plan(Trials(state, measure), what_is_left(state, limits, None), limits)


def _conclude(trials: Trials, parts: Parts, budget: Budget) -> None:
    parts.judge(trials, budget)
    if parts.model and parts.labels:  # last, so that it takes nothing from the verdict's share
        label_submission(trials.state, parts.model, budget)


def _plan(trials: Trials, budget: Budget, limits: Limits, kept_back: float = 0.0) -> Planned:
    state = trials.state
    trials.inspect()
    if state.plan is None:
        preflight(trials, budget, limits)
    if state.plan is None or limits != state.limits:
        state.record(make_plan(state, limits, trials.measure.slots, kept_back=kept_back))
    assert state.plan
    return state.plan


def require_a_reply(state: State) -> None:
    """A search whose model never answered has not failed to find a gain: it has not looked."""
    bills = [state.bills[c.call] for c in state.calls if c.origin and c.call in state.bills]
    errors = [bill.error for bill in bills if bill.error]
    if errors and not any(bill.reply for bill in bills):
        raise JumarError(f"The budget ran out before the model gave any reply: {errors[-1]}")


def submit(
    state: State,
    chosen: int,
    stopped_by: StoppedBy,
    earlier_looks: int = 0,
    rival: Version | None = None,
) -> None:
    """Freeze the submission, with seeds that no trial of this run has had."""
    assert state.plan
    used = {trial.seed for trials in state.trials.values() for trial in trials}
    seeds: list[int] = []
    draw = 0
    while len(seeds) < max(state.plan.looks[-1].pairs, 1):
        seed, draw = state.seed("verdict", len(state.verdicts), draw), draw + 1
        if seed not in used:
            used.add(seed)
            seeds.append(seed)
    candidate, against = (_enter(state, rival), chosen) if rival else (chosen, 0)
    state.record(
        Submitted(
            candidate=candidate,
            stopped_by=stopped_by,
            seeds=tuple(seeds),
            earlier_looks=earlier_looks + len(state.submitted - {0, candidate}),
            against=against,
        )
    )


def _enter(state: State, rival: Version) -> int:
    hashes, modes = (
        {path: state.ledger.put(text) for path, text in rival.files.items()},
        rival.modes,
    )
    for proposal in state.proposals:
        if (proposal.files, proposal.modes) == (hashes, modes) and not proposal.rejected:
            return proposal.candidate
    number = len(state.proposals)
    state.record(Proposed(candidate=number, parent=0, files=hashes, modes={**modes}, rival=True))
    return number


def what_is_left(state: State, limits: Limits, parent: Budget | None) -> Budget:
    cost = None if limits.cost is None else max(limits.cost - state.spent, 0.0)
    time = None if limits.time is None else limits.time - state.elapsed
    return Budget(Limits(cost=cost, time=time), parent)
