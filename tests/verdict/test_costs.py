"""What a gain cost, and bounds that are judged with their noise."""

import random
from dataclasses import replace

import pytest
from support.memory import Bench, MemoryMeasure, MemoryModel, bundled, judged, proposing, task
from support.private.kernel import Judged, Measured, Outcome, Requirement
from support.private.report import exports
from support.private.verdict import headline


def bounds(*texts):
    return tuple(map(Requirement.parse, texts))


def using(name, amount):
    """Scores a candidate as its number, beside `amount(x, dice, order)` of something else."""

    def score(x, order):
        dice = random.Random(f"{x} {order.seed}")
        return Outcome(score=x + dice.gauss(0, 0.1), metrics={name: amount(x, dice, order)})

    return score


def jittering(seconds, spread=0.15):
    return using("trial.seconds", lambda x, dice, _: seconds(x) * dice.lognormvariate(0, spread))


@pytest.mark.parametrize(
    ("text", "value", "original", "holds"),
    [
        ("n <= 1.2x", 120, 100, True),
        ("n <= 1.2x", 120.001, 100, False),
        ("n <= 1.1x", -9.5, -10, True),
        ("n <= 1.1x", -8.5, -10, False),
        ("n >= 0.9x", -10.5, -10, True),
        ("n <= 1.1x", 0, 0, True),
        ("n <= 1.1x", 1e-9, 0, False),
        ("n == 1x", 0.3, 0.3, True),
    ],
)
def test_a_multiple_is_of_the_originals_size(text, value, original, holds):
    assert Requirement.parse(text).holds(value, original) == holds
    assert str(Requirement.parse(text)) == text


@pytest.mark.parametrize("text", ["n < -1x", "n < 0x", "n < 1e999", "trial.second < 1", "n < x"])
def test_a_bound_that_means_nothing_is_refused(text):
    with pytest.raises(ValueError, match=r"multiple|Jumar measures"):
        Requirement.parse(text)


def test_the_first_sentence_says_that_it_takes_longer():
    result = judged(1, jittering(lambda x: 2 + 19 * x, spread=0.02))
    first = result.message.partition(". ")[0]
    assert first.endswith(("; but it takes 10 times as long", "; but it takes 11 times as long"))
    low, high = result.metrics["trial.seconds"].interval
    assert 18 < low < high < 20
    assert headline(result) == "Better on a typical seed, on this data only."
    assert headline(replace(result, claim=None, holds_for=None)) == "The gain is real."
    assert "| trial.seconds | " in exports.markdown(result, "")
    verdict = Judged(number=1, candidate=1, ruling="improved", message="", metrics=result.metrics)
    assert "\ntrial.seconds: " in exports.commit_message(result, "submission", verdict)


def test_a_tracked_number_that_rose_is_named_and_one_that_fell_is_not():
    rose = judged(1, using("size", lambda x, *_: 5 + x), track=("size",))
    assert "; size rose from 5 to 6. " in rose.message
    assert rose.to_dict()["metrics"] == {"size": {"original": 5, "result": 6, "interval": [1, 1]}}
    assert "size" not in judged(1, using("size", lambda x, *_: 5 - x), track=("size",)).message


@pytest.mark.parametrize("seed", range(8))
def test_jitter_neither_fails_equal_compute_nor_raises_an_alarm(seed):
    equal = bounds("trial.seconds <= 1.1x")
    result = judged(1, jittering(lambda x: 0.02, 0.25), seed=seed, require=equal, pairs=80)
    assert (result.verdict, result.submitted) == ("improved", 1)
    assert "; but" not in result.message


@pytest.mark.parametrize("factor", [1.5, 10])
def test_a_slower_candidate_fails_in_the_search_and_its_agent_hears_at_once(factor):
    heard = []

    def step(lab):
        heard.append(lab.propose(lab.candidate(0), {"x": str(2 - lab.step)}).reason)

    measure = MemoryMeasure(jittering(lambda x: 5 * (factor if x == 2 else 1), spread=0.02))
    equal = task(require=bounds("trial.seconds <= 1.1x"))
    result = Bench.of(step, measure=measure, on=equal, trials=2).run()
    assert (result.submitted, result.verdict) == (2, "improved")
    assert heard[0].startswith("`trial.seconds <= 1.1x` is required, and it was ")


def only_in_the_verdict(amount):
    def score(x, order):
        dice = random.Random(f"{x} {order.seed}")
        used = amount(dice) if x and order.split == "sealed" else 20
        return Outcome(score=x + dice.gauss(0, 0.1), metrics={"memory_gb": used})

    return score


@pytest.mark.parametrize("bound", ["memory_gb < 40", "memory_gb <= 2x"])
@pytest.mark.parametrize("seed", range(4))
def test_a_bound_that_is_broken_in_a_fifth_of_the_runs_is_never_kept(bound, seed):
    score = only_in_the_verdict(lambda dice: 80 if dice.random() < 0.2 else 20)
    result = judged(1, score, seed=seed, require=bounds(bound), sealed=task().public, pairs=40)
    assert result.verdict in ("not_shown", "worse")
    assert f"`{bound}` is required" in result.message
    assert "it was 80" in result.message


def test_a_mean_that_is_too_near_its_bound_is_not_shown_to_keep_it():
    values = iter([21.5, 20.3] * 3)
    score = only_in_the_verdict(lambda _: next(values))

    def noisy_original(x, order):
        found = score(x, order)
        return replace(found, metrics={"memory_gb": found.metrics["memory_gb"] + order.seed % 2})

    near = {"require": bounds("memory_gb <= 1.05x"), "sealed": task().public, "pairs": 6}
    result = judged(1, noisy_original, **near)
    assert (result.verdict, result.claim) == ("not_shown", None)
    assert "too near the bound" in result.message


def test_the_original_need_not_keep_a_multiple_of_itself():
    half = task(require=bounds("size <= 0.5x"))
    measure = MemoryMeasure(using("size", lambda x, *_: 4 if x == 1 else 10))
    result = Bench.of(proposing(2, 1), measure=measure, on=half).run()
    assert [c.status for c in result.candidates] == ["ok", "unmet", "ok"]
    assert (result.verdict, result.submitted) == ("improved", 2)


@pytest.mark.parametrize("bound", ["memory_gb < 40", "memory_gb <= 2x"])
@pytest.mark.parametrize("seed", range(3))
def test_the_safe_runner_up_is_submitted_and_not_the_best_at_the_edge(bound, seed):
    edge = 39.2 if bound.endswith("40") else 40
    used = using("memory_gb", lambda x, dice, _: (edge if x == 10 else 20) + dice.gauss(0, 0.5))
    on = task(require=bounds(bound), pairs=80)
    result = Bench.of(proposing(10, 9), measure=MemoryMeasure(used), on=on, seed=seed).run()
    assert (result.verdict, result.submitted) == ("improved", 2)


def test_a_run_that_is_killed_while_confirming_repeats_no_trial():
    def bench():
        measure = MemoryMeasure(jittering(lambda x: 5 * (1.5 if x == 2 else 1), spread=0.02))
        on = task(require=bounds("trial.seconds <= 1.1x"))
        return Bench.of(proposing(2, 1), measure=measure, on=on)

    def kill(state, record):
        if isinstance(record, Measured) and record.phase == "probe" and record.candidate == 1:
            raise KeyboardInterrupt

    whole, killed = bench(), bench()
    with pytest.raises(KeyboardInterrupt):
        killed.run(kill)
    assert replace(killed.run(), seconds=0) == replace(whole.run(), seconds=0)
    assert len(killed.parts.measure.orders) == len(whole.parts.measure.orders)


def test_a_warm_trial_is_charged_for_the_start_up_that_it_was_spared():
    def score(x, order):
        seconds = 1 + x + 2 * order.for_verdict
        return Outcome(score=x, metrics={"trial.seconds": seconds}, warm=not order.for_verdict)

    bench = Bench.of(proposing(0.25), measure=MemoryMeasure(score))
    bench.run()
    assert [c.metrics["trial.seconds"] for c in bench.state.history.in_order] == [3, 3.25]


@pytest.mark.parametrize("name", ["climber", "aide", "best-of-n"])
def test_the_bundled_agents_tell_their_model(name):
    model = MemoryModel(lambda _: f"More.\n\nx\n```\n{len(model.prompts)}\n```")
    measure = MemoryMeasure(using("size", lambda x, *_: 100 + 5 * x))
    on = task(require=bounds("size <= 1.5x"))
    Bench.of(bundled(name).step, measure=measure, model=model, on=on, trials=3).run()
    last = model.prompts[-1].text
    assert "size <= 1.5x the original's" in last
    assert "size 100" in last
    assert ("size 105 (1.05x the original's)" in last) == (name != "best-of-n")
