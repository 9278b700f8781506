"""A score counts in the unit that the original printed."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.memory import Bench, MemoryMeasure, judged, proposing, task
from support.private.kernel import Budget, Limits, Objective, Requirement, Trials, reproduces
from support.private.trials import read_outcome

TIME = Objective("time", "min")


def read(text):
    return read_outcome([text if text.startswith("{") else f"time: {text}"], "time", ["ram"])


def measured(*outcomes, **changes):
    """The last outcome as it is counted, where the first is the original's."""
    state = Bench.of(None, on=task(public=TIME, **changes)).state
    trials = Trials(state, MemoryMeasure(lambda x, order: outcomes[order.seed]))
    for seed in range(len(outcomes)):
        trial = trials.run(Budget(Limits()), 0, "search", "public", seed)
    return state.outcome(trial)


@pytest.mark.parametrize(
    ("original", "later", "score"),
    [
        ("800 ms", "1.5 s", 1500),
        ("800 ms", "1.1 seconds", 1100),
        ("950 usec per loop", "1.2 msec per loop", 1200),
        ("3 µs", "900ns", 0.9),
        ("50 s", "1m 30s", 90),
        ("1:30", "2m", 120),
        ("2 h", "90 min", 1.5),
        ("900 kB", "1.5 MB", 1500),
        ("900 KiB", "1.5 MiB", 1536),
        ("900 B", "2 KB", 2000),
        ("1.5 it/s", "2 s/it", 0.5),
        ("20 ms/it", "100 it/s", 10),
        ("900 MB/s", "1.2 GB/s", 1200),
        ("950 tokens/s", "1.2k tok/sec", 1200),
        ("85%", "0.9", 90),
        ("0.85", "3 %", 0.03),
        ("950", "1.2 k", 1200),
        ("900M", "1.2B", 1200),
        ("900 mJ", "2 J", 2000),
        ("2 errors", "1 error", 1),
        ("0.4", "0.3 (best)", 0.3),
        ('{"time": 800, "unit": "ms", "n": 3}', '{"time": 1.5, "unit": "s", "n": 3}', 1500),
    ],
)
def test_a_score_is_converted(original, later, score):
    outcome = measured(read(original), read(later))
    assert (outcome.score, outcome.units["time"]) == (
        score,
        read(original).units.get("time", ""),
    ), outcome.reason


@pytest.mark.parametrize(
    ("original", "later", "expected"),
    [
        ("800 ms", "1.5", "in `ms`"),
        ("800", "1.5 s", "with no unit"),
        ("800 ms", "3 MB", "in `ms`"),
        ("3 ms/step", "3 ms/epoch", "in `ms/step`"),
        ("3 apples", "3 pears", "in `apples`"),
        ("3 MB/s", "3 Mbps", "in `MB/s`"),
        ("900B", "1.2K", "in `B`"),
        ("85%", "86", "in `%`"),
        ("85", "86%", "with no unit"),
        ("0.8", "0.7%", "with no unit"),
        ("1.2M", "1.1", "in `M`"),
        ("45 / 50", "45 / 45", "in `/50`"),
        ("2 it/s", "0 s/it", "in `it/s`"),
    ],
)
def test_any_other_change_of_unit_fails_and_names_the_right_one(original, later, expected):
    outcome = measured(read(original), read(later))
    assert (outcome.status, outcome.score) == ("bad_metric", None)
    assert f"Print it {expected}" in outcome.reason


SECONDS = {"ns": 1e-9, "usec": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "hours": 3600}


@given(st.floats(1e-9, 1e6), st.sampled_from(list(SECONDS)), st.sampled_from(list(SECONDS)))
def test_a_time_is_the_same_in_any_unit(seconds, first, second):
    outcome = measured(read(f"1 {first}"), read(f"{seconds / SECONDS[second]!r} {second}"))
    assert outcome.score == pytest.approx(seconds / SECONDS[first], rel=1e-12)


def test_a_bound_is_in_the_unit_of_the_original():
    require = (Requirement.parse("ram < 1000"),)
    outcome = measured(read("1 ram: 900 MB"), read("1 ram: 1.5 GB"), require=require)
    assert outcome.status == "unmet"
    assert "it was 1500 MB" in outcome.reason


@pytest.mark.parametrize(
    ("aggregate", "items", "converted"),
    [
        ("mean", [1, 2.004], [1000, 2004]),
        ("sum", [1, 0.5], [1000, 500]),
        ("root_mean", [2.25, 2.25], [2.25e6, 2.25e6]),
        ("mean", [1000, 2000], [1000, 2000]),
    ],
)
def test_items_are_converted_with_the_score_that_they_give(aggregate, items, converted):
    later = read(json.dumps({"time": "1.5 s", "items": items}))
    outcome = measured(read("800 ms"), later, aggregate=aggregate)
    assert list(outcome.items.values()) == pytest.approx(converted)
    assert reproduces(outcome, aggregate)


def adaptive(ms):
    return read(f"{ms} ms" if ms < 1000 else f"{ms / 1000} s")


@pytest.mark.parametrize(("change", "verdict"), [(700, "worse"), (-500, "improved")])
def test_the_verdict_on_an_original_at_the_edge_of_a_unit(change, verdict):
    result = judged(change, lambda x, order: adaptive(990 + order.seed % 20 + x), public=TIME)
    assert result.to_dict()["verdict"] == verdict
    assert result.result / result.original == pytest.approx(1 + change / 1000, rel=0.03)


def test_the_agent_is_told_why():
    measure = MemoryMeasure(lambda x, order: read("1.5" if x else "800 ms"))
    result = Bench.of(proposing(1), measure=measure, on=task(public=TIME)).run()
    assert "Print it in `ms`" in result.candidates[1].reason
