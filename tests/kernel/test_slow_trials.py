"""Where the time goes when a trial takes minutes. The clock is simulated."""

import time

import pytest
from support.memory import Bench, MemoryMeasure, noisy, task, wander
from support.private.kernel import (
    Limits,
    Objective,
    Outcome,
    Trials,
    brief_preflight,
    loop,
    preflight,
)
from support.private.verdict import check_of

from jumar import InputError

TRIAL, NIGHT = 300, 8 * 3600
SEALED = {"sealed": Objective("score", "max")}


@pytest.fixture
def slow(monkeypatch):
    """Makes a scoring function take five minutes."""
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def slowly(score):
        def scored(*arguments):
            now[0] += TRIAL
            return score(*arguments)

        return scored

    return slowly


def planned(measure, on, first, slots=1):
    bench, limits = Bench.of(wander, measure=measure, on=on, time=NIGHT), Limits(time=NIGHT)
    measure.slots, state = slots, bench.state
    with loop.budget_left(state, limits) as budget:
        loop.plan(Trials(state, measure), bench.parts, budget, limits, first)
    return state


@pytest.mark.parametrize("splits", [{}, SEALED])
def test_check_takes_one_trial_and_claims_no_noise(slow, splits):
    state = planned(MemoryMeasure(slow(noisy())), task(pairs=None, **splits), brief_preflight)
    found = check_of(state)
    assert state.elapsed == TRIAL
    assert (len(found.scores), found.noise) == (1, None)
    assert [warning for warning in found.warnings if "brief check" in warning]
    assert not [warning for warning in found.warnings if "repeats exactly" in warning]


@pytest.mark.parametrize("first", [brief_preflight, preflight])
def test_a_command_that_ignores_the_editable_file_is_refused(slow, first):
    measure = MemoryMeasure()
    measure.measure = slow(lambda order, meter: Outcome(score=order.seed % 1000))
    with pytest.raises(InputError, match="replaced by nonsense"):
        planned(measure, task(original={"x.py": "0"}), first)


def test_a_slow_prompt_is_not_run_on_nonsense(slow):
    measure, read = MemoryMeasure(), slow(lambda order: Outcome(score=order.seed % 1000))
    measure.measure = lambda order, meter: read(order) if order.files else Outcome(status="crashed")
    assert planned(measure, task(**SEALED), preflight).elapsed == 3 * TRIAL


@pytest.mark.parametrize("splits", [{}, SEALED])
def test_a_night_goes_mostly_to_the_search(slow, splits):
    on = task(pairs=None, **splits)
    assert planned(MemoryMeasure(slow(noisy())), on, preflight).elapsed <= 3 * TRIAL
    bench = Bench.of(wander, measure=MemoryMeasure(slow(noisy())), on=on, time=NIGHT)
    result = bench.run()
    assert result.trials * TRIAL >= 0.75 * NIGHT
    assert (result.verdict, result.pairs) == ("improved", 6)
    assert result.seconds <= NIGHT


@pytest.mark.parametrize("slots", [2, 3, 8])
def test_more_slots_do_not_take_time_from_the_search(slow, slots):
    state = planned(MemoryMeasure(slow(noisy())), task(pairs=None, **SEALED), preflight, slots)
    probes_of_seeds, last_trial = 4 * TRIAL, TRIAL
    others = state.elapsed + probes_of_seeds + last_trial + state.plan.verdict_seconds
    assert others <= 0.25 * NIGHT
