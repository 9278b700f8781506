"""Imported tasks that need an image. tests/sandbox/test_containers.py runs these."""

import subprocess

import pytest
from support import containers
from support.benchmarks import AI4AI, HARBOR
from support.private.importers import import_path
from support.tasks import rig, write

pytestmark = pytest.mark.skipif(not containers.INSIDE, reason="it is run inside namespaces")


def test_a_harbor_task_gives_its_raw_number_and_hides_its_solution_and_tests(root):
    import_path(write(root, HARBOR))
    with rig(root) as task:
        caveats = task.parts.measure.verify(task.meter)
        scores = [task.trial(text) for text in (None, "keep it", "no")]
        seen = task.trial(probe=f"ls -R . {root}; cat task.toml").log
        assert not [
            p for p in task.parts.measure.project.paths() if p.startswith(("sol", "te", "ta"))
        ]
    assert [(one.status, one.score) for one in scores] == [("ok", 4), ("ok", 2), ("invalid", None)]
    assert "count.sh" in seen and not any(
        word in seen for word in ("solve.sh", "test.sh", "answer")
    )
    assert "runs candidate code" in caveats[0]


def test_where_the_reference_changes_no_shipped_file_a_candidate_is_a_script(root):
    verifier = "[ -e /app/made ] && echo 1 > /logs/verifier/reward.txt || echo 0 > /logs/verifier/reward.txt"
    plain = {"task.toml": "", "solution/solve.sh": "touch made", "tests/test.sh": verifier}
    import_path(write(root, HARBOR | plain))
    forged = "mkdir -p /logs/verifier; echo '{\"reward\": 1}' > /logs/verifier/reward.json"
    with rig(root) as task:
        assert [task.trial(text).score for text in (None, "touch made", forged)] == [0, 1, 0]


def test_ai4ai_explores_on_the_last_checkpoint_and_scores_the_best_of_three_valid_ones(root):
    write(
        root,
        AI4AI | {"task.toml": AI4AI["task.toml"].replace(containers.IMAGE, "localhost/centre:1")},
    )
    build = [
        "podman",
        "build",
        "-q",
        "-f",
        "environment/Dockerfile",
        "-t",
        "localhost/centre:1",
        ".",
    ]
    subprocess.run(build, cwd=root, check=True)
    import_path(root)
    with rig(root) as task:
        assert task.parts.measure.verify(task.meter) == []
        public, sealed = task.trial(), task.trial(split="sealed")
        edited = task.trial(
            task.state.task.original["solution/run.sh"].replace("+ 10", "+ 2"), split="sealed"
        )
    assert (public.score, sealed.score, edited.score) == (-8, 2, 1), public.log + sealed.log
    assert "seconds 100" in public.log and "seconds 1400" in sealed.log
