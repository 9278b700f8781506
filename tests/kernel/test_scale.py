"""What keeps a long or a wide run quick must change none of its results."""

import random
import threading
from types import SimpleNamespace

import pytest
from support.memory import Bench, MemoryMeasure, MemoryModel, judged, noisy
from support.private.kernel import (
    RECENT,
    Beliefs,
    Budget,
    Limits,
    Outcome,
    OverlappingScheduler,
    Scheduler,
    StepUsage,
    Trials,
)
from support.private.kernel import overlap as pace


@pytest.mark.parametrize("noise", [0, 0.5])
def test_beliefs_keep_an_old_leader_and_do_not_depend_on_the_order_of_news(noise):
    rng, size = random.Random(0), 4 * RECENT
    scores = {
        key: [5 * (key == 7) + rng.gauss(0, noise) for _ in range(3 if key % 7 == 0 else 1)]
        for key in range(size)
    }
    parents = {key: rng.randrange(key) if key else None for key in scores}
    answers = []
    for order in (list(scores), rng.sample(list(scores), size)):
        beliefs = Beliefs()
        for key, parent in parents.items():
            beliefs.add(key, parent)
        for key in order:
            beliefs.update(key, scores[key][:1])
            beliefs.leader()
            beliefs.update(key, scores[key])
        answers.append([beliefs.noise, *(beliefs[key] for key in scores)])
        assert beliefs.leader() == 7
        assert beliefs.noise == pytest.approx(noise, rel=0.15)
        beliefs.update(7, [])
        assert beliefs.leader() != 7 and 7 not in beliefs
    assert answers[0] == answers[1]


@pytest.mark.parametrize(
    ("model", "trial", "planned", "limits", "steps"),
    [
        (2, 0.5, 500, {}, 12),
        (2, 0.5, 90, {}, 6),  # a small budget stays deep
        (2, 0.5, None, {"cost": 0.43}, 3),
        (2, 0.5, 500, {"time": 3}, 2),  # its reply would come too late
        (30, 600, 500, {}, 2),  # the slots are busy enough
        (0.01, 0.005, 500, {}, 2),
    ],
)
def test_extra_steps_are_taken_only_where_they_pay(model, trial, planned, limits, steps):
    found, plan = OverlappingScheduler(), SimpleNamespace(search_trials=planned)
    trials = Trials(SimpleNamespace(plan=plan), MemoryMeasure(slots=2))
    for _ in range(3):
        found.step_ended(StepUsage(model, trial, 1, 0.01))
    assert found.steps_at_once(trials, Budget(Limits(**limits))) == steps


@pytest.mark.parametrize("overlap", [True, False])
def test_the_model_is_asked_during_a_trial_and_trials_keep_to_their_slots(overlap, monkeypatch):
    monkeypatch.setattr(pace, "_LEAST_WAIT", 0)
    monkeypatch.setattr(pace, "_LEAST_IDLENESS", 0)
    slot, asked, beside = threading.Lock(), threading.Event(), []

    def score(x, order):
        assert slot.acquire(blocking=False)
        asked.clear()
        beside.append(asked.wait(0.02))
        slot.release()
        return x

    def step(lab):
        lab.ask("?")
        asked.set()
        lab.propose(lab.best, {"x": str(lab.step + 1)})

    model = MemoryModel(lambda prompt: threading.Event().wait(0.005) or "")
    bench = Bench.of(step, measure=MemoryMeasure(score), model=model, trials=30)
    bench.searching(scheduler=OverlappingScheduler() if overlap else Scheduler())
    assert bench.run().trials == len(model.prompts) == 30
    assert any(beside) == overlap


def test_a_pair_that_a_lost_node_has_split_is_measured_again_on_one():
    for_verdict = []

    def score(x, order):
        for_verdict.extend([order.seed] * order.for_verdict)
        lost = len(for_verdict) > 4  # after preflight's trial, one pair, and half of the next
        return Outcome(score=noisy(0.1)(x, order) + 1000 * lost, node="slow" if lost else "quick")

    result = judged("5", score)
    assert (result.verdict, result.gain) == ("improved", pytest.approx(5, abs=0.3))
    assert len(for_verdict) == 1 + 2 * result.pairs + 1


def test_a_wide_search_outlives_failures_that_only_seem_to_come_in_a_row():
    replaced = threading.Event()

    def step(lab):
        if lab.step >= 16 + 7:  # so seven failures have been counted, and no success
            replaced.set()
        if lab.step < 8:
            raise ZeroDivisionError
        assert replaced.wait(60)
        lab.propose(lab.candidate(0), {"x": str(lab.step)})

    assert Bench.of(step, measure=MemoryMeasure(slots=16), trials=30).run().trials == 30
