"""The verdict: the frozen submission against the original, in pairs, look by look."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.errors import BudgetExhausted, InputError, ItemMismatch
from jumar._kernel.ledger.records import Judged, Look, Submitted
from jumar._kernel.ledger.state import State
from jumar._kernel.plan import Reserve
from jumar._kernel.preflight import as_measured
from jumar._kernel.trials import Trials
from jumar._verdict.audit import audit
from jumar._verdict.caveats import caveats, run_caveats
from jumar._verdict.compare import Comparison
from jumar._verdict.paired import Pair, PairedStats, detectable_gain
from jumar._verdict.plan import FEWEST_PAIRS, LEVEL, plan_pairs
from jumar._verdict.rules import InterimVerdict, rule


class PairedJudge:
    def plan(self, trials: Trials, limits: Limits) -> Reserve:
        return plan_pairs(trials.state, limits, trials.measure.slots)

    def judge(self, trials: Trials, budget: Budget) -> None:
        state = trials.state
        assert state.plan and state.submission
        chosen, against = state.submission.candidate, state.submission.against
        # A verdict that ran out of money before it could say anything was no try.
        tries = (v for v in state.verdicts if v.pairs >= FEWEST_PAIRS or v.candidate == v.against)
        earlier = next((v for v in tries if (v.candidate, v.against) == (chosen, against)), None)
        if earlier:
            stands = (
                f"The longer search submitted the same candidate, so verdict {earlier.number} "
                f"stands: the {state.task.final_split} split was used for it before, and it gets "
                "no second try."
            )
            state.record(replace(earlier, caveats=tuple(dict.fromkeys([stands, *earlier.caveats]))))
        elif chosen == against:
            state.record(_alone(trials, budget, state.submission))
        else:
            try:
                verdict = _in_pairs(trials, budget, state.submission, state.plan.looks)
            except ItemMismatch as error:  # no resuming can mend it, so the run ends here
                number = _next_number(state)
                state.record(
                    Judged(number=number, candidate=chosen, ruling="not_shown", message=str(error))
                )
                raise
            state.record(verdict)


def _in_pairs(
    trials: Trials, budget: Budget, submission: Submitted, looks: Sequence[Look]
) -> Judged:
    state, task = trials.state, as_measured(trials.state)
    task = replace(task, original=state.files(submission.against))
    files, tried = state.files(submission.candidate), len(state.by_files)
    unspent, ran_out, pairs = LEVEL, None, list[Pair]()
    if state.history.noise == 0:
        # If nothing varies, later looks would see the same data, so this one may stand for all.
        looks = [Look(FEWEST_PAIRS, 0.0), *looks]
    for look in looks:
        pairs, ran_out = _measure(trials, budget, submission, look.pairs)
        last = (
            ran_out is not None or look is looks[-1] or (not look.level and _static(pairs, state))
        )
        if not look.level and not last:
            continue
        level = unspent if last else look.level
        if len(pairs) < FEWEST_PAIRS:
            finding = InterimVerdict(
                ruling="not_shown", message="There are too few pairs for a verdict."
            )
        else:
            finding = rule(pairs, task, files, level, tried)
        if finding.decided or last:
            break
        unspent -= level
    try:
        trials.verify()
    except InputError as error:
        state.warn(f"Some of the verdict's trials may be unsound. {error}", caveat=True)
        raise
    notes = caveats(state, pairs, finding, stopped_early=not last)
    if ran_out:
        planned = looks[-1].pairs
        notes.insert(
            0, f"The {ran_out.limit} budget ran out after {len(pairs)} of {planned} pairs."
        )
    return Judged(
        number=_next_number(state),
        candidate=submission.candidate,
        ruling=finding.ruling,
        message=finding.message,
        original=finding.original,
        result=finding.result,
        gain=finding.gain,
        interval=finding.interval,
        confidence=round(1 - 2 * level, 6) if finding.interval else None,
        pairs=len(pairs),
        stopped_early=not last,
        caveats=tuple(notes),
        audit=audit(state, submission.candidate, finding),
        against=submission.against,
    )


def _alone(trials: Trials, budget: Budget, submission: Submitted) -> Judged:
    state = trials.state
    chosen = submission.candidate
    pairs, _ = _measure(trials, budget, submission, FEWEST_PAIRS)
    scores = [pair.original.score for pair in pairs if pair.original.score is not None]
    score = statistics.mean(scores) if scores else None
    message = "The search found nothing that it believed better, so it submitted the original."
    if len(scores) > 1 and (noise := statistics.stdev(scores)):
        gain = state.task.min_gain + detectable_gain(noise, len(submission.seeds), LEVEL)
        message += f" A true gain of about {gain:.2g} would be detected four times in five."
    return Judged(
        number=_next_number(state),
        candidate=chosen,
        against=chosen,
        ruling="not_shown",
        message=message,
        original=score,
        result=score,
        gain=0.0,
        caveats=tuple(run_caveats(state)),
    )


def _measure(
    trials: Trials, budget: Budget, submission: Submitted, pairs: int
) -> tuple[list[Pair], BudgetExhausted | None]:
    """The first `pairs` pairs; and the limit that cut them short, if any."""
    sides, split = (submission.against, submission.candidate), trials.state.task.final_split
    comparison = Comparison(trials, *sides, submission.seeds, "verdict", split)
    deadline, ran_out = budget.deadline, None
    try:
        budget.deadline = math.inf  # overshooting the time a little is better than no verdict
        comparison.measure(budget, FEWEST_PAIRS * math.isfinite(deadline))
        budget.deadline = deadline
        comparison.measure(budget, pairs)
    except BudgetExhausted as spent:
        ran_out = spent
    finally:
        budget.deadline = deadline
    return comparison.pairs()[:pairs], ran_out


def _static(pairs: Sequence[Pair], state: State) -> bool:
    return all(pair.complete for pair in pairs) and PairedStats(pairs, state.task).seeds is None


def _next_number(state: State) -> int:
    return 1 + max((verdict.number for verdict in state.verdicts), default=0)
