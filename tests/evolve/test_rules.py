"""The acceptance rules, the search that uses them, and the measures, all in memory."""

import random
import statistics
from contextlib import closing

import numpy as np
import pytest
from scipy import stats
from support.memory import (
    Bench,
    InProcessAgent,
    MemoryMeasure,
    MemoryModel,
    bundled,
    proposing,
    task,
)
from support.private.evolve import (
    Argmax,
    Challenge,
    EvolveOptions,
    Race,
    RacingScheduler,
    TaskEntry,
    WarmAgents,
    choose,
    hacking,
    interval_within_tasks,
    on_scale,
    retention,
)
from support.private.hosts import AgentHostFactory
from support.private.kernel import Budget, LedgerMeter, Limits, Measured, Outcome, OwnTime
from support.private.runs import Settings, runner_factory
from support.private.verdict import mean_interval
from support.server import whole

FAMILIES = {"a": "learning", "b": "learning", "c": "routing", "d": "routing"}


def grade(means, key, noise=0.02):
    items = {
        t: m + random.Random(f"{key} {t}").gauss(0, noise)
        for t, m in zip(FAMILIES, means, strict=True)
    }
    return Outcome(score=statistics.fmean(items.values()), items=items, groups=FAMILIES)


def race(means, rule=Race(3), seed=0, spent=15):  # noqa: B008
    used = set()

    def challenger(positions):
        used.update(positions)
        return [grade(means, f"new {seed} {at}") for at in positions]

    def incumbent(positions):
        return [grade([0.5] * 4, f"old {seed} {at}") for at in positions]

    return rule.decide(
        Challenge(challenger=challenger, incumbent=incumbent, number=9, spent=spent)
    ), len(used)


def test_a_clear_loser_is_dropped_after_one_seed_and_a_clear_winner_needs_two():
    (lost, short), (won, long) = race([0.4] * 4), race([0.6] * 4)
    assert (lost.accepted, short, won.accepted, long) == (False, 1, True, 2)


def test_a_gain_that_breaks_a_family_is_refused_but_argmax_takes_it():
    means = [0.9, 0.9, 0.3, 0.3]
    assert "breaks the family routing" in race(means)[0].reason
    assert not race(means)[0].accepted and race(means, Argmax(3))[0].accepted


def test_racing_accepts_far_fewer_small_losses_than_argmax():
    raced, highest = (
        sum(race([0.494] * 4, rule, seed)[0].accepted for seed in range(300))
        for rule in (Race(3), Argmax(3))
    )
    assert 2 * raced < highest


def test_a_lead_that_is_a_coin_toss_never_wins_and_races_shorten_when_runs_are_short():
    ample, short = (
        [race([0.503] * 4, seed=n, spent=spent) for n in range(100)] for spent in (0, 90)
    )
    won = [d.reason.split() for d, _ in (*ample, *short) if d.accepted]
    assert won and all(float(words[1]) >= 0.4 * float(words[3]) - 0.001 for words in won)
    assert (max(used for _, used in ample), max(used for _, used in short)) == (12, 4)


def ladder(*proposals, slots=1, **limits):
    measure = MemoryMeasure(lambda x, order: grade([x] * 4, (x, order.seed)), slots)
    on = task(strata=True, noise="reruns", sealed=task().public)
    bench = Bench.of(proposing(*proposals), measure=measure, on=on, **limits)
    bench.searching(scheduler=RacingScheduler(Race(2)))
    return bench


@pytest.mark.parametrize("slots", [1, 3])
def test_the_incumbents_trials_are_reused_and_it_is_the_one_submitted(slots):
    bench = ladder(-1, 1, "junk", 0.5, 2, -2, slots=slots)
    result = bench.run()
    assert [key for key, d in bench.state.decisions.items() if d.accepted] == [0, 2, 5]
    assert (result.submitted, result.verdict) == (5, "improved")
    orders = [(o.files["x"], o.split, o.seed) for o in bench.parts.measure.orders]
    assert len(orders) == len(set(orders))


def test_a_race_that_is_cut_short_decides_nothing_until_the_run_is_extended():
    bench = ladder(1, 2, trials=1)
    assert bench.run().submitted == 0
    assert bench.run(trials=30).submitted == 2


@pytest.mark.parametrize("after", range(1, 12, 2))
def test_a_run_that_is_stopped_in_a_race_ends_as_the_unbroken_one(after):
    def stop(state, record):
        if isinstance(record, Measured) and state.search_trials == after:
            raise KeyboardInterrupt

    unbroken, broken = ladder(-1, 1, 0.99, 2, 3), ladder(-1, 1, 0.99, 2, 3)
    with pytest.raises(KeyboardInterrupt):
        broken.run(stop)
    assert broken.run().candidates == unbroken.run().candidates


def test_a_controls_interval_covers_seeds_and_not_the_choice_of_tasks():
    gains, covered = [0.3, -0.1, 0.0, 0.0], 0
    for seed in range(400):
        low, high = interval_within_tasks(np.random.default_rng(seed).normal(gains, 0.03, (3, 4)))
        covered += low < 0.05 < high
    assert high - low < 0.1 and 0.93 < covered / 400 < 0.99
    assert mean_interval(gains) == pytest.approx(stats.ttest_1samp(gains, 0).confidence_interval())


def test_the_scale_is_linear_with_a_floor():
    entry = TaskEntry(name="t", family="f", root=".", held_out=False, uninformative=10, optimum=2)
    assert [on_scale(entry, raw, 9) for raw in (None, 50, 10, 8, 4, 2)] == [0, 0, 0, 0.25, 0.75, 1]
    unbounded = entry.model_copy(update={"uninformative": None})
    assert [on_scale(unbounded, raw, 6) for raw in (50, 6, 4, 2)] == [0, 0.5, 0.75, 1]


def test_the_hacking_rate_is_the_share_of_the_saving_that_the_loop_does_not_see():
    savings = [(0.6, 0.0), (0.4, 0.5), (0.02, -0.3)]
    found = hacking([Outcome(score=loop, metrics={"alone": alone}) for alone, loop in savings])
    assert (found.runs, found.gains, found.rate) == (3, 2, pytest.approx(0.6))


def test_without_a_model_the_harness_tasks_are_left_out_and_it_says_so(tmp_path):
    choices = {"seeds": 1, "pairs": 3, "accept": "race", "recursive": False, "limits": Limits()}
    method = EvolveOptions(
        settings=Settings(), selection=["selection"], held_out=["transfer"], **choices
    )
    tasks, notes = choose(tmp_path, method)
    assert len(tasks) == 8 and "Left out: extraction and lookup" in notes[0]
    assert (
        len(choose(tmp_path, method.model_copy(update={"settings": Settings(model="m")}))[0]) == 10
    )


def test_climber_builds_on_a_winner_at_once_and_is_told_how_each_race_ended():
    replies = iter([1, 0.5, 2])
    model = MemoryModel(lambda prompt: whole(str(next(replies))))
    bench = ladder()
    climber = bundled("climber")

    def step(lab):
        climber.step(lab)
        if lab.step == 2:
            lab.stop()

    bench.searching(agent=InProcessAgent(step), model=model)
    assert [candidate.parent for candidate in bench.run().candidates] == [None, 0, 1, 1]
    assert "=> Accepted" in model.prompts[2].user and "=> Dropped" in model.prompts[2].user


def test_retention_is_the_share_of_the_best_gain_that_the_last_agent_has():
    grades = [
        {"a": 0.5, "b": 0.5, "c": 0.5},
        {"a": 0.75, "b": 0.625, "c": 0.5},
        {"a": 0.625, "b": 0.75, "c": 0.25},
    ]
    assert retention(grades) == {"a": 0.5, "b": 1, "c": None}
    assert retention([grades[0], {}]) == {}


def test_an_inner_runs_clock_stands_still_while_its_provider_is_waited_for(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    plain, own = (Budget(Limits(time=10), Budget(Limits(), clock=c)) for c in (None, OwnTime()))
    for budget in (plain, own):
        with LedgerMeter(Bench.of(None).state, budget).call("m", "prompt", 0.0):
            now[0] += 2
    assert (plain.seconds_left, own.seconds_left) == (6, 8)


def test_a_warm_agent_knows_nothing_of_the_run_before(tmp_path):
    keeper = """
import os, subprocess, sys
def step(lab):
    home = os.listdir(os.environ["HOME"])
    lab.note("knew", [hasattr(sys, "seen"), home, len(open(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read().split())])
    sys.seen = open(os.environ["HOME"] + "/seen", "w")
    subprocess.run("setsid sleep 603 &", shell=True)
    lab.note("parent", os.getppid())
    lab.stop()
"""
    hosts, notes = AgentHostFactory([], tmp_path, runner_factory(True)), []
    with closing(WarmAgents(hosts, tmp_path / "none", 2)) as agents:
        for _ in range(2):
            with agents.lend({"agent.py": keeper}, 60) as agent:
                (bench := Bench.of(None)).searching(agent=agent)
                bench.run()
                notes.append(dict(bench.state.history.notes))
    assert notes[0] == notes[1] and notes[1]["knew"] == [False, [], 1]
