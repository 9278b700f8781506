"""What every bundled agent must do. A new folder in `_agents/` is picked up by itself."""

import ast
import itertools
import random
import sys

import pytest
from support.memory import Bench, MemoryMeasure, MemoryModel, bundled, task
from support.private.kernel import Objective, Outcome
from support.private.runs import BUNDLED_AGENTS
from support.server import block, whole
from support.tasks import simple

import jumar

AGENTS = sorted(file.parent.name for file in BUNDLED_AGENTS.glob("*/agent.py"))
pytestmark = pytest.mark.parametrize("name", AGENTS)


class Quality(MemoryMeasure):
    """Scores `X = 1.0` as its distance from 5; a far-off value crashes."""

    def __init__(self, sign, slots=1):
        super().__init__(slots=slots)
        self.sign = sign

    def measure(self, order, meter):
        try:
            distance = abs(5 - float(order.files["a.py"].removeprefix("X = ")))
        except ValueError:
            distance = 99
        if distance > 4.5:
            return Outcome(status="crashed", reason="It diverged.", log="Traceback")
        return Outcome(score=-self.sign * distance + random.Random(order.seed).gauss(0, 0.05))


def guess(prompt):
    """A model whose reply depends only on the prompt, and is sometimes no edit at all."""
    rng = random.Random(prompt.text)
    return "Hmm." if rng.random() < 0.15 else "Guess.\n" + whole(f"X = {rng.uniform(0, 10):.3f}")


def bench(name, direction="max", slots=1, reply=guess, trials=25):
    agent, objective = bundled(name), Objective("score", direction)
    return Bench.of(
        agent.step,
        choose=getattr(agent, "choose", None),
        measure=Quality(objective.sign, slots),
        model=MemoryModel(reply),
        on=task(
            original={"a.py": "X = 1.0\n"}, public=objective, goal="GOAL", context={"b": "CONTEXT"}
        ),
        trials=trials,
    )


@pytest.mark.parametrize(("direction", "slots"), [("max", 1), ("min", 1), ("min", 3)])
def test_it_finds_a_gain_within_its_budget_despite_failures(name, direction, slots):
    run, errors = bench(name, direction, slots), []
    result = run.run(lambda state, record: errors.append(getattr(record, "error", None)))
    assert (result.verdict, result.trials, result.warnings) == ("improved", 25, ())
    assert not any(errors)


def test_resuming_changes_nothing(name):
    halves = bench(name, trials=9)
    halves.run()
    assert halves.run(trials=18).candidates == bench(name, trials=18).run().candidates


def test_its_prompts_give_the_task_the_files_and_the_format(name):
    run = bench(name, trials=3)
    run.run()
    assert bool(run.parts.proposer.model.prompts) == (name != "tuner")
    for prompt in run.parts.proposer.model.prompts:
        assert all(part in prompt.text for part in ("GOAL", "CONTEXT", "X = ", "<<<<<<< SEARCH"))


def test_it_submits_the_original_when_every_edit_is_worse(name):
    count = itertools.count()
    run = bench(name, reply=lambda _: whole(f"X = {0.6 + next(count) / 1000}"), trials=8)
    if name == "tuner":
        run.parts.measure.measure = lambda order, meter: (
            Outcome(score=float(order.files == {"a.py": "X = 1.0\n"}))
            if "X" in order.files["a.py"]
            else Outcome(status="crashed")
        )
    assert run.run().submitted == 0


def test_it_uses_only_the_public_api(name):
    for file in (BUNDLED_AGENTS / name).glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("jumar"):
                assert node.module == "jumar"
            elif isinstance(node, ast.Import):
                assert {alias.name for alias in node.names} <= {
                    *sys.stdlib_module_names,
                    "numpy",
                    "optuna",
                }
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
                assert not node.attr.startswith("_")


def test_it_runs_in_the_sandbox(name, root, serve):
    server = serve(block("QUALITY = 1.0", "QUALITY = 4.0"))
    result = jumar.run(
        simple(root, rest="[verdict]\npairs = 3"),
        agent=name,
        model="m",
        base_url=server.url,
        trials=1,
        workers=1,
    )
    assert result.candidates[1].status == "ok"
