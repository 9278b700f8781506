"""The statistics of `jumar proxy build` and `predict`, on simulated results."""

from dataclasses import replace

import numpy as np
import pytest
from support.matrices import KINDS, simulate
from support.private.proxy import Matrix, build, estimate, validation

from jumar import InputError


@pytest.fixture(autouse=True, scope="module")
def few_baselines():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(validation, "_RANDOM_DRAWS", 10)
        yield


def part(matrix, rows):
    return replace(matrix, models=tuple(matrix.models[r] for r in rows), scores=matrix.scores[rows])


def predicted(proxy, matrix):
    found = estimate(proxy, matrix).models.values()
    return np.array([one.score for one in found]), np.array([one.interval for one in found])


def on_chosen(proxy, rows):
    names = tuple(f"new{at}" for at in range(len(rows)))
    return Matrix(names, tuple(proxy.items), np.array(rows, float))


@pytest.fixture(scope="module")
def past():
    return simulate("topics", 24, 200)


@pytest.fixture(scope="module")
def proxy(past):
    return build(past, 30)


@pytest.mark.parametrize("stronger", [False, True])
def test_it_beats_random_items_on_unseen_models_and_its_intervals_cover(stronger):
    ratios, covered, rng = [], [], np.random.default_rng(0)
    for kind in KINDS:
        matrix = simulate(kind, 60, 300)
        rows = np.argsort(matrix.scores.mean(axis=1)) if stronger else np.arange(60)
        new = part(matrix, rows[42:])
        true = new.scores.mean(axis=1)
        scores, intervals = predicted(build(part(matrix, rows[:42]), 40, other_sizes=()), new)
        draws = [new.scores[:, rng.permutation(300)[:40]].mean(axis=1) for _ in range(50)]
        ratios.append(np.abs(scores - true).mean() / np.abs(draws - true).mean())
        covered += list((intervals[:, 0] <= true) & (true <= intervals[:, 1]))
        assert np.ptp(intervals, axis=1).mean() < 0.35
    assert np.mean(ratios) < 0.9
    assert np.mean(covered) >= 0.9


def test_cross_validation_finds_no_skill_in_noise():
    """Items chosen with the held-out models in view would seem to predict them."""
    noise = np.random.default_rng(0).integers(2, size=(30, 300)).astype(float)
    proxy = build(replace(simulate("plain", 30, 300), scores=noise), 20)
    spread = np.abs(noise.mean(axis=1) - noise.mean()).mean()
    assert proxy.validation.random_split.error > 0.9 * spread


def test_the_stored_figures_agree_with_each_other(past, proxy):
    assert len(proxy.items) == 30 and list(proxy.weights) == proxy.items
    assert sum(proxy.weights.values()) == pytest.approx(1) and min(proxy.weights.values()) > 0
    models = list(proxy.models.values())
    assert [m.score for m in models] == pytest.approx(past.scores.mean(axis=1))
    errors = [abs(m.predicted - m.score) for m in models]
    assert proxy.validation.random_split.error == pytest.approx(np.mean(errors))
    strongest = [m.score for m in models if m.predicted_from_weaker is not None]
    assert sorted(strongest) == sorted(m.score for m in models)[-7:]
    assert [size.items for size in proxy.sizes] == [4, 8, 15, 30, 60]
    assert proxy.sizes[3].stronger == proxy.validation.stronger
    assert proxy.sizes[0].random_split.error > 2 * proxy.sizes[-1].random_split.error


def test_the_seed_decides_the_items(past, proxy):
    assert build(past, 30) == proxy
    assert build(past, 30, seed=1).items != proxy.items


def test_with_every_item_the_prediction_is_the_mean():
    matrix = simulate("fractions", 8, 12)
    scores, intervals = predicted(build(matrix, 12), matrix)
    assert scores == pytest.approx(matrix.scores.mean(axis=1))
    assert np.ptp(intervals, axis=1).max() < 1e-12


def test_passing_an_item_never_lowers_the_score(proxy):
    order = np.random.default_rng(0).permutation(30)
    scores, intervals = predicted(proxy, on_chosen(proxy, [order < k for k in range(31)]))
    assert (np.diff(scores) > 0).all()
    assert (intervals[:, 0] <= scores).all() and (scores <= intervals[:, 1]).all()
    assert intervals.min() >= 0 and intervals.max() <= 1


def test_only_the_chosen_items_count_in_any_order(past, proxy):
    others = [item not in proxy.items for item in past.items]
    changed = np.where(others, 1 - past.scores, past.scores)
    reversed_ = Matrix(past.models, past.items[::-1], changed[:, ::-1])
    assert estimate(proxy, reversed_) == estimate(proxy, past)


def test_a_model_outside_the_fitted_range_is_named(proxy):
    found = estimate(proxy, on_chosen(proxy, [[1] * 30, [0, 1] * 15, [0] * 30]))
    assert [one.extrapolated for one in found.models.values()] == [True, False, True]
    assert "new0 is outside" in found.warnings[0] and "stronger" in found.warnings[0]
    assert "new2 is outside" in found.warnings[1] and "weaker" in found.warnings[1]


def test_missing_chosen_items_widen_the_interval_until_they_are_refused(proxy):
    rows = np.full((2, 30), 0.6)
    rows[1, ::3] = np.nan
    scores, intervals = predicted(proxy, on_chosen(proxy, rows))
    assert scores[1] == pytest.approx(scores[0], abs=0.06)
    assert np.ptp(intervals[1]) > 1.1 * np.ptp(intervals[0])
    assert estimate(proxy, on_chosen(proxy, rows)).models["new1"].missing == proxy.items[::3]
    rows[1, 1::3] = np.nan
    with pytest.raises(InputError, match="new1 has no score on 20 of the 30 chosen items"):
        estimate(proxy, on_chosen(proxy, rows))


def test_missing_cells_are_neither_zero_nor_like_the_rest_of_the_row(past):
    scores = past.scores.copy()
    scores[:8, np.argsort(scores.mean(axis=0))[-60:]] = np.nan  # the easiest items
    scores[9, 10:] = scores[:, 0] = np.nan
    proxy = build(replace(past, scores=scores), 30)
    assert "m9" not in proxy.models and proxy.benchmark_items == 199
    full = np.array([model.score for model in proxy.models.values()])[:8]
    assert np.abs(full - past.scores[:8].mean(axis=1)).mean() < 0.02
    assert np.abs(full - np.nanmean(scores[:8], axis=1)).mean() > 0.08
    said = " ".join(proxy.warnings)
    assert "'m9'" in said and "'q0'" in said and "not counted as zero" in said


def test_constant_items_and_extreme_or_copied_models_are_taken():
    matrix = simulate("plain", 6, 40)
    matrix.scores[:, :15], matrix.scores[:, 15:30] = 0, 1
    matrix.scores[0], matrix.scores[1], matrix.scores[3] = 0, 1, matrix.scores[2]
    proxy = build(matrix, 10)
    # A model that passes only the easy items may look, on the chosen ones, like one that passes none.
    true, (low, high) = matrix.scores.mean(axis=1), predicted(proxy, matrix)[1].T
    assert (low <= true).all() and (true <= high).all()
    assert "only 6 models" in proxy.warnings[0] and "'m3'" in proxy.warnings[1]


def test_a_budget_is_kept_and_buys_cheap_items(past):
    costs = np.random.default_rng(0).lognormal(0, 1, 200)
    costs[:3] = 0, 0, 1000
    priced = replace(past, costs=costs)
    proxy = build(priced, None, 25.0)
    assert proxy.cost == pytest.approx(sum(costs[past.items.index(i)] for i in proxy.items))
    assert 22 < proxy.cost <= 25 and len(proxy.items) > 25 / np.median(costs)
    assert "1 item dearer than the whole budget" in proxy.warnings[0]
    both = build(priced, 10, 25.0)
    assert len(both.items) == 10 and both.cost <= 25


@pytest.mark.parametrize(
    ("change", "limits", "message"),
    [
        ({}, (201,), "--items is 201, but the matrix has 200 items"),
        ({}, (0,), "from 1 to 200"),
        ({}, (None,), "--items, --budget or both"),
        ({}, (10, 5.0), "Give --costs"),
        ({}, (10, np.nan), "positive number"),
        ({"costs": np.full(200, 9.0)}, (10, 5.0), "the cheapest costs 9"),
        ({"scores": np.ones((24, 200))}, (10,), "same scores"),
        ({"scores": np.eye(5, 200), "models": tuple("abcde")}, (10,), "Too few models"),
    ],
)
def test_refusals_name_their_cause(past, change, limits, message):
    with pytest.raises(InputError, match=message):
        build(replace(past, **change), *limits)
