"""Importing benchmarks, on small tasks of our own in their formats."""

import tomllib

import pytest
from support.benchmarks import AI4AI, ALGOTUNE, FML, HARBOR, MLE
from support.private.importers import import_path
from support.private.kernel import InputError
from support.tasks import git, jumar, rig, write

import jumar as api

RIGHT = "sorted(set(problem['numbers']))"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def settings(task):
    return tomllib.loads((task / "jumar.toml").read_text())


def solver(body, top=""):
    return f"import os, time\n{top}\nclass Solver:\n    def solve(self, problem):\n        {body}\n"


@pytest.fixture
def distinct(root, tmp_path):
    import_path(write(root, ALGOTUNE) / "AlgoTuneTasks/distinct", tmp_path / "distinct")
    with rig(tmp_path / "distinct") as task:
        yield task


def test_a_checkout_becomes_a_suite_elsewhere_and_what_is_left_out_is_listed(root, tmp_path):
    before = contents(write(root, ALGOTUNE))
    done = jumar(tmp_path, "import", root, "-o", "suite", "--json").json
    assert [task["name"] for task in done["tasks"]] == ["distinct"] and contents(root) == before
    assert done["skipped"] == [{"name": "unsized", "reason": "generation.json has no `unsized.n`."}]
    assert settings(tmp_path / "suite/distinct")["anchors"] == {
        "uninformative": 0,
        "optimum": 900.5,
        "beatable": True,
    }
    assert (
        jumar(tmp_path, "bench", "list", "suite", "--json").json["tasks"][0]["name"] == "distinct"
    )
    start = (tmp_path / "suite/distinct/solver.py").read_text()
    assert "Solver._sorted" in start and "is_solution" not in start and "AlgoTune" not in start
    assert "unsized: generation.json has no" in jumar(tmp_path, "import", root).out
    assert "exists already" in jumar(tmp_path, "import", root, "-o", "suite").err
    with pytest.raises(InputError, match="a folder outside"):
        import_path(root, root / "suite")


def test_an_answer_must_be_right_and_plain(distinct, tmp_path):
    trap = (
        f"class Trap:\n    def __reduce__(self): return open, ({str(tmp_path / 'sprung')!r}, 'w')"
    )
    raw = f"{trap}\nimport __main__\n__main__.PlainPickler = __import__('pickle').Pickler"
    assert distinct.trial().status == "ok"
    assert distinct.trial(solver(f"return numpy.array({RIGHT})", "import numpy")).status == "ok"
    assert "Those are not the numbers" in distinct.trial(solver("return [1]")).reason
    assert "must be plain data" in distinct.trial(solver("return Trap()", trap)).reason
    assert "open is not plain data" in distinct.trial(solver("return Trap()", raw)).reason


def test_a_solver_can_reach_neither_the_clock_nor_the_seed_nor_the_result(distinct):
    slow = f"time.sleep(0.2); return {RIGHT}"
    forger = """
if not os.fork():
    os.setsid()
    while True:
        path = os.environ["JUMAR_OUT"] + "/result.json"
        if os.path.exists(path):
            open(path, "w").write('{"speedup": 1000, "solver_ms": 0}')
        time.sleep(0.0005)
"""
    looking = """
import glob
for path in glob.glob("/proc/*/environ"):
    try:
        assert b"987654321" not in open(path, "rb").read()
    except OSError:
        pass
"""
    for top in ("time.perf_counter = lambda: 0.0", forger, looking):
        outcome = distinct.trial(
            solver(slow, top), seed=987654321, for_verdict=True, default_timeout=60
        )
        assert float(outcome.log.partition('"solver_ms": ')[2].partition(",")[0]) >= 200, (
            outcome.log
        )
    early = """open(os.environ["JUMAR_OUT"] + "/result.json", "w").write('{"speedup": 1000}')"""
    assert distinct.trial(solver(slow, early)).status == "crashed"


def test_problems_come_from_the_seed(distinct):
    telling = solver(f"print(problem); return {RIGHT}")
    first, again, other = (distinct.trial(telling, seed=s).log.split("\n")[:3] for s in (1, 1, 2))
    assert first == again != other and len({*first}) == 3


def test_harbor_names_the_files_that_its_reference_changes_and_leaves_that_behind(root, tmp_path):
    two = {"environment/docker-compose.yaml": "services: {main: {}, database: {}}"}
    write(root / "tasks/words", HARBOR), write(root / "tasks/two", HARBOR | two)
    done = import_path(root, tmp_path / "suite")
    task = settings(tmp_path / "suite/words")
    assert (
        "several services" in done.skipped["two"]
        and not (tmp_path / "suite/words/solution").exists()
    )
    assert (task["edit"], task["metric"], task["exact"]) == (
        ["environment/words.txt"],
        "word_count",
        True,
    )
    assert task["anchors"]["optimum"] == 1 and "/app/words.txt" in task["goal"]


def test_ai4ai_keeps_each_phases_assets_apart(root, monkeypatch):
    monkeypatch.setenv("AI4AI_ASSET_STORE", "/store")
    task = settings(import_path(write(root, AI4AI)).task)
    seen = task["share"], task["public"]["hidden"], task["sealed"]["hidden"]
    assert seen == tuple([f"/store/task/data/{name}"] for name in ("train", "fast", "final"))
    assert (task["direction"], task["sealed"]["direction"]) == ("max", "min")


@pytest.mark.parametrize("output", [None, "suite"])
def test_fml_scores_validation_and_then_test(root, tmp_path, output):
    done = import_path(write(root, FML), output and tmp_path / output)
    assert "setup.py" in done.skipped["Toy_unset"]
    assert settings(done.tasks[0].task)["anchors"] == {
        "uninformative": 50,
        "optimum": 0,
        "beatable": True,
    }
    with rig(done.tasks[0].task) as task:
        scores = [task.trial("GUESS = 4", split=split).score for split in ("public", "sealed")]
    assert scores == [1, 3]


def test_a_competition_is_graded_on_rows_that_the_search_did_not_see(root, tmp_path):
    task = tmp_path / "toy"
    import_path(write(root, MLE) / "mlebench/competitions/toy-sign", task)
    parts = [
        (task / f"answers/{name}.csv").read_text().split()[1:] for name in ("public", "sealed")
    ]
    assert [*map(len, parts)] == [60, 140] and not {*parts[0]} & {*parts[1]}
    with rig(task) as trying:
        short = trying.trial("open('submission.csv', 'w').write('id,large\\n000,1\\n')")
        nosy = trying.trial(f"open({str(root / 'data/toy-sign/prepared/private/test.csv')!r})")
    assert short.status == "invalid" and "answers are" not in short.log and nosy.status == "crashed"
    git(task, "init", "-q"), git(task, "add", "."), git(task, "commit", "-qm", "first")
    right = """
        rows = [line.split(",") for line in open("data/test.csv").read().split()[1:]]
        open("submission.csv", "w").write("id,large\\n" + "".join(f"{i},{int(int(x) > 45)}\\n" for i, x in rows))
        """
    result = api.judge(task=write(task, {"solution.py": right}), pairs=3)
    assert (result.verdict, result.holds_for) == ("improved", "new_data")
    assert (result.metrics["medal"].original, result.metrics["medal"].result) == (0, 3)


def test_a_leaderboard_that_was_not_fetched_is_named(root):
    pointer = {
        "mlebench/competitions/toy-sign/leaderboard.csv": "version 1\noid sha256:0\nsize 1\n"
    }
    with pytest.raises(InputError, match=r"toy-sign: .*git lfs pull"):
        import_path(write(root, MLE | pointer))
