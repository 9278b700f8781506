"""The whole loop, on an in-memory Measure."""

import itertools
import math
import threading
import time

import pytest
from support.memory import Bench, MemoryMeasure, MemoryModel, noisy, proposing, task, wander
from support.private.kernel import (
    CallEnded,
    InfrastructureError,
    Interventions,
    Measured,
    Objective,
    Outcome,
    Requirement,
    Submitted,
)
from support.server import whole

from jumar import InputError, JumarError, LabError

SEALED = Objective("score", "max")


def asking(lab):
    lab.settle(lab.propose(lab.best, lab.ask(f"step {lab.step} from {lab.best.files['x']}")))


def counting(prompt):
    return whole(prompt.user.split()[1] + ".5")


def test_a_search_climbs_and_its_verdict_is_from_fresh_trials():
    bench = Bench.of(wander, trials=60)
    result = bench.run()
    assert (result.verdict, result.trials, result.stopped_by) == ("improved", 60, "trials")
    state = bench.state
    true_gain = float(state.files(result.submitted)["x"])
    assert result.gain == pytest.approx(true_gain, abs=2)
    trials = [trial for each in state.trials.values() for trial in each]
    verdict = {trial.seed for trial in trials if trial.phase == "verdict"}
    assert verdict.isdisjoint(trial.seed for trial in trials if trial.phase != "verdict")


@pytest.mark.parametrize("slots", [1, 4])
def test_trials_count_crashes_and_repeats_but_not_duplicates(slots):
    def step(lab):
        text = ["crash", "0", "nonsense", str(lab.step)][lab.step % 4]
        edit = (
            "no edit here"
            if text == "nonsense"
            else {"x": text + " " * lab.step * (text == "crash")}
        )
        child = lab.propose(lab.candidate(0), edit)
        if child.ok:
            lab.remeasure(child)

    bench = Bench.of(step, measure=MemoryMeasure(slots=slots), trials=10)
    result = bench.run()
    searched = [t for each in bench.state.trials.values() for t in each if t.phase == "search"]
    assert result.trials == len(searched) == 10
    assert {c.status for c in result.candidates} >= {"ok", "crashed", "duplicate", "unusable"}
    assert all(bool(c.scores) == (c.status == "ok") for c in result.candidates)


def test_steps_run_side_by_side():
    barrier = threading.Barrier(3, timeout=20)

    def step(lab):
        barrier.wait()
        lab.propose(lab.candidate(0), {"x": str(lab.step + 1)})

    assert Bench.of(step, measure=MemoryMeasure(slots=3), trials=3).run().trials == 3


def test_failures_rank_last_even_below_negative_scores():
    scores = {0: -9, 1: -7, 2: -4, 3: math.nan, 4: -math.inf, 5: math.inf}
    bench = Bench.of(
        proposing(1, 2, 3, 4, 5, "crash"), measure=MemoryMeasure(lambda x, _: scores[x])
    )
    result = bench.run()
    assert result.submitted == 2
    assert [c.status for c in result.candidates[3:]] == ["bad_metric"] * 3 + ["crashed"]


def test_lower_is_better_everywhere_when_the_task_says_so():
    result = Bench.of(proposing(9, -9), on=task(public=Objective("score", "min"))).run()
    assert (result.submitted, result.verdict) == (2, "improved")
    assert result.original > result.result and result.gain == pytest.approx(9, abs=2)


def test_a_candidate_that_breaks_a_requirement_cannot_win():
    measure = MemoryMeasure(lambda x, _: Outcome(score=x, metrics={"ram": 10 * x}))
    needs = task(require=(Requirement.parse("ram < 40"),), exact=True)
    result = Bench.of(proposing(3, 5), measure=measure, on=needs).run()
    assert (result.submitted, result.candidates[2].status) == (1, "unmet")


def test_many_unusable_replies_stall_the_run():
    result = Bench.of(asking, model=MemoryModel(lambda _: "I would rather not.")).run()
    assert (result.stopped_by, result.trials, result.verdict) == ("stalled", 0, "not_shown")
    assert (result.submitted, result.gain, result.interval) == (0, 0, None)
    assert result.original == result.result is not None


def test_a_run_whose_every_step_fails_does_not_finish_quietly():
    with pytest.raises(JumarError, match=r"5 steps in a row failed.*division"):
        Bench.of(lambda lab: 1 / 0).run()


@pytest.mark.parametrize("slots", [1, 4])
def test_cost_is_never_exceeded_and_no_paid_reply_is_wasted(slots):
    model = MemoryModel(counting, cost=0.1, ceiling=0.3)
    result = Bench.of(asking, model=model, measure=MemoryMeasure(slots=slots), cost=1.05).run()
    assert (result.stopped_by, result.cost) == ("cost", pytest.approx(0.8))
    assert len(model.prompts) == sum(c.status == "ok" for c in result.candidates[1:]) == 8


def test_the_verdicts_share_of_the_cost_is_set_aside():
    def paid(x, order):
        with measure.meter.call("judge", "prompt", 0.01):
            return noisy()(x, order)

    measure = MemoryMeasure(paid)
    bench = Bench.of(wander, measure=measure, cost=0.9)
    result = bench.run()
    assert bench.state.plan.looks[-1].pairs == 12
    assert result.cost <= 0.9
    assert (result.stopped_by, result.verdict) == ("cost", "improved")


def test_the_time_budget_ends_the_search():
    measure = MemoryMeasure(lambda x, order: time.sleep(0.005) or noisy()(x, order))
    result = Bench.of(wander, measure=measure, time=2).run()
    assert result.stopped_by == "time"
    assert result.pairs >= 3


def test_a_budget_that_leaves_no_search_is_refused_with_the_one_needed():
    measure = MemoryMeasure(lambda x, order: time.sleep(0.3) or x)
    with pytest.raises(InputError, match=r"leaves no search.*at least --time \d"):
        Bench.of(wander, measure=measure, time=2.5).run()
    assert len(measure.orders) == 1


def test_an_outage_is_retried_and_is_not_the_candidates_failure():
    calls = itertools.count()

    def flaky(x, order):
        if x and next(calls) == 0:
            raise InfrastructureError("the node went away")
        return x

    result = Bench.of(proposing(1), measure=MemoryMeasure(flaky)).run()
    assert (result.trials, result.candidates[1].status) == (1, "ok")


def test_a_deterministic_task_is_never_measured_again():
    result = Bench.of(wander, measure=MemoryMeasure(lambda x, _: x), trials=20).run()
    assert [len(c.scores) for c in result.candidates[1:]] == [1] * 20


def test_nothing_sealed_reaches_the_agent_even_when_the_run_is_extended():
    def score(x, order):
        secret = order.split == "sealed"
        return Outcome(
            score=noisy()(x, order) + 7777 * secret,
            log="S3CRET" * secret,
            feedback="S3CRET" * secret,
        )

    seen = []

    def step(lab):
        seen.extend(repr((c.scores, c.log, c.feedback, c.gain)) for c in lab.candidates)
        wander(lab)

    bench = Bench.of(step, measure=MemoryMeasure(score), on=task(sealed=SEALED), trials=10)
    assert bench.run().original > 7000
    bench.run(trials=20)
    assert seen
    assert not any("S3CRET" in text or "777" in text.split(".")[0] for text in seen)


def test_choose_picks_the_submission_but_can_spend_nothing():
    def choose(lab):
        with pytest.raises(LabError):
            lab.remeasure(lab.best)
        return lab.candidate(1)

    assert Bench.of(proposing(5, 50), choose=choose).run().submitted == 1


def test_a_failed_candidate_cannot_be_chosen():
    result = Bench.of(proposing("crash", 50), choose=lambda lab: lab.candidate(1)).run()
    assert result.submitted == 2
    assert "has no score" in result.warnings[0]


def test_notes_outlive_their_step():
    def step(lab):
        lab.note("sum", lab.notes.get("sum", 0) + 1)
        lab.propose(lab.best, {"x": str(lab.notes["sum"])})

    bench = Bench.of(step, measure=MemoryMeasure(lambda x, _: x), trials=2)
    bench.run()
    assert bench.run(trials=4).candidates[-1].scores == (4,)


class Killed(BaseException):
    pass


def lineage(result):
    return [(c.parent, c.status, c.scores) for c in result.candidates], result.gain


def test_a_run_killed_after_any_record_resumes_to_the_same_end():
    def fresh():
        model = MemoryModel(counting, cost=0.01)
        return Bench.of(asking, model=model, measure=MemoryMeasure(noisy(3)), trials=9), model

    (bench, model), records = fresh(), []
    unbroken = bench.run(lambda state, record: records.append(record))
    trials, calls = len(bench.parts.measure.orders), len(model.prompts)
    for moment in range(len(records)):
        (bench, model), count = fresh(), itertools.count()

        def kill(state, record, moment=moment, count=count):
            if next(count) == moment:
                state.record = lambda record: (_ for _ in ()).throw(Killed)
                raise Killed

        with pytest.raises(Killed):
            bench.run(kill)
        resumed = bench.run()
        assert lineage(resumed) == lineage(unbroken)
        assert (len(bench.parts.measure.orders), len(model.prompts)) == (trials, calls)
    assert {type(record) for record in records} >= {CallEnded, Measured, Submitted}


def test_a_run_extended_equals_one_that_had_the_budget_from_the_start():
    straight, halves = Bench.of(wander, trials=16).run(), Bench.of(wander, trials=7)
    halves.run()
    assert lineage(halves.run(trials=16))[0] == lineage(straight)[0]


def test_extending_gives_a_numbered_verdict_on_new_seeds():
    bench = Bench.of(
        lambda lab: lab.propose(lab.best, {"x": str(10 * lab.step + 10)}),
        on=task(sealed=SEALED),
        trials=1,
    )
    first = bench.run()
    seeds = bench.state.submission.seeds
    second = bench.run(trials=2)
    assert (first.verdict_number, second.verdict_number, second.submitted) == (1, 2, 2)
    assert set(seeds).isdisjoint(bench.state.submission.seeds)
    assert "sealed split was used before" in second.caveats[0]


def test_one_submission_gets_one_verdict():
    bench = Bench.of(lambda lab: lab.propose(lab.best, {"x": str(10 - 50 * lab.step)}), trials=1)
    first = bench.run()
    measured = len(bench.parts.measure.orders)
    second = bench.run(trials=3)
    assert (second.trials, second.gain, second.verdict_number) == (3, first.gain, 1)
    assert len(bench.parts.measure.orders) == measured + 2
    assert "no second try" in second.caveats[0]


def test_a_smaller_budget_does_not_extend_a_run():
    bench = Bench.of(wander, trials=5)
    bench.run()
    with pytest.raises(InputError, match="already used 5 trials"):
        bench.run(trials=4)
    assert bench.state.finished


class Careless(MemoryMeasure):
    """Gives a broken candidate a score."""

    def __init__(self, broken):
        super().__init__(noisy(0.1))
        self.broken = broken

    def measure(self, order, meter):
        outcome = super().measure(order, meter)
        return outcome if outcome.status == "ok" else Outcome(score=self.broken)


@pytest.mark.parametrize(("broken", "mend"), [(0.01, "installed"), (9, "exit with an error")])
def test_preflight_refuses_a_task_on_which_a_broken_candidate_passes(broken, mend):
    with pytest.raises(InputError, match=f"broken candidate must fail.*{mend}"):
        Bench.of(wander, measure=Careless(broken)).run()


def test_preflight_accepts_a_task_on_which_a_broken_candidate_is_clearly_worse():
    assert "scores worse" in Bench.of(wander, measure=Careless(-9), trials=1).run().warnings[0]


def test_preflight_finds_a_broken_sealed_split_before_the_search():
    def score(x, order):
        return Outcome(status="crashed", reason="No labels.") if order.split == "sealed" else x

    model = MemoryModel(counting)
    with pytest.raises(InputError, match=r"fails on the sealed split\. No labels"):
        Bench.of(asking, measure=MemoryMeasure(score), model=model, on=task(sealed=SEALED)).run()
    assert not model.prompts


def test_different_code_that_always_scores_the_same_is_flagged():
    result = Bench.of(proposing(1, 2, 3, 4), measure=MemoryMeasure(lambda x, _: 0.5)).run()
    assert "scored exactly the same" in result.caveats[0]


def test_the_verdicts_share_grows_with_a_dearer_leader():
    def paid(x, order):
        with measure.meter.call("judge", "prompt", 0.2 if x else 0.01):
            return noisy()(x, order)

    measure = MemoryMeasure(paid)
    bench = Bench.of(
        lambda lab: lab.propose(lab.best, {"x": f"10 #{lab.step}"}), measure=measure, cost=5
    )
    result = bench.run()
    assert (result.verdict, result.stopped_by) == ("improved", "cost")


def test_what_a_declined_parent_added_is_shown_again():
    def step(lab):
        lab.propose(lab.propose(lab.best, {"x": "1\nrisky\n"}), {"x": "1\nrisky\nharmless\n"})
        lab.stop()

    shown, bench = [], Bench.of(step)
    bench.searching(interventions=Interventions(approve=lambda idea, diff: shown.append(diff)))
    assert bench.run().trials == 0
    assert "+risky" in shown[1]
