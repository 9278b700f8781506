"""`jumar proxy assess`, from the files to the JSON."""

import csv
import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from support.assessing import call, references_of, results_of, saved, scores_of, shown
from support.private.proxy import (
    Target,
    agreement,
    assess,
    match,
    pa_ceiling,
    paired_bootstrap,
    read_references,
)

ERB = Path(__file__).parent / "erb"
RISING = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]


@pytest.fixture
def erb(tmp_path):
    """The command on the paper's files, each changed by a pattern and its replacement."""

    def erb(run=call, **changes):
        flags = []
        for name in ("measured", "reference", "targets", "models"):
            text = (ERB / f"{name}.csv").read_text()
            if name in changes:
                text, made = re.subn(*changes[name], text, flags=re.MULTILINE)
                assert made
            (tmp_path / f"{name}.csv").write_text(text)
            flags += [f"--{name}", tmp_path / f"{name}.csv"]
        return run("assess", *flags[1:])

    return erb


def test_the_papers_figures_are_reproduced(erb):
    found = erb()
    with (ERB / "published.csv").open() as file:
        published = {row["target"]: row for row in csv.DictReader(file)}
    assert found["targets"].keys() == published.keys()
    for name, figure in itertools.product(published, ("score", "pa")):
        assert found["targets"][name][figure] == pytest.approx(float(published[name][figure]))
    assert [round(found[name], 2) for name in ("score", "pa", "pa_ceiling")] == [22.59, 74.87, 91.2]
    assert found["pa_ceiling_bounds"] == [found["pa_ceiling"]] * 2
    assert round(found["splits"]["dev_targets"]["pa_ceiling"], 2) == 90.95
    assert round(found["splits"]["sealed_targets"]["pa_ceiling"], 2) == 94.59
    floors = {"coding": 0.303, "co-work": 0.128, "reasoning": 0.244}
    assert found["rmse_floor"] == pytest.approx(floors, abs=5e-4)
    assert sum(len(target["points"]) for target in found["targets"].values()) == 136
    point = {"model": "GPT-5.5", "measured": 0.996, "reference": 0.828}
    assert found["targets"]["aa-lcr"]["points"][0] == point
    assert not found["warnings"]
    assert "Score 22.59, PA 74.87 over 14 targets. The PA ceiling is 91.20" in erb(shown)


def test_a_split_is_the_assessment_of_its_models_alone(erb):
    splits = erb()["splits"]
    alone = erb(measured=(r"^(GPT-5\.5|GLM|DeepSeek V4|Qwen3\.8).*\n", ""))
    for figure in ("score", "pa", "pa_ceiling", "rmse_floor", "left_out"):
        assert splits["sealed_models"][figure] == alone[figure]
        assert splits["sealed_both"][figure] == alone["splits"]["sealed_targets"][figure]
    assert splits["dev_models"]["score"] is None
    assert "too few models: 3 models" in splits["dev_models"]["left_out"]["hle"]
    assert "browsecomp" in alone["left_out"] and "browsecomp" in " ".join(alone["warnings"])


def test_the_development_references_hold_nothing_sealed(tmp_path):
    (tmp_path / "models.csv").write_text((ERB / "models.csv").read_text() + "New,x,sealed\n")
    whole = read_references(ERB / "reference.csv", ERB / "targets.csv", tmp_path / "models.csv")
    assert "New" in whole.sealed_models and "New" in whole.notes[0]
    dev = whole.only("dev", "dev")
    assert dev.values.shape == (4, 6) and not dev.sealed_models and not dev.notes
    assert dev.targets[0] == Target("deep-swe", "coding", False, "DeepSWE")
    assert dev.values[:, 0].tolist() == [0.661, 0.336, 0.566, 0.531]
    measured = {m: dict.fromkeys(dev.domains, v) for m, v in zip(dev.models, RISING, strict=False)}
    assert agreement(measured, dev).score is None
    assert len(agreement(measured, dev, fewest=3).targets) == 6


def test_a_blank_is_missing_and_not_zero(erb):
    blank = erb(measured=(r"^(Kimi K3),.*", r"\1,,,"))
    absent = erb(measured=(r"^Kimi K3.*\n", ""))
    assert blank["targets"] == absent["targets"] and blank["pa_ceiling"] == absent["pa_ceiling"]
    assert blank["targets"]["hle"]["models"] == 9
    assert "Kimi K3 in coding" in blank["warnings"][0] and "Kimi K3" in absent["warnings"][0]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"measured": ("0.996$", "99.6")}, "row 2, column reasoning: '99.6' may be a percent"),
        ({"reference": ("0.661", "66.1%")}, "percentages are mixed with fractions"),
        ({"reference": ("0.661", "1640")}, "outside [0, 1]"),
        ({"reference": ("0.661", "-1")}, "outside [0, 1]"),
        ({"measured": ("GLM-5.2", "GPT-5.5")}, "duplicate of the model in row 2"),
        ({"reference": ("GLM-5.2", "GPT 5.5")}, "duplicate of the model in row 2"),
        ({"targets": ("^scicode", "deep-swe")}, "duplicate of the target in row 2"),
        ({"measured": (r"^[GDQ].*\n", "")}, "too few models"),
        ({"measured": ("^([A-Z])", r"org/\1")}, "have no references, so are left out: org/GPT-5.5"),
        ({"measured": ("Kimi K3", "kimi-k3")}, "is 'Kimi K3' in the references"),
        ({"models": ("Kimi K3", "Kimi")}, "no split in"),
        ({"models": ("sealed$", "test")}, "'test' is not a split"),
        ({"reference": ("scicode", "sci")}, "targets with no column in"),
        ({"measured": ("co-work", "cowork")}, "no scores for the domain 'co-work'"),
        ({"targets": ("GDPval,co-work", "GDPval,co_work")}, "Spell them alike"),
    ],
)
def test_bad_input_is_refused_by_its_cause(erb, changes, cause):
    assert cause in erb(**changes)["error"]


def test_marked_percentages_are_read_and_unused_columns_named(erb):
    percent = (r"(?<=,)[01]\.\d+(?=,|$)", lambda found: f"{float(found[0]) * 100:.12f}%")
    assert erb(reference=percent)["score"] == pytest.approx(erb()["score"])
    fewer = erb(targets=(r"^hle.*\n", ""))
    assert len(fewer["targets"]) == 13 and fewer["warnings"][0].endswith(": hle.")


def test_ties():
    references = references_of([[v, 0.3] for v in [0.1, 0.1, 0.3, 0.4, 0.5, 0.6]])
    constant = agreement(scores_of([0.3, 0.1 + 0.2] * 3), references)
    assert (constant.score, constant.pa) == (0, 50)
    assert constant.left_out == {"t1": "its references are all tied"}
    found = agreement(scores_of([0.2, 0.1, 0.3, 0.3, 0.6, 0.5]), references)
    assert found.pa == pytest.approx(100 * 12.5 / 14)


def test_a_run_is_assessed_with_its_cautions(tmp_path):
    answers = [[value] * 10 for value in RISING]
    assert not call("assess", *saved(tmp_path, results_of(answers), RISING))["warnings"]
    answers[2][0] = np.nan
    _, *flags = saved(tmp_path, results_of(answers, frozen=False), RISING)
    found = call("assess", tmp_path / "results.json", *flags)
    assert (found["score"], found["pa"], found["splits"]) == (pytest.approx(100), 100, {})
    assert "not frozen" in found["warnings"][0] and "m2 90%" in found["warnings"][1]
    answers[2][1] = np.nan
    found = call("assess", *saved(tmp_path, results_of(answers), RISING))
    assert "missing, so are left out: m2 in d" in found["error"]


def tangled(seed, models, targets=5):
    rng = np.random.default_rng(seed)
    values = rng.random((models, targets)).round(1)
    values[rng.random(values.shape) < 0.15] = np.nan
    return scores_of(rng.random(models).round(1)), references_of(values)


@pytest.mark.parametrize("seed", range(4))
def test_the_ceiling_is_the_best_of_all_orders(seed):
    matches, _ = match(*tangled(seed, 7), fewest=3)
    orders = np.array(list(itertools.permutations(range(7))))
    each = []
    for found in matches:
        cells = itertools.permutations(zip(found.rows, found.reference, strict=True), 2)
        each.append(np.mean([orders[:, a] > orders[:, b] for (a, x), (b, y) in cells if x > y], 0))
    assert pa_ceiling(matches) == pytest.approx([100 * np.mean(each, 0).max()] * 2)


def test_the_bounds_hold_the_exact_ceiling_closely():
    widths = []
    for seed in range(25):
        matches, _ = match(*tangled(seed, 12))
        (exact, _), (low, high) = pa_ceiling(matches), pa_ceiling(matches, exact_up_to=1)
        assert low - 1e-9 <= exact <= high + 1e-9
        widths.append(high - low)
    assert 0 < max(widths) < 2


def test_a_large_panel_gets_bounds_and_says_so():
    found = assess(*tangled(0, 60))
    low, high = found["pa_ceiling_bounds"]
    assert found["pa"] <= low < high == found["pa_ceiling"] < 100
    assert "upper one" in found["warnings"][0]
    rising = np.linspace(0, 1, 60)
    agreed = assess(scores_of(rising), references_of(np.c_[rising, rising**2]))
    assert agreed["pa_ceiling"] == pytest.approx(100) and not agreed["warnings"]


def test_the_paired_bootstrap():
    truth = np.linspace(0.1, 0.9, 9)
    references, good, bad = references_of(truth[:, None]), scores_of(truth), scores_of([0.5] * 9)
    low, high = paired_bootstrap(good, bad, references, 1)
    assert 0 < low <= 100 <= high + 1e-9
    assert paired_bootstrap(bad, good, references, 1) == pytest.approx((-high, -low))
    # A model that only one side measured counts for neither.
    ours, theirs = scores_of([0.9, *truth[1:]]), scores_of([None, *truth[1:]])
    assert paired_bootstrap(ours, theirs, references, 1) == (0, 0)
    assert paired_bootstrap(good, scores_of(truth[:5]), references, 1) is None


def test_equal_evaluators_are_seldom_told_apart():
    rng, apart = np.random.default_rng(0), 0
    for seed in range(100):
        truth = rng.uniform(0.3, 0.7, 6)
        ours, theirs = (scores_of(truth + rng.normal(0, 0.1, 6)) for _ in range(2))
        low, high = paired_bootstrap(ours, theirs, references_of(truth[:, None]), seed)
        apart += not low <= 0 <= high
    assert apart <= 4


def test_references_from_0_to_100_and_elo_ratings_are_read_with_a_note(erb):
    numbers, plain = r"(?<=,)[01]\.\d+(?=,|$)", erb()
    hundreds = erb(reference=(numbers, lambda found: f"{20 + 80 * float(found[0]):.10f}"))
    ratings = erb(reference=(numbers, lambda found: f"{1000 + 400 * float(found[0]):.6f}"))
    assert hundreds["pa"] == ratings["pa"] == pytest.approx(plain["pa"])
    assert any("read as percentages" in note for note in hundreds["warnings"])
    assert any("read as Elo" in note for note in ratings["warnings"])
