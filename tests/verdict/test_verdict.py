"""Each rule of the verdict."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support.memory import judged, noisy, task

from jumar import JumarError
from jumar._kernel.protocols import Outcome
from jumar._kernel.task import Objective
from jumar._verdict.paired import PairedStats
from jumar._verdict.pairs import Pair
from jumar._verdict.pinned_seeds import find_pin
from jumar._verdict.plan import looks

SEALED = {"sealed": Objective("score", "max")}
CRASH = Outcome(status="crashed", reason="the label of row 7 is 3")


def with_items(values, groups=None):
    items = {str(at): float(value) for at, value in enumerate(values)}
    groups = groups and {str(at): str(group) for at, group in enumerate(groups)}
    return Outcome(score=float(np.mean(values)), items=items, groups=groups)


def pairs_of(original, submission):
    def outcome(score):
        return score if isinstance(score, Outcome) else Outcome(score=score)

    return [Pair(outcome(a), outcome(b)) for a, b in zip(original, submission, strict=True)]


@pytest.mark.parametrize("pairs", [3, 5, 9, 10, 19, 20, 50, 1000])
def test_the_looks_spend_exactly_the_level(pairs):
    assert sum(look.level for look in looks(pairs)) == pytest.approx(0.025)
    assert looks(pairs)[-1].pairs == pairs


def test_the_interval_over_seeds_is_the_paired_t_interval():
    a, b = np.random.default_rng(0).normal(size=(2, 12))
    evidence = PairedStats(pairs_of(a, b), task())
    expected = stats.ttest_rel(b, a).confidence_interval(0.97)
    assert evidence.interval([evidence.seeds], 0.015) == pytest.approx(tuple(expected))


def test_the_interval_over_items_is_the_paired_t_interval():
    a, b = np.random.default_rng(0).normal(size=(2, 40))
    evidence = PairedStats(pairs_of([with_items(a)] * 3, [with_items(b)] * 3), task())
    expected = stats.ttest_rel(b, a).confidence_interval(0.95)
    assert evidence.interval([evidence.items], 0.025) == pytest.approx(tuple(expected))


def test_a_clear_gain_stops_early_and_says_so():
    result = judged(10, noisy())
    assert (result.verdict, result.pairs, result.stopped_early) == ("improved", 5, True)
    assert result.confidence == 0.99
    assert any("stopped early" in caveat for caveat in result.caveats)
    assert any("up to 45%" in caveat for caveat in result.caveats)


def test_no_gain_says_what_could_have_been_detected():
    results = [judged("0 harmless", noisy(), seed=seed) for seed in range(40)]
    unshown = [result for result in results if result.verdict == "not_shown"]
    assert len(unshown) >= 35  # 38 are expected
    result = unshown[0]
    assert (result.pairs, result.confidence) == (20, 0.97)
    assert result.interval[0] < 0 < result.interval[1]
    assert "would be detected" in result.message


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
    assert (result.verdict, result.gain, result.interval, result.pairs) == (verdict, x, None, 3)
    assert "exact = true" in result.message


def test_a_pinned_seed_caps_the_verdict_and_names_its_line():
    jitter = {"score": noisy(0.001), "program": {"train.py": "import torch\ntorch.manual_seed(42)"}}
    result = judged(1, **jitter)
    assert (result.verdict, result.interval) == ("better_here", None)
    assert "train.py, line 2: `torch.manual_seed(42)`" in result.message
    assert judged(1, **jitter, noise="reruns").verdict == "improved"


def test_a_pin_that_the_search_added_caps_the_verdict():
    harness = {"run.py": "seed(int(environ['JUMAR_SEED']))"}
    assert judged("9\nseed(7)", noisy(), program=harness).verdict == "better_here"
    assert judged("9\nlearn(7)", noisy(), program=harness).verdict == "improved"


def test_a_submission_that_stops_varying_is_taken_for_pinned():
    assert judged(5, lambda x, order: x or noisy()(x, order)).verdict == "better_here"


@pytest.mark.parametrize(
    "line",
    [
        *("SEED = 1337", "np.random.seed(0)", "rng = np.random.default_rng(1)", "seed: int = 3"),
        *("clf = SVC(random_state=0)", "key = jax.random.key(0)", "srand(42u);", "  seed: 7"),
        *('{"seed": 7}', "std::mt19937 gen(42);", "StdRng::seed_from_u64(42)", "#define SEED 1"),
        *("python train.py --seed 3", 'parser.add_argument("--seed", type=int, default=1)'),
        *(
            "L.seed_everything(42)",
            "r = random.Random(5)",
            "set.seed(1)",
            "torch.manual_seed(SEED_TRAIN)",
            "default_rng([1, 2])",
            "const u64 SEED = 0xbeef;",
        ),
    ],
)
def test_lines_that_pin_a_seed(line):
    assert find_pin(task(), {"x": line}, repeats=False).text == line.strip()


@pytest.mark.parametrize(
    "line",
    [
        *("seed = int(os.environ.get('JUMAR_SEED', 0))", "# seed = 3", "n_seeds = 5", "seed(None)"),
        *("rng = default_rng()", "if seed == 3:", "x = np.random.random(5)", "srand(time(0));"),
    ],
)
def test_lines_that_pin_no_seed(line):
    assert find_pin(task(), {"x": line}, repeats=False) is None


def test_an_old_pin_beside_a_followed_seed_is_no_cap():
    code = "split(random_state=0)\nseed(environ['JUMAR_SEED'])\n"
    edited = code.replace("split(", "split(test_size=0.2, ")
    assert find_pin(task(original={"x": code}), {"x": edited}, repeats=False) is None


def spread(x, order):
    """Items with a true gain of x, and much luck that is fixed for each candidate."""
    rng = random.Random(order.files["x"] + order.split)
    return with_items([x + rng.gauss(0, 1) for _ in range(200)])


def test_only_sealed_items_support_improved():
    assert judged(1, spread, **SEALED).verdict == "improved"
    seen = judged(1, spread)
    assert (seen.verdict, seen.interval) == ("better_here", None)
    assert "[sealed]" in seen.message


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
            return with_items([x * gain for gain in (3, -1, 2, -1) for _ in range(50)], groups)

        return judged(1, score, **SEALED)

    assert clustered(None).verdict == "improved"
    assert clustered([at // 50 for at in range(200)]).verdict == "not_shown"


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


def test_noise_that_both_sides_share_gets_a_sign_test_over_pairs():
    def shared(x, order):
        return x + random.Random(order.seed).gauss(0, 1)

    assert (judged(1, shared).verdict, judged(1, shared).pairs) == ("improved", 10)
    assert judged(1, shared, pairs=3).verdict == "better_here"


def test_a_lone_failure_loses_by_the_largest_difference():
    evidence = PairedStats(pairs_of([0, 0, 0, CRASH, CRASH], [1, 3, CRASH, 1, CRASH]), task())
    assert list(evidence.differences) == [1, 3, -3, 3, 0]


def test_a_submission_that_often_fails_is_worse_however_well_it_scores():
    def fragile(x, order):
        return CRASH if x and order.split == "sealed" and order.seed % 4 else noisy()(x, order)

    result = judged(50, fragile, **SEALED)
    assert result.verdict == "worse"
    assert "fails significantly more often" in result.message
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


def test_mentioning_the_variable_does_not_free_a_pinned_seed():
    for text in ('"""TODO use JUMAR_SEED"""\nseed(42)', "JUMAR_SEED=3 python train.py"):
        assert find_pin(task(original={"x": text}), {"x": text}, repeats=False)
    assert find_pin(task(), {"x": "seed(12 or environ['JUMAR_SEED'])"}, repeats=False)
