"""One contract for every `Scheduler`, one for every `Judge`, and one for the comparison."""

from dataclasses import replace

import pytest
from support.memory import Bench, MemoryMeasure, noisy, proposing, task
from support.private.evolve import Argmax, Race, RacingScheduler, SealedTrial, SerialScheduler
from support.private.kernel import (
    Budget,
    BudgetExhausted,
    Judged,
    Limits,
    Measured,
    Objective,
    Outcome,
    OverlappingScheduler,
    Returned,
    Scheduler,
    Trials,
)
from support.private.verdict import Comparison, PairedJudge

SCHEDULERS = {
    "once": Scheduler,
    "overlapping": OverlappingScheduler,
    "serial": SerialScheduler,
    "race": lambda: RacingScheduler(Race(2)),
    "argmax": lambda: RacingScheduler(Argmax(2)),
}


def graded(x, order):
    score = noisy(0.01)(x, order)
    return Outcome(score=score, items={"task": score}, groups={"task": "family"})


def bench(*texts, trials=100, slots=1):
    sealed = task(sealed=Objective("score", "max"), pairs=5)
    return Bench.of(
        proposing(*texts), measure=MemoryMeasure(graded, slots), on=sealed, trials=trials
    )


class Killed(BaseException):
    pass


def kill_at(kind, phase):
    def watch(state, record):
        if isinstance(record, kind) and record.phase == phase:
            raise Killed

    return watch


@pytest.fixture(params=SCHEDULERS)
def scheduler(request):
    return SCHEDULERS[request.param]


def test_a_scheduler_measures_each_new_candidate_and_chooses_the_clear_winner(scheduler):
    result = bench(1, "crash", 9, 3, 9).searching(scheduler=scheduler()).run()
    assert [c.status for c in result.candidates] == ["ok", "ok", "crashed", "ok", "ok", "duplicate"]
    assert result.submitted == 3


@pytest.mark.parametrize("slots", [1, 3])
def test_a_scheduler_keeps_to_the_budget_and_to_the_public_split(scheduler, slots):
    run = bench(*range(1, 30), trials=7, slots=slots).searching(scheduler=scheduler())
    assert run.run().trials == 7
    trials = [trial for each in run.state.trials.values() for trial in each]
    assert {trial.split for trial in trials if trial.phase == "search"} == {"public"}


def test_a_new_scheduler_resumes_a_killed_search_to_the_same_end(scheduler):
    unbroken, killed = (bench(1, 9, 3).searching(scheduler=scheduler()) for _ in range(2))
    with pytest.raises(Killed):
        killed.run(kill_at(Measured, "search"))
    assert killed.searching(scheduler=scheduler()).run().candidates == unbroken.run().candidates


@pytest.fixture(params=[PairedJudge, SealedTrial])
def judged(request):
    run = bench(9)
    run.parts = replace(run.parts, judge=request.param())
    return run


def endings(run):
    return [record for record, _ in run.ledger.read() if isinstance(record, Judged | Returned)]


def test_a_judge_ends_the_run_once_from_planned_trials_on_new_seeds(judged):
    judged.run()
    state = judged.state
    trials = [trial for trial in state.trials[1] if trial.phase == "verdict"]
    assert len(endings(judged)) == 1 and 0 < len(trials) <= state.plan.looks[-1].pairs
    assert all(t.split == "sealed" and t.seed in state.submission.seeds for t in trials)


def test_a_judge_plans_without_a_trial_and_repeats_none_after_a_kill(judged):
    with pytest.raises(Killed):
        judged.run(kill_at(Measured, "verdict"))
    measure = judged.parts.measure
    before = len(measure.orders)
    reserve = judged.parts.judge.plan(Trials(judged.state, measure), judged.limits)
    assert len(measure.orders) == before and reserve.looks == judged.state.plan.looks
    judged.run()
    asked = [(order.files["x"], order.split, order.seed) for order in measure.orders]
    assert len(asked) == len(set(asked)) and len(endings(judged)) == 1


def test_any_two_candidates_are_compared_on_shared_seeds_in_alternating_order():
    (run := bench(2, 9)).run()
    measure = MemoryMeasure(lambda x, order: x + order.seed)
    comparison = Comparison(Trials(run.state, measure), 2, 1, [10, 20, 30], "control", "public")
    comparison.measure(Budget(Limits()), 2)
    with pytest.raises(BudgetExhausted):
        comparison.measure(Budget(Limits(time=0)), 3)
    assert [order.files["x"] for order in measure.orders] == ["9", "2", "2", "9"]
    assert [(p.original.score, p.submission.score) for p in comparison.pairs()] == [
        (19, 12),
        (29, 22),
    ]
