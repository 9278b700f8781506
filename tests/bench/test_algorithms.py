"""Every bundled task, once, at a reduced size."""

from pathlib import Path

import pytest
from support.tasks import jumar, rig

from jumar._project.suites import members
from jumar._starting import prepare

TASKS = members(["algorithms"])
REFERENCES = Path(__file__).parents[2] / "benchmarks/algorithms/references"


def test_the_suite_is_listed(tmp_path):
    listed = jumar(tmp_path, "bench", "list", "algorithms", "--json").json["tasks"]
    assert {task["name"] for task in listed} == {"sft", "soup", "pruning"}
    assert all(task["suite"] == "algorithms" and task["family"] for task in listed)


@pytest.mark.parametrize("member", TASKS, ids=lambda member: member.name)
def test_the_original_and_the_reference_both_score_between_the_anchors(
    member, tmp_path, monkeypatch
):
    monkeypatch.setenv("JUMAR_SMALL", "1")
    root, config = member.folder(tmp_path), member.config
    prepare(root, config)
    reference = {file.name: file.read_text() for file in (REFERENCES / member.name).glob("*.py")}
    with rig(root) as task:
        assert reference.keys() == task.state.task.original.keys()
        caveats = task.parts.measure.inspect(task.meter)  # which also tries the seal
        outcomes = [task.trial(), task.trial(files=reference, split="sealed")]
        stolen = task.trial(f"import {config.conceal[0]}")
    assert not any("candidate code" in caveat for caveat in caveats)
    assert "ModuleNotFoundError" in stolen.reason
    low, high = sorted((config.anchors.uninformative, config.anchors.optimum))
    for outcome in outcomes:
        assert outcome.status == "ok", outcome.log
        assert low < outcome.score < high
