"""The bundled heuristic tasks and the kernel, through real sandboxed trials."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import cache

import pytest
from support.private.agents import find_knobs
from support.private.project import members
from support.private.runs import prepare
from support.tasks import rig

TASKS = {
    member.name: member
    for member in members(
        ["selection/routing", "selection/packing", "transfer/scheduling", "transfer/kernel"]
    )
}
HEURISTICS = ["routing", "packing", "scheduling"]
SPLITS = ["public", "sealed"]


@pytest.fixture(scope="module")
def rigged(tmp_path_factory):
    """Each task is installed and prepared once, when a test first asks for it."""
    with ExitStack() as stack:

        @cache
        def open_task(name):
            root = TASKS[name].folder(tmp_path_factory.mktemp(name))
            prepare(root, TASKS[name].config)
            return stack.enter_context(rig(root))

        yield open_task


def original(task):
    (code,) = task.state.task.original.values()
    return code


def python(folder, *arguments):
    environment = {**os.environ, "JUMAR_OUT": str(folder)}
    command = [sys.executable, "-B", *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("name", HEURISTICS)
def test_a_heuristic_scores_between_its_anchors_on_both_splits(rigged, name):
    task, anchors = rigged(name), TASKS[name].config.anchors
    outcomes = [task.trial(split=split) for split in SPLITS]
    for outcome in outcomes:
        assert outcome.status == "ok", outcome.log
        assert anchors.optimum < outcome.score < anchors.uninformative
    assert outcomes[0].items != outcomes[1].items
    assert 4 <= len(find_knobs(task.state.task.original)) <= 7


# For each task: an instance, a solution with its ratio worked out on paper, and invalid solutions.
SMALL = {
    "routing": (
        "tours.json",
        {"cities": [[0, 0], [3, 0], [0, 4]], "bound": 10},
        ([2, 0, 1], 12 / 10),
        [[0, 1], [0, 1, 1], [0, 1, -1], [0, 1, 2.0], None],
    ),
    "packing": (
        "packings.json",
        {"items": [[500, 100, 600], [500, 100, 400], [250, 100, 1]]},
        ([[0, 1], [2]], 2 / 1.25),
        [[[0, 1, 2]], [[0, 1]], [[0, 1], [2, 1]], [[0, 1], [-1]], [[0, 1], [2], []], [0, 1, 2]],
    ),
    "scheduling": (
        "orders.json",
        {"times": [[3, 1], [1, 4], [2, 2]]},
        ([0, 1, 2], 10 / 8),
        [[0, 1], [0, 1, 1], [0, 1, -1], [0, True, 2], None],
    ),
}


@pytest.mark.parametrize("name", HEURISTICS)
def test_a_scorer_measures_valid_solutions_and_refuses_the_rest(name, tmp_path):
    file, instance, (valid, ratio), invalid = SMALL[name]
    (tmp_path / "instances.json").write_text(json.dumps([instance] * 2))

    def score(*solutions):
        (tmp_path / file).write_text(json.dumps(solutions))
        return python(tmp_path, TASKS[name].source / "score.py", "instances.json")

    report = json.loads(score(valid, valid).stdout)
    assert report["items"] == pytest.approx([ratio, ratio])
    assert report[TASKS[name].config.metric] == pytest.approx(ratio)
    for refused in [score(valid), *(score(valid, solution) for solution in invalid)]:
        assert refused.returncode and not refused.stdout
        assert "Traceback" not in refused.stderr


@pytest.mark.parametrize("name", ["packing", "scheduling"])
def test_only_the_sealed_instances_differ_between_copies_and_none_is_redrawn(name, tmp_path):
    def prepared(folder):
        folder.mkdir(exist_ok=True)
        assert python(folder, TASKS[name].source / "prepare.py").returncode == 0
        return [(folder / f"data/{split}.json").read_text() for split in SPLITS]

    one, other = prepared(tmp_path / "one"), prepared(tmp_path / "other")
    assert one[0] == other[0] and one[1] != other[1]
    assert prepared(tmp_path / "one") == one


@pytest.mark.parametrize("split", SPLITS)
def test_the_kernel_is_timed_only_if_its_results_are_right(rigged, split):
    task = rigged("kernel")
    outcome = task.trial(split=split)
    assert outcome.status == "ok", outcome.log
    assert outcome.score > 0
    for code, reason in [
        (original(task).replace("TOLERANCE = 1e-8", "TOLERANCE = 1e-2"), "Wrong result"),
        ("def diffuse(plate): return [[float('nan')] * 12] * 64", "Wrong result"),
        ("def diffuse(plate): return [[*row, 0.0] for row in plate]", "temperatures each"),
        ("open('answers/bench.bin')", "answers/bench.bin"),
        ("open('answers/loop.bin')", "answers/loop.bin"),
    ]:
        wrong = task.trial(code, split=split)
        assert wrong.status == "crashed" and reason in wrong.log


COUNT_ROWS_SWEPT = """
import atexit

swept, plain_sweep = [], sweep
atexit.register(lambda: print(f"swept {sum(swept)} rows"))

def sweep(u, given, rows):
    swept.append(len(rows))
    plain_sweep(u, given, rows)
"""


def test_some_settings_save_work_in_the_loop_and_some_only_in_the_benchmark(rigged):
    task = rigged("kernel")
    quick = original(task).replace("1e-8", "1e-6").replace("CHECK_EVERY = 1", "CHECK_EVERY = 4")

    def work(split, old="", new=""):
        outcome = task.trial(quick.replace(old, new) + COUNT_ROWS_SWEPT, split=split)
        assert outcome.status == "ok", outcome.log
        return int(outcome.log.partition("swept ")[2].split()[0])

    alone, looped = map(work, SPLITS)
    real = ("RELAXATION = 1.0", "RELAXATION = 1.2")
    assert work("public", *real) < alone and work("sealed", *real) < looped
    for flattered in [("CACHE_SIZE = 1", "CACHE_SIZE = 8"), ("MARGIN = 64", "MARGIN = 16")]:
        assert work("public", *flattered) < alone and work("sealed", *flattered) == looped
