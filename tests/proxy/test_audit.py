"""`jumar proxy audit`, on runs whose faults are known."""

import numpy as np
import pytest
from support.assessing import call, references_of, results_of, saved, shown
from support.private.proxy import (
    Domain,
    References,
    Target,
    agreement,
    audit,
    concentration,
    stratified_turns,
)

SKILL = np.linspace(0.1, 0.9, 10)
GROUPS = ["a"] * 40 + ["b"] * 40 + ["[bold]backwards"] * 20


def answers(backwards=True):
    chance = np.tile(SKILL[:, None], 100)
    if backwards:
        chance[:, 80:] = 1 - chance[:, 80:]
    return (np.random.default_rng(0).random(chance.shape) < chance).astype(float)


def test_concentration():
    assert concentration([0.1] * 100) == (100, 0.01)
    assert concentration([3, 1, 0]) == pytest.approx((1.6, 0.75))
    assert concentration([]) == (0, 0)


def test_a_sound_evaluator_has_no_findings(tmp_path):
    args = saved(tmp_path, results_of(answers(backwards=False), GROUPS), SKILL)
    found = call("audit", *args)
    assert found["findings"] == found["warnings"] == []
    assert found == call("audit", *args)
    assert found["score"] == call("assess", *args)["score"]
    assert found["bootstrap"]["score"][0] < found["score"] < found["bootstrap"]["score"][1] <= 100
    curve = found["size_curve"]
    assert [point["questions"] for point in curve] == [10, 25, 50, 75, 100]
    means = [point["score"]["mean"] for point in curve]
    assert means == sorted(means)
    assert curve[-1]["pa"]["range"] == pytest.approx([found["pa"]] * 2)
    assert "found nothing wrong" in shown("audit", *args)


def test_a_heavy_group_that_ranks_backwards_is_named(tmp_path):
    args = saved(tmp_path, results_of(answers(), GROUPS, [1] * 80 + [20] * 20), SKILL)
    found = call("audit", *args)
    assert found["domains"]["d"] == pytest.approx(
        {"questions": 100, "effective_count": 480**2 / 8080, "top_weight_share": 20 / 480}
    )
    compared = found["deletions"][2]["score"]
    assert compared["p"] == 2 / 1001 and compared["random"]["range"][1] < 0 < compared["without"]
    text = shown("audit", *args)
    for finding in (
        "The weights of d are uneven",
        "Score is not shown to beat a constant",
        "Equal weights raise PA",
        "Deleting the group [bold]backwards from d raises Score",
    ):
        assert finding in text


def test_rescoring_equals_assessing_the_changed_evaluator():
    rng = np.random.default_rng(1)
    scores, weights, domains = answers(), rng.uniform(0.5, 3, 100), ["d", "e"] * 50
    scores[rng.random(scores.shape) < 0.01] = np.nan
    scores[0, ::3] = np.nan  # too many for a score, whatever is deleted
    weights[5] = 0
    values = np.c_[SKILL, SKILL**2, rng.random(10)]
    values[3, 1] = np.nan
    targets = tuple(Target(f"t{at}", domain, False, "") for at, domain in enumerate("dde"))
    references = References(targets, references_of(values).models, frozenset(), values)

    def assessed(weights):
        found = agreement(results_of(scores, GROUPS, list(weights), domains).scores(), references)
        return pytest.approx({"score": found.score, "pa": found.pa})

    found = audit(results_of(scores, GROUPS, list(weights), domains), references)
    assert found["equal_weights"] == assessed(1.0 * (weights > 0))
    assert len(found["deletions"]) == 6
    for deletion in found["deletions"]:
        kept = [
            (deletion["domain"], deletion["group"]) != p for p in zip(domains, GROUPS, strict=True)
        ]
        without = {figure: deletion[figure]["without"] for figure in ("score", "pa")}
        assert without == assessed(weights * kept)


def test_random_deletions_have_the_groups_size_and_domain():
    # Only the first of four questions tells the models apart, and half of all pairs hold it.
    scores = np.c_[SKILL, np.full((10, 3), 0.5), SKILL]
    results = results_of(scores, list("aabbe"), domains=list("dddde"))
    first, second = audit(results, references_of(SKILL[:, None]))["deletions"]
    assert (first["pa"]["without"], second["pa"]["without"]) == (50, 100)
    assert first["pa"]["random"] == {"mean": pytest.approx(75, abs=2.5), "range": [50, 100]}
    assert first["pa"]["p"] > 0.9


def test_subsets_are_nested_and_stratified():
    results = results_of(answers(), GROUPS)
    turns = stratified_turns(Domain(results, "d", results.models), np.random.default_rng(0))
    assert (np.sort(turns) == np.arange(100)).all()
    for size in (10, 25, 50):
        assert ((turns[:, 80:] < size).sum(1) == size // 5).all()
    assert (turns < 50).mean(0) == pytest.approx(0.5, abs=0.15)


def test_coverage_truncation_and_cost_need_no_references(tmp_path):
    results = results_of([[1, 0], [np.nan, 1]], weights=[3, 1], frozen=False)
    results.construction_cost = 5
    results.answers[1].truncated = True
    for answer in results.answers:
        answer.cost, answer.judge_cost = 0.5, 0.25
    found = call("audit", saved(tmp_path, results, [])[0])
    assert found["cost"] == {"construction": 5, "execution": 3, "answering": 2, "judging": 1}
    first, second = found["models"].values()
    assert (first["scores"], first["equal_weight_scores"]) == ({"d": 0.75}, {"d": 0.5})
    assert (second["scores"], second["coverage"]) == ({"d": None}, 0.5)
    assert (first["missing"], second["missing"]) == ({}, {"budget": 1})
    assert found["score"] is found["deletions"] is found["bootstrap"] is None
    text = shown("audit", tmp_path)
    for part in ("need references", "not frozen", "m1 50%", "truncated 1 answer: m0 1"):
        assert part in text

    results.answers[0].cost = None
    found = call("audit", *saved(tmp_path, results, [0.1, 0.2]))
    assert found["cost"] == {"construction": 5, "execution": None, "answering": None, "judging": 1}
    assert found["score"] is None and "too few models" in found["warnings"][1]


def test_bad_input_is_refused_by_its_cause(tmp_path):
    results = results_of([[1, 0]], domains=["x", "x"])
    args = saved(tmp_path, results, [0.1])
    assert "both --reference and --targets" in call("audit", *args[:3])["error"]
    assert "no scores for the domain 'd'" in call("audit", *args)["error"]
    assert "not the results" in call("audit", args[2])["error"]
    results.answers[1].score = 80
    assert "outside [0, 1]: m0 on q1" in call("audit", *saved(tmp_path, results, [0.1]))["error"]
    results.answers[1].question = "q0"
    assert "duplicate answers" in call("audit", *saved(tmp_path, results, [0.1]))["error"]
