"""`jumar proxy research`, end to end, with a scripted researcher and a simulated panel."""

import json
import re
from collections import Counter
from contextlib import closing

import pytest
from support.panel import ABILITY, DEVELOPMENT, answer, lines, question, research_files
from support.server import ScriptedServer, whole
from support.tasks import jumar, write


def version(telling=110, more=(), allowance=50):
    settings = (
        f"format = 1\nallowance = {allowance}\n[pool]\ntelling = {telling}\n# {len(more)} more\n"
    )
    return whole(settings, "evaluator.toml") + whole(lines(more) or " ", "questions.jsonl")


DRAFTS = {
    "has 20 distinct questions, and needs 100": version(20),
    "A few questions dominate reasoning": version(more=[{"id": "telling-1", "weight": 60}]),
    "The pilot was truncated": version(more=[question("wordy", n) for n in range(9)]),
    "accepts an empty answer: x-1": version(more=[question("x", 1, grader="code", tests=["pass"])]),
    "rejects its own key: x-1": version(more=[question("x", 1, key="one")]),
    "projected cost is": version(more=[question("telling", n) for n in range(110, 200)]),
    "did not complete 8% of reasoning": version(
        more=[question("huge", n, allowance=9999) for n in range(9)]
    ),
    "questions.jsonl, line 1": version(more=[{"id": "new"}]),
}


@pytest.fixture(scope="module")
def researched(tmp_path_factory):
    root, script = tmp_path_factory.mktemp("research"), iter([*DRAFTS.values(), version()])
    server = ScriptedServer(lambda r: next(script) if r.body["model"] == "scripted" else answer(r))
    flags = [*research_files(root), *server.flags, "--price", "1,1", "--trials", len(DRAFTS) + 1]
    with closing(server):
        done = jumar(
            root, "proxy", "research", *flags, "--cost", 3, "--model-cost", 0.005, "--json"
        )
    return root, done.json, server.requests


@pytest.mark.xdist_group("researched")
class TestOneRun:
    def test_each_flaw_is_refused_and_the_agent_is_told_why(self, researched):
        _, result, requests = researched
        told = "".join(r.text for r in requests if r.body["model"] == "scripted")
        for flaw, candidate in zip(DRAFTS, result["candidates"][1:], strict=False):
            assert candidate["status"] == "invalid" and flaw in candidate["reason"]
            assert flaw in told

    def test_the_sound_version_is_frozen_and_beats_both_baselines(self, researched):
        root, result, _ = researched
        assert (result["verdict"], result["submitted"]) == ("improved", len(DRAFTS) + 1)
        ours, sample, constant = result["assessment"].values()
        assert ours["score"] == result["result"] > 80 > sample["score"] == result["original"]
        assert constant == {"score": 0, "pa": 50}
        assert result["cost"] == pytest.approx(sum(result["costs"].values()))
        frozen = json.loads((root / "jumar-evaluator/frozen.json").read_text())
        assert (
            jumar(root, "proxy", "freeze", "jumar-evaluator", "--json").json["evaluator"]
            == frozen["sha256"]
        )
        assert frozen["construction_cost"] == pytest.approx(
            result["costs"]["researcher"] + result["costs"]["pilots"]
        )

    def test_the_researcher_learns_nothing_sealed(self, researched):
        told = "".join(r.text for r in researched[2] if r.body["model"] == "scripted")
        assert set(re.findall(r"\bm\d+\b", told)) == set(DEVELOPMENT)
        assert "Hard sums" in told and "how hard they are" in told and " PA " in told
        assert "closed-exam" not in told and "Secret" not in told

    def test_no_answer_is_paid_for_twice_and_drafts_never_reach_a_sealed_model(self, researched):
        asked = Counter(
            (r.body["model"], r.text) for r in researched[2] if r.body["model"] in ABILITY
        )
        assert max(asked.values()) == 1
        assert {model for model, text in asked if text.startswith("wordy")} == set(DEVELOPMENT)

    def test_there_is_no_second_assessment(self, researched):
        root, result, _ = researched
        assert "assessed once" in jumar(root, "resume", "--trials", 50).err
        assert jumar(root, "resume", "--json").json["interval"] == result["interval"]


def test_any_agent_can_research_and_a_spent_pilot_budget_ends_the_search(root, serve):
    flags = [*research_files(root), "--base-url", serve(answer).url, "--price", "1,1", "--seed", 1]
    done = jumar(
        root, "proxy", "research", *flags, "--pilot-cost", 0.016, "--assessment-cost", 1, "--json"
    )
    assert done.json["stopped_by"] == "cost" and done.json["costs"]["pilots"] <= 0.016


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"models.csv": "model,split\n" + "".join(f"{m},dev\n" for m in ABILITY)}, "too few sealed models"),
        ({"jumar-evaluator/mine.txt": "Keep."}, "is in the way"),
        ({}, "Cap the spending"),
    ],
)  # fmt: skip
def test_bad_input_is_refused_before_anything_is_spent(root, files, message):
    flags = [*research_files(root), "--base-url", "http://127.0.0.1:1", "--price", "1,1"]
    done = jumar(write(root, files), "proxy", "research", *flags, *["--cost", 1] * bool(files))
    assert done.status == 2 and message in done.err
