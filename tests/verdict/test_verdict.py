"""Each rule of the verdict."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support.memory import Bench, MemoryMeasure, judged, noisy, proposing, task
from support.private.kernel import Objective, Outcome, SealedUses
from support.private.verdict import Pair, PairedJudge, PairedStats, Rules, looks

from jumar import JumarError

SEALED = {"sealed": Objective("score", "max")}
CRASH = Outcome(status="crashed", reason="the label of row 7 is 3")


def with_items(values, groups=None):
    items = {str(at): float(value) for at, value in enumerate(values)}
    groups = groups and {str(at): str(group) for at, group in enumerate(groups)}
    return Outcome(score=float(np.mean(values)), items=items, groups=groups)


def pairs_of(original, submission):
    def outcome(score):
        return score if isinstance(score, Outcome) else Outcome(score=score)

    return [Pair.of(outcome(a), outcome(b)) for a, b in zip(original, submission, strict=True)]


@pytest.mark.parametrize("pairs", [3, 20, 80, 120, 240, 320, 1000])
def test_the_looks_spend_exactly_the_level(pairs):
    assert sum(look.level for look in looks(pairs)) == pytest.approx(0.025)
    assert looks(pairs)[-1].pairs == pairs


def test_the_interval_of_an_average_is_the_paired_t_interval_unless_it_is_skewed():
    half = np.random.default_rng(0).normal(size=50)
    even = np.concatenate([half, -half]) + 1
    expected = stats.ttest_1samp(even, 0).confidence_interval(0.97)
    assert PairedStats(pairs_of([0] * 100, even), task()).average(0.015, None) == pytest.approx(
        expected
    )

    tailed = -np.exp(even)
    low, high = PairedStats(pairs_of([0] * 100, tailed), task()).average(0.015, None)
    plain = stats.ttest_1samp(tailed, 0).confidence_interval(0.97)
    assert low < plain.low and high == pytest.approx(plain.high)


def test_the_interval_of_a_typical_gain_is_the_medians():
    gains = np.random.default_rng(0).normal(size=20)
    interval = PairedStats(pairs_of([0] * 20, gains), task()).typical(0.025, None)
    assert interval == pytest.approx(np.sort(gains)[[5, 14]])  # 15 wins of 20 pass a sign test


def test_the_interval_over_items_is_the_paired_t_interval():
    half = np.random.default_rng(0).normal(size=8)
    gains = np.concatenate([half, -half]) + 1
    found = PairedStats(pairs_of([with_items([0] * 16)] * 3, [with_items(gains)] * 3), task())
    expected = stats.ttest_1samp(gains, 0).confidence_interval(0.95)
    assert found.average(0.025, found.data) == pytest.approx(expected)


def test_few_pairs_claim_a_typical_gain_and_stop_once_it_is_certain():
    result = judged(10, noisy())
    assert (result.verdict, result.claim, result.holds_for) == ("improved", "typical", "this_data")
    assert (result.pairs, result.stopped_early, result.confidence) == (15, True, 0.95)
    assert result.message.startswith("score is higher on a typical seed, on this data only")


def test_a_gain_in_time_is_told_in_seconds_and_as_a_factor():
    rules = Rules(task(public=Objective("trial.seconds", "min")), 20)
    jitter = np.tile([-0.01, 0.01], 10)
    faster = rules.decide(pairs_of(3 + jitter, 1.2 - jitter), "typical", 0.025)
    same = rules.decide(pairs_of(3 + jitter, 3 - jitter), "typical", 0.025)
    assert "from 3 s to 1.2 s" in faster.details
    assert ("2.5 times as fast" in faster.details, "as fast" in same.details) == (True, False)


def test_cheap_trials_get_hundreds_of_pairs_and_claim_an_average():
    result = judged(0.6, noisy(), pairs=None)
    assert (result.verdict, result.claim) == ("improved", "average") and result.pairs >= 80
    assert result.interval[0] < 0.6 < result.interval[1]
    assert any("cannot exclude a disaster" in caveat for caveat in result.caveats)


def test_a_change_that_diverges_now_and_then_is_no_gain_on_average():
    def diverging(x, order):
        return noisy(0.1)(x, order) - 25 * (x and random.Random(order.seed).random() < 0.05)

    assert {judged(1, diverging, pairs=320, seed=seed).verdict for seed in range(3)} == {
        "not_shown"
    }


def test_most_pairs_winning_is_not_enough_if_the_mean_loses():
    found = Rules(task(), 20).decide(
        pairs_of([0] * 20, [-99, *range(1, 8), *[1] * 12]), "typical", 0.025
    )
    assert found.verdict == "not_shown" and "their mean gain is" in found.details


@pytest.mark.parametrize("pairs", [3, 4, 5])
def test_a_handful_of_pairs_must_separate_completely(pairs):
    def shared(x, order):
        return x + random.Random(order.seed).gauss(0, 1)

    assert judged(50, noisy(), pairs=pairs).verdict == "improved"
    assert judged(0.001, shared, pairs=pairs).verdict == "not_shown"
    assert judged(0.001, shared, pairs=6).verdict == "improved"


def test_a_hopeless_verdict_stops_early_and_says_what_it_could_have_detected():
    results = [judged("0 harmless", noisy(), pairs=320, seed=seed) for seed in range(6)]
    assert {result.verdict for result in results} == {"not_shown"}
    result = min(results, key=lambda result: result.pairs)
    assert result.stopped_early and result.pairs <= 80
    assert "A true gain of about 0." in result.message


def test_a_change_that_alters_no_score_has_no_effect():
    result = judged("0 unused", lambda x, order: random.Random(order.seed).random(), pairs=320)
    assert (result.verdict, result.pairs) == ("not_shown", 10)
    assert result.message.startswith("This change has no effect")


def test_a_clear_loss_is_worse():
    result = judged(-10, noisy())
    assert result.verdict == "worse"
    assert result.interval[1] < 0


def test_a_gain_must_clear_min_gain():
    assert judged(3, noisy(0.1), min_gain=5).verdict == "not_shown"
    assert judged(6, noisy(0.1), min_gain=5).verdict == "improved"


def test_pairs_are_interleaved_and_take_turns_to_go_first():
    order = []
    judged(10, lambda x, trial: order.append(x) or noisy()(x, trial))
    assert order[-10:] == [0, 10, 10, 0, 0, 10, 10, 0, 0, 10]


@pytest.mark.parametrize(
    ("x", "verdict"), [(1e-7, "improved"), ("0 same", "not_shown"), (-1, "worse")]
)
def test_an_exact_task_is_judged_by_its_number(x, verdict):
    assert judged(x, lambda x, _: 2 + x, exact=True).verdict == verdict


def test_a_task_that_claims_to_be_exact_but_varies_is_judged_as_noisy():
    results = [judged("0 same", noisy(), exact=True, seed=seed) for seed in range(40)]
    assert sum(result.verdict == "improved" for result in results) <= 3
    assert any("its score varies" in caveat for caveat in results[0].caveats)


@pytest.mark.parametrize(("x", "verdict"), [(1, "better_here"), (-1, "worse")])
def test_a_score_that_repeats_exactly_has_no_interval(x, verdict):
    result = judged(x, lambda x, _: x)
    assert (result.verdict, result.gain, result.interval) == (verdict, x, None)
    assert "exact = true" in result.message


def spread(x, order):
    """Items with a true gain of x, and much luck that is fixed for each candidate."""
    rng = random.Random(order.files["x"] + order.split)
    return with_items([x + rng.gauss(0, 1) for _ in range(200)])


def test_only_sealed_items_support_improved():
    sealed = judged(1, spread, **SEALED)
    assert (sealed.verdict, sealed.holds_for) == ("improved", "new_data")
    assert judged(9, noisy(), **SEALED).holds_for == "this_data"
    seen = judged(1, spread)
    assert (seen.verdict, seen.interval) == ("better_here", None)
    assert "[sealed]" in seen.message


def test_public_and_sealed_items_with_the_same_ids_are_kept_apart():
    def only_in_public(x, order):
        return spread(x * (order.split == "public"), order)

    result = judged(9, only_in_public, **SEALED)
    assert result.verdict == "not_shown" and abs(result.gain) < 0.5


def test_luck_on_seen_items_is_not_confirmed_by_seeds():
    def jittery(x, order):
        luck = np.array(list(spread(0, order).items.values()))
        return with_items(luck + noisy(0.001)(x, order))

    assert "improved" not in {judged(f"0 {n}", jittery).verdict for n in range(12)}
    assert judged(1, jittery).verdict == "improved"


def test_item_and_seed_variances_add():
    def both(x, order):
        return with_items(np.array(list(spread(x, order).items.values())) + noisy(5)(0, order))

    assert judged(0.5, spread, **SEALED).verdict == "improved"
    assert (
        sum(judged(0.5, both, **SEALED, seed=seed).verdict == "improved" for seed in range(20)) <= 4
    )


def test_groups_are_resampled_whole():
    def clustered(groups):
        def score(x, order):
            return with_items([x * gain for gain in (3, -1, 2, -1) * 50], groups)

        return judged(1, score, **SEALED)

    assert clustered(None).verdict == "improved"
    assert clustered([at % 4 for at in range(200)]).verdict == "not_shown"


def test_items_are_paired_by_id_whatever_their_order():
    def score(x, order):
        items = {f"{order.split}{n}": 100.0 * n + x * (1 + n % 2) for n in range(30)}
        return Outcome(
            score=sum(items.values()) / 30, items=dict(sorted(items.items(), reverse=x > 0))
        )

    assert judged(1, score, **SEALED).verdict == "improved"


def test_items_that_do_not_match_are_an_error():
    with pytest.raises(JumarError, match=r"original has 30 and the submission 29"):
        judged(1, lambda x, _: with_items([x] * (30 - int(x))), **SEALED)


def test_items_that_do_not_give_the_metric_are_no_evidence():
    def auc(x, order):
        return Outcome(score=0.7 + x / 10, items=spread(x, order).items)

    result = judged(1, auc, **SEALED)
    assert result.verdict == "better_here"
    assert any("not used as evidence" in caveat for caveat in result.caveats)


def test_root_mean_gives_the_interval_on_the_metrics_own_scale():
    def rmse(x, order):
        errors = (
            np.random.default_rng([int(x), order.split == "sealed"]).normal(0, 10 - x, 2000) ** 2
        )
        return Outcome(score=math.sqrt(errors.mean()), items=with_items(errors).items)

    lower = Objective("score", "min")
    result = judged(2, rmse, public=lower, sealed=lower, aggregate="root_mean")
    assert result.verdict == "improved"
    assert 1.2 < result.interval[0] < 2 < result.interval[1] < 2.8


@pytest.mark.parametrize(
    ("size", "verdict"), [(3, "better_here"), (5, "better_here"), (6, "improved")]
)
def test_equal_differences_get_an_exact_sign_test(size, verdict):
    assert judged(1, lambda x, _: with_items([x] * size), **SEALED).verdict == verdict


def test_a_few_wins_among_ties_prove_nothing():
    def score(x, order):
        return with_items([x] * 5 + [1] * (3 if order.split == "sealed" else 2))

    assert judged(1, score, **SEALED).verdict == "not_shown"


def test_a_lone_failure_loses_by_the_largest_difference():
    evidence = PairedStats(pairs_of([0, 0, 0, CRASH, CRASH], [1, 3, CRASH, 1, CRASH]), task())
    assert list(evidence.differences) == [1, 3, -3, 3, 0]


def test_a_submission_that_often_fails_is_worse_however_well_it_scores():
    def fragile(x, order):
        return CRASH if x and order.split == "sealed" and order.seed % 4 else noisy()(x, order)

    result = judged(50, fragile, **SEALED)
    assert result.verdict == "worse"
    assert "fails more often" in result.message
    assert "row 7" not in str(result)


def test_a_submission_that_always_fails_has_no_result():
    result = judged(5, lambda x, order: CRASH if x and order.split == "sealed" else x, **SEALED)
    assert (result.verdict, result.original, result.result, result.gain) == ("worse", 0, None, None)


def test_the_sealed_split_may_have_its_own_direction():
    def score(x, order):
        return noisy()(-x if order.split == "sealed" else x, order)

    assert judged(9, score, sealed=Objective("error", "min")).verdict == "improved"


def test_a_rounded_metric_does_not_make_a_gain_of_luck():
    def rounded(x, order):
        items = with_items(0.005 + 1e-4 * np.array(list(spread(0, order).items.values())) + 5e-5)
        return Outcome(score=round(items.score, 4), items=items.items)

    assert sum(judged(f"0 {n}", rounded, **SEALED).verdict == "improved" for n in range(60)) <= 5


def test_a_sealed_split_that_scores_the_public_items_is_not_held_out():
    result = judged(1, lambda x, order: spread(x, replace(order, split="public")), **SEALED)
    assert result.verdict == "better_here"
    assert any("not held out" in caveat for caveat in result.caveats)


def test_items_that_are_only_feedback_need_not_match():
    def curve(x, order):
        return Outcome(score=noisy()(x, order), items={str(n): 99.0 for n in range(int(x) + 1)})

    assert judged(9, curve, **SEALED).verdict == "improved"


def test_a_rare_failure_of_the_submission_alone_withholds_the_verdict():
    def flaky(rate_of_original):
        def score(x, order):
            luck = random.Random(f"{x} {order.seed}").random()
            fails = order.split == "sealed" and luck < (0.02 if x else rate_of_original)
            return CRASH if fails else noisy()(x, order)

        return judged(5, score, pairs=160, **SEALED)

    assert flaky(0).verdict == "not_shown" and "sometimes fails" in flaky(0).message
    assert flaky(0.04).verdict == "improved"


def test_items_in_time_order_count_as_fewer():
    wave = 0.3 + np.sin(np.arange(200) / 200 * 6 * np.pi)

    def on(gains):
        def score(x, order):
            return with_items(x * gains + (order.split == "sealed"))

        return judged(1, score, **SEALED).verdict

    assert on(wave) == "not_shown"
    assert on(np.random.default_rng(0).permutation(wave)) == "improved"


def test_one_large_group_leaves_few_degrees_of_freedom():
    def freedom(sizes):
        groups = np.repeat(np.arange(10), sizes)
        gains = np.random.default_rng(0).normal(size=10)[groups]
        sides = ([with_items(values, list(groups))] * 3 for values in (0 * gains, gains))
        return PairedStats(pairs_of(*sides), task()).data.freedom

    assert freedom([10] * 10) == pytest.approx(9)
    assert freedom([90] + [10] * 9) == pytest.approx(2.6)


def test_earlier_verdicts_on_a_split_make_a_gain_harder_to_show_but_never_a_loss():
    class Used(SealedUses):
        def count(self, change):
            return 9

    def after(uses, x):
        def score(x, order):
            return with_items(np.tile([-1, 1, -2, 2], 25) * x + 0.4 * x + (order.split == "sealed"))

        bench = Bench.of(
            proposing(x),
            measure=MemoryMeasure(score),
            on=task(**SEALED),
            choose=lambda lab: lab.candidate(1),
        )
        bench.parts = replace(bench.parts, judge=PairedJudge(uses), sealed_uses=uses)
        return bench.run()

    assert after(SealedUses(), 1).verdict == "improved"
    worn = after(Used(), 1)
    assert worn.verdict == "not_shown" and "fresh sealed data" in " ".join(worn.caveats)
    assert after(Used(), -1).verdict == "worse"
