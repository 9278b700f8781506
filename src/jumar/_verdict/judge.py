"""The verdict: the frozen submission against the original, in pairs."""

import math
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import BudgetExhausted, InputError, ItemMismatch
from jumar._kernel.ledger.records import Judged, Submitted
from jumar._kernel.ledger.state import State
from jumar._kernel.plan import Reserve
from jumar._kernel.preflight import as_measured
from jumar._kernel.protocols import Model
from jumar._kernel.stages import SealedUses
from jumar._kernel.trials import Trials
from jumar._verdict import costs
from jumar._verdict.audit import audit
from jumar._verdict.caveats import caveats, run_caveats
from jumar._verdict.compare import Comparison
from jumar._verdict.correctness import unchecked
from jumar._verdict.pinned_seeds import unmeasured_luck
from jumar._verdict.plan import FEWEST_PAIRS, LEVEL, MOST_PAIRS, looks, plan_pairs, static_pairs
from jumar._verdict.procedures import Procedure
from jumar._verdict.rules import InterimVerdict, Rules
from jumar._verdict.statistics.intervals import Luck, detectable
from jumar._verdict.statistics.pairs import Pair
from jumar._verdict.yardstick import REVIEW_SHARE, needs_review, review, unguarded


@dataclass(frozen=True)
class PairedJudge:
    sealed_uses: SealedUses = field(default_factory=SealedUses)
    reviewer: Model | None = None
    """Reads the submission for a changed evaluation. It can only withhold a verdict."""
    alone: bool = False
    """Whether there is no search, so that the whole budget is the verdict's."""
    tried: int = 0
    """How many candidates another run's search chose this one from."""
    retries: int = 0
    """How many verdicts on this same change have shown no gain."""
    pooled: int = 0
    """The pairs that it has from the last of them."""

    def plan(self, trials: Trials, limits: Limits) -> Reserve:
        state = trials.state
        earlier = (
            self.sealed_uses.count("") + len(state.submitted - {0}) if state.task.sealed else 0
        )
        slots, earlier = trials.measure.slots, earlier + self.retries
        reserve = plan_pairs(state, limits, slots, earlier, alone=self.alone)
        if self.reviewer and limits.cost and needs_review(state):
            money = reserve.cost.cost + REVIEW_SHARE * max(limits.cost - state.spent, 0)
            reserve = replace(reserve, cost=replace(reserve.cost, cost=money))
        if not self.pooled:
            return reserve
        pairs = min(self.pooled + reserve.looks[-1].pairs, state.task.pairs or MOST_PAIRS)
        return replace(reserve, looks=looks(max(pairs, self.pooled), reserve.cost.seconds))

    def judge(self, trials: Trials, budget: Budget) -> None:
        state = trials.state
        assert state.submission
        sides = chosen, against = state.submission.candidate, state.submission.against
        # A verdict that ran out of money before it could say anything was no try.
        tries = (v for v in state.verdicts if v.pairs >= FEWEST_PAIRS or v.candidate == v.against)
        if earlier := next((v for v in tries if (v.candidate, v.against) == sides), None):
            stands = (
                f"The longer search submitted the same candidate, so verdict {earlier.number} "
                f"stands: the {state.task.final_split} split was used for it before, and it gets "
                "no second try."
            )
            state.record(replace(earlier, caveats=tuple(dict.fromkeys([stands, *earlier.caveats]))))
            return
        if chosen and (failure := failed_tests(trials, budget, chosen)):
            state.record(failure)
            return
        pairs = VerdictPairs(trials, budget, state.submission)
        try:
            state.record(_alone(pairs) if chosen == against else self.in_pairs(pairs))
        except ItemMismatch as error:  # no resuming can mend it, so the run ends here
            number = next_number(state)
            state.record(
                Judged(number=number, candidate=chosen, ruling="not_shown", message=str(error))
            )
            raise

    def in_pairs(self, source: "VerdictPairs") -> Judged:
        trials, submission, state = source.trials, source.submission, source.trials.state
        assert state.plan
        task, planned = as_measured(state), state.plan.looks[-1].pairs
        pinned = partial(unmeasured_luck, state, submission)
        tried = max(len(state.by_files), self.tried) + task.memory.candidates
        rules = Rules(task, planned, tried, submission.earlier_looks, pinned, self.retries)
        # A bound is relative to the original, so it says nothing of a control's pick.
        bounded = replace(task, require=()) if submission.against else task
        more = partial(costs.wants_more, task=bounded)
        static = static_pairs(state, trials.measure.slots) if state.history.noise == 0 else None
        procedure = Procedure(rules, state.plan.looks, source.first, more, self.pooled)
        found, pairs = procedure.run(static)
        try:
            trials.verify()
        except InputError as error:
            state.warn(f"Some of the verdict's trials may be unsound. {error}", caveat=True)
            raise
        reason = costs.unproven_bound(pairs, bounded)
        if reason and found.better:
            found = found.withheld("not_shown", "No gain within the bounds was shown", reason)
        found, signs, doubted = self._audited(found, source, pairs)
        metrics = costs.tracked(pairs, task)
        if found.better:
            found = replace(found, lead=costs.with_rises(found.lead, metrics, task))
        notes = caveats(state, pairs, found, stopped_early=len(pairs) < planned)
        if source.ran_out:
            notes.insert(
                0, f"The {source.ran_out} budget ran out after {len(pairs)} of {planned} pairs."
            )
        shared = ("claim", "holds_for", "original", "result", "gain", "mean_gain", "interval")
        return Judged(
            number=next_number(state),
            candidate=submission.candidate,
            against=submission.against,
            ruling=found.verdict,
            message=f"{found.lead}. {found.details}".strip(),
            **{name: getattr(found, name) for name in (*shared, "confidence")},
            pairs=len(pairs),
            stopped_early=len(pairs) < planned and not source.ran_out,
            caveats=tuple(notes),
            audit=signs,
            metrics=metrics,
            doubted=doubted,
        )

    def _audited(
        self, found: InterimVerdict, source: "VerdictPairs", pairs: list[Pair]
    ) -> tuple[InterimVerdict, tuple[str, ...], bool]:
        """With the audit's findings, and whether one of them casts doubt on the number."""
        state, chosen = source.trials.state, source.submission.candidate
        signs = list(audit(state, chosen, found))
        if found.better and self.reviewer:
            signs += review(state, chosen, self.reviewer, source.budget)
        doubted, metric = any(sign.doubts for sign in signs), state.task.final.metric
        if doubted and found.better:
            lead = f"{metric} is better here, but the audit casts doubt on that number"
            found = found.withheld("better_here", lead, "")
        elif found.verdict == "improved" and (reason := unguarded(state)):
            lead = f"{metric} is better here, but the change could have eased its own evaluation"
            found = found.withheld("better_here", lead, reason)
        elif found.verdict == "improved":
            with _unhurried(source.budget):
                reason = unchecked(source.trials, source.budget, chosen, pairs)
            if reason:
                lead = f"{metric} is better here, but nothing checks that the result is still right"
                found = found.withheld("better_here", lead, reason)
        return found, tuple(sign.text for sign in signs), doubted


class VerdictPairs:
    """The verdict's pairs, for as long as the budget lasts."""

    def __init__(self, trials: Trials, budget: Budget, submission: Submitted) -> None:
        self.trials, self.budget, self.submission = trials, budget, submission
        sides, split = (submission.against, submission.candidate), trials.state.task.final_split
        self._comparison = Comparison(trials, *sides, submission.seeds, "verdict", split)
        self.ran_out: str | None = None

    def first(self, pairs: int) -> list[Pair]:
        budget, least = self.budget, FEWEST_PAIRS * math.isfinite(self.budget.deadline)
        try:
            with _unhurried(budget):
                self._comparison.measure(budget, least)
            self._comparison.measure(budget, pairs)
        except BudgetExhausted as spent:
            self.ran_out = spent.limit
        return self._comparison.pairs()[:pairs]


@contextmanager
def _unhurried(budget: Budget) -> Iterator[None]:
    """Overshooting the time a little is better than no verdict."""
    deadline, budget.deadline = budget.deadline, math.inf
    try:
        yield
    finally:
        budget.deadline = deadline


def failed_tests(trials: Trials, budget: Budget, candidate: int) -> Judged | None:
    """A search submits no such candidate, but `judge` may be given one."""
    state = trials.state
    with _unhurried(budget):
        outcome = trials.test(budget, state.version(candidate))
    if outcome.status != "test_failed":
        return None
    assert state.submission
    return Judged(
        number=next_number(state),
        candidate=candidate,
        against=state.submission.against,
        ruling="worse",
        message=f"The change fails the tests, so it was not measured. {outcome.reason}",
        holds_for="this_data",
        caveats=tuple(text for text in run_caveats(state) if str(outcome.reason) not in text),
    )


def _alone(source: VerdictPairs) -> Judged:
    state, chosen = source.trials.state, source.submission.candidate
    sides = (pair.original for pair in source.first(FEWEST_PAIRS))
    scores = [side.score for side in sides if side.score is not None]
    score = statistics.mean(scores) if scores else None
    message = "The search found nothing that it believed better, so it submitted the original."
    if len(scores) > 1 and (variance := statistics.variance(scores)):
        pairs = len(source.submission.seeds)
        gain = state.task.min_gain + detectable([Luck(2 * variance / pairs, pairs - 1)], LEVEL)
        message += f" A true gain of about {gain:.2g} would be detected four times in five."
    return Judged(
        number=next_number(state),
        candidate=chosen,
        against=chosen,
        ruling="not_shown",
        message=message,
        original=score,
        result=score,
        gain=0.0,
        holds_for="this_data",
        caveats=tuple(run_caveats(state)),
    )


def next_number(state: State) -> int:
    return 1 + max((verdict.number for verdict in state.verdicts), default=0)
