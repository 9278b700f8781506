"""The luck of the data behind a metric that is no mean, and behind very many items."""

import json
import tracemalloc
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from support.memory import judged
from support.private.kernel import Objective, Outcome
from support.private.trials import read_outcome

SEALED = {"sealed": Objective("score", "max")}
RANDOM = np.random.default_rng(0)
BINARY, CLASSES = RANDOM.integers(2, size=200), RANDOM.integers(3, size=200)
CHANCES = np.round(0.3 * BINARY + 0.7 * RANDOM.random(200), 2).clip(0.01, 0.99)
TABLE = stats.dirichlet([1] * 3).rvs(200, RANDOM) * 0.8 + 0.2 * np.eye(3)[CLASSES]
WORDS, AMOUNTS = np.array(["cat", "dog", "eel"]), RANDOM.normal(size=200)
GUESSED = AMOUNTS + RANDOM.normal(size=200)


def read(name, score, **lists):
    report = {name: score, **{key: np.asarray(value).tolist() for key, value in lists.items()}}
    return read_outcome([json.dumps(report)], name)


@pytest.mark.parametrize(
    ("name", "metric", "truth", "predictions"),
    [
        ("auc", metrics.roc_auc_score, BINARY, CHANCES),
        ("score", metrics.roc_auc_score, BINARY, CHANCES),
        ("auc", partial(metrics.roc_auc_score, multi_class="ovr"), CLASSES, TABLE),
        ("ap", metrics.average_precision_score, BINARY, CHANCES),
        ("log_loss", metrics.log_loss, CLASSES, TABLE),
        ("f1", metrics.f1_score, BINARY, (CHANCES > 0.5) * 1),
        ("f1", partial(metrics.f1_score, average="macro"), WORDS[CLASSES], WORDS[TABLE.argmax(1)]),
        ("f1", partial(metrics.f1_score, average="weighted"), CLASSES, TABLE.argmax(1)),
        ("balanced_accuracy", metrics.balanced_accuracy_score, CLASSES, TABLE.argmax(1)),
        ("accuracy", lambda *rows: 100 * metrics.accuracy_score(*rows), CLASSES, TABLE.argmax(1)),
        ("mcc", metrics.matthews_corrcoef, CLASSES, TABLE.argmax(1)),
        ("kappa", metrics.cohen_kappa_score, CLASSES, TABLE.argmax(1)),
        ("r2", metrics.r2_score, AMOUNTS, GUESSED),
        ("spearman", lambda *rows: stats.spearmanr(*rows).statistic, AMOUNTS, GUESSED),
    ],
)
def test_each_metric_is_computed_again_as_its_library_does(name, metric, truth, predictions):
    whole = metric(truth, predictions)
    found = read(name, round(whole, 6), predictions=predictions, truth=truth)
    expected = [whole, metric(truth[10:], predictions[10:]), metric(truth[:-10], predictions[:-10])]
    assert len(found.rescored) == 21
    assert [*found.rescored[:2], found.rescored[-1]] == pytest.approx(expected)


def test_no_block_splits_a_group():
    groups, whole = np.arange(200) % 4, metrics.roc_auc_score(BINARY, CHANCES)
    found = read("auc", whole, predictions=CHANCES, truth=BINARY, groups=groups)
    without = [metrics.roc_auc_score(BINARY[groups != g], CHANCES[groups != g]) for g in range(4)]
    assert found.rescored[1:] == pytest.approx(without)


def test_rows_that_do_not_line_up_fail_the_trial():
    found = read("auc", 0.7, predictions=CHANCES[1:], truth=BINARY)
    assert found.score is None and "one entry for each row" in found.reason


def on_sealed(reports):
    return judged(1, lambda x, order: reports[int(x)] if order.split == "sealed" else x, **SEALED)


def auc(strength, seed):
    guesses = strength * BINARY + np.random.default_rng(seed).normal(size=200)
    return read("score", metrics.roc_auc_score(BINARY, guesses), predictions=guesses, truth=BINARY)


def test_a_gain_in_auc_must_exceed_the_luck_of_the_rows():
    lucky = on_sealed(sorted([auc(1, 1), auc(1, 2)], key=lambda outcome: outcome.score))
    assert lucky.gain > 0 and lucky.verdict == "not_shown"
    real = on_sealed([auc(1, 1), auc(1.3, 1)])
    assert (real.verdict, real.holds_for) == ("improved", "new_data")


def test_predictions_that_do_not_give_the_score_are_no_evidence():
    result = on_sealed([read("score", x, predictions=CHANCES, truth=BINARY) for x in (7.1, 7.9)])
    assert (result.verdict, result.holds_for) == ("better_here", "this_data")
    assert any("not used as evidence" in caveat for caveat in result.caveats)


def test_very_many_items_give_the_interval_that_they_would_one_by_one():
    gains = RANDOM.normal(0.05, 1, 30_001)
    result = on_sealed([read("score", one.mean(), items=one) for one in (0 * gains, gains)])
    assert result.verdict == "improved" and "30,001 items" in result.message
    assert result.interval == pytest.approx(
        stats.ttest_1samp(gains, 0).confidence_interval(), abs=2e-3
    )


def test_a_verdicts_memory_does_not_hold_each_pairs_items():
    many = Outcome(score=0.0, items={f"question {n}": 0.0 for n in range(5000)})

    def peak(pairs):
        def score(x, order):
            return replace(
                many, score=x, items=dict.fromkeys(many.items, x + order.seed % 9 * 1e-5)
            )

        tracemalloc.start()
        try:
            assert judged(1, score, pairs=pairs, **SEALED).pairs >= pairs * 3 // 4
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(17) < 2 * peak(3)
