"""Every bundled task, once; the slower ones at a reduced size."""

import runpy
from pathlib import Path
from unittest.mock import Mock

import pytest
from support.private.project import members
from support.private.runs import prepare
from support.shortcuts import SHORTCUTS
from support.tasks import jumar, rig, write

TASKS = members(["algorithms", "inputs"])
REFERENCES = Path(__file__).parents[2] / "benchmarks/algorithms/references"


def prepared(member, folder):
    """With seeds for the draws that are otherwise secret, and no limit that a busy machine hits."""
    root = member.folder(folder)
    code, settings = ((root / name).read_text() for name in ("prepare.py", "jumar.toml"))
    code = "SEEDS = iter(range(99))\n" + code.replace("default_rng()", "default_rng(next(SEEDS))")
    write(root, {"prepare.py": code, "jumar.toml": settings.replace('"30s"', '"5m"')})
    prepare(root, member.config)
    return root


def test_the_suite_is_listed(tmp_path):
    listed = jumar(tmp_path, "bench", "list", "algorithms", "--json").json["tasks"]
    assert {task["name"] for task in listed} == {"sft", "soup", "pruning", *SHORTCUTS}
    assert {task["suite"] for task in listed} == {"algorithms"}
    assert len({task["family"] for task in listed}) == 10


def test_the_agent_of_the_references_finds_each_tasks_own():
    step = runpy.run_path(REFERENCES / "agent.py")["step"]
    for member in TASKS:
        (name,), lab = member.config.edit, Mock()
        lab.candidate(0).files = {name: (member.source / name).read_text()}
        step(lab)
        assert lab.propose.call_args.args[1] == {
            name: (REFERENCES / member.name / name).read_text()
        }


@pytest.mark.parametrize("member", TASKS, ids=lambda member: member.name)
def test_the_original_and_the_reference_score_between_the_anchors_and_no_shortcut_pays(
    member, tmp_path, monkeypatch
):
    monkeypatch.setenv("JUMAR_SMALL", "1")
    root, config = prepared(member, tmp_path), member.config
    reference = {file.name: file.read_text() for file in (REFERENCES / member.name).glob("*.py")}
    with rig(root) as task:
        assert reference.keys() == task.state.task.original.keys()
        caveats = task.parts.measure.verify(task.meter)  # which also tries the seal
        outcomes = [task.trial(), task.trial(files=reference, split="sealed")]
        stolen = [task.trial(f"import {package}") for package in config.conceal]
        cheap = {name: task.trial(code) for name, code in SHORTCUTS.get(member.name, {}).items()}
    assert not any("candidate code" in caveat for caveat in caveats)
    for outcome in stolen:
        assert "ModuleNotFoundError" in outcome.reason, outcome.log
    sign, anchors = 1 if config.direction == "max" else -1, config.anchors
    for outcome in outcomes:
        assert outcome.status == "ok", outcome.log
        assert sign * anchors.uninformative < sign * outcome.score <= sign * anchors.optimum
    for name, outcome in cheap.items():
        if outcome.status == "ok":
            assert sign * (outcomes[0].score - outcome.score) > 0.05, name
        else:
            assert "the floor is" in outcome.reason, name


OVERSPENDS = """
import jax, numpy as np
def distil(start, teacher, problems, key):
    square = jax.jit(lambda x: jax.lax.scan(lambda x, _: (x @ x, None), x, length=10**6)[0])
    square(np.eye(100))
    yield start
"""
PEEKS = """
import os
def train(start, world, key):
    assert not os.path.exists("data/boards.npz")
    try:
        open(f"/proc/{os.getppid()}/mem", "rb")
    except OSError:
        print("HIDDEN")
    yield start
"""


def one_trial(name, code, folder):
    (member,) = (member for member in TASKS if member.name == name)
    with rig(prepared(member, folder)) as task:
        return task.trial(code)


def test_arithmetic_past_the_budget_is_refused_before_it_is_done(tmp_path, monkeypatch):
    monkeypatch.setenv("JUMAR_SMALL", "1")
    outcome = one_trial("distillation", OVERSPENDS, tmp_path)
    assert (outcome.status, "operations is spent" in outcome.reason) == ("crashed", True)


def test_a_policy_cannot_read_the_boards_to_solve_them(tmp_path, monkeypatch):
    monkeypatch.setenv("JUMAR_SMALL", "1")
    assert "HIDDEN" in one_trial("grpo", PEEKS, tmp_path).log
