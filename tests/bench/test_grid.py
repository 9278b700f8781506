"""`jumar bench run`, on a suite of the user's own."""

import json
import os
import subprocess
import threading
from contextlib import chdir

import pytest
from support.private.bench import plan_cells
from support.private.cli import app
from support.private.project import members
from support.server import Raw, block
from support.tasks import JUMAR, jumar, simple, toml, write
from typer.testing import CliRunner

import jumar as api

ANCHORED = (
    '[verdict]\npairs = 3\n[anchors]\nuninformative = 8\noptimum = 0\n[bench]\nfamily = "toy"'
)
BETTER = block("QUALITY = 1.0", "QUALITY = 3.0")


def test_a_grid_is_scored_and_resumed_and_an_outage_is_missing(root, serve):
    for name in ("one", "two"):
        simple(root / "suite" / name, rest=ANCHORED)
    write(root, {"broken/agent.py": "def step(lab):\n    1 / 0"})
    server = serve(Raw(401), BETTER)
    flags = ["bench", "run", "suite", "--agent", "climber", "--agent", "./broken", *server.flags]
    flags += ["--trials", 1, "--workers", 1, "--json", "--csv", "out.csv"]

    climber, broken = jumar(root, *flags).json["leaderboard"]
    assert (climber["missing"], list(climber["tasks"])) == (1, ["two"])
    assert climber["score"] == pytest.approx(0.1 + 0.9 * 2 / 4, abs=0.01)
    assert (broken["score"], broken["missing"]) == (0, 0)

    again = jumar(root, *flags).json
    assert (again["missing"], again["leaderboard"][0]["pass@k"]) == (0, {"1": 1})
    assert again["leaderboard"][0]["tasks"]["two"] == climber["score"]
    assert (len(server.requests), len(api.runs(root / "suite/one"))) == (3, 2)
    write(
        root,
        {
            "anchors.csv": "task,direction,uninformative,shipped,optimum\none,min,8,4,0\ntwo,min,8,4,0"
        },
    )
    rescored = jumar(
        root, "bench", "score", "out.csv", "--anchors", "anchors.csv", "--by", "system", "--json"
    )
    assert rescored.json["groups"] == pytest.approx(
        {e["system"]: e["score"] for e in again["leaderboard"]}
    )
    assert jumar(root, "bench", "list", "suite", "--json").json["tasks"][0] == {
        "name": "one",
        "suite": "suite",
        "family": "toy",
    }


def test_a_cell_is_another_once_the_agents_or_the_tasks_code_changes(root):
    write(simple(root, rest=ANCHORED), {"../agent/agent.py": "one"})

    def pointer():
        (cell,) = plan_cells(
            root, members([str(root)]), ([str(root.parent / "agent")], [], [], 1), {}
        )
        return cell.pointer(root)

    pointers = [pointer(), pointer()]
    for change in ({"../agent/agent.py": "two"}, {"helper.py": ""}):
        write(root, change)
        pointers.append(pointer())
    assert len(set(pointers)) == 3


TIES = """
def step(lab):
    lab.propose(lab.best, {"train.py": lab.best.files["train.py"].replace("1.0", "1.00001")})

def choose(lab):
    return lab.candidate(1)
"""
GRID = ["bench", "run", ".", "--agent", "../agent", "--trials", "1", "--workers", "1", "--json"]


def test_the_flag_caps_the_pairs_of_every_verdict(root):
    write(simple(root, rest=ANCHORED.replace("= 3", "= 30")), {"../agent/agent.py": TIES})
    jumar(root, *GRID, "--pairs", 4)
    assert jumar(root, "show", "--json").json["pairs"] == 4
    assert "pairs" in jumar(root, *GRID, "--pairs", 2).err


def reading(root, file, top="", public=""):
    """A task whose loss is the number in `file`, less what the script takes off."""
    config = toml(top, f'run = "sh train.sh"\n{public}', ANCHORED, "train.sh")
    script = f'echo "loss: $(($(head -n1 {file}) - ${{OFF:-0}} - 0))"\n'
    agent = "def step(lab):\n    lab.propose(lab.best, {'train.sh': lab.best.files['train.sh'].replace('- 0', '- 1')})"
    return write(root, {"jumar.toml": config, "train.sh": script, "../agent/agent.py": agent})


def measured(root):
    """The original's loss in the grid's one row, and how many runs there have been."""
    with chdir(root):
        done = CliRunner().invoke(app, GRID, catch_exceptions=False)
    return json.loads(done.stdout)["runs"][0]["shipped"], len(api.runs(root))


@pytest.mark.parametrize(
    ("read", "changed", "top", "padding"),
    [
        ("data.txt", "data.txt", "", 0),
        (".data/n", ".data/n", "", 0),
        ("large.txt", "large.txt", "", 9 << 20),
        ("data/n", "data/n", 'share = ["data"]', 0),
        ("@/data/n", "../data/n", 'share = ["../data"]', 0),
        ("made.txt", "../raw.txt", 'prepare = "cp ../raw.txt made.txt"', 0),
    ],
)
def test_a_cell_is_measured_again_only_when_its_data_changes(root, read, changed, top, padding):
    reading(root, read.replace("@", str(root.parent)), top)
    for loss, runs in ((4, 1), (4, 1), (6, 2)):
        write(root, {changed: b"%d\n" % loss + bytes(padding)})
        assert measured(root) == (loss, runs)


def test_a_cell_depends_on_variables_modes_and_all_of_its_agent(root, monkeypatch):
    write(reading(root, "n", 'env = ["OFF"]'), {"n": "6\n"})
    monkeypatch.setenv("OFF", "1")
    assert measured(root) == (5, 1)
    monkeypatch.setenv("OFF", "2")
    assert measured(root) == (4, 2)
    (root / "n").chmod(0o755)
    assert measured(root) == (4, 3)
    write(root, {"../agent/.prompts/one.txt": "Be bold."})
    assert measured(root) == (4, 4)


@pytest.mark.parametrize("name", ["settings.yaml", ".tools/settings.py"])
def test_a_file_that_holds_a_key_is_compared_without_it(root, name):
    reading(root, "n")
    for key, size, runs in (("aB3", 1, 1), ("Zq7", 1, 1), ("Zq7", 2, 2)):
        secret = f"sk-ant-api03-{key}x9Lm2Qw8Rt5Yp1Kd4Hs6Vn0Jc7Fg3Ue"
        lines = [f'api_key = "{secret}"', *(f"layer_{at} = {size}" for at in range(30))]
        text = "\n".join(lines).replace(" =", ":" if name.endswith("yaml") else " =")
        write(root, {"n": "4\n", name: text, "../agent/.secrets/api_key.txt": secret})
        assert measured(root) == (4, runs)


def test_a_cell_with_no_marks_is_reused_if_its_shared_files_are_older(root):
    write(reading(root, "data/n", 'share = ["data"]'), {"data/n": "4\n"})
    assert measured(root) == (4, 1)
    for later, runs in ((60, 1), (-60, 2)):
        (pointer,) = root.glob("jumar-bench/cells/" + "?" * 16 + ".json")
        pointer.write_text(json.dumps({"format": 1, "run": json.loads(pointer.read_text())["run"]}))
        os.utime(pointer, (0, (root / "data/n").stat().st_ctime + later))
        assert measured(root) == (4, runs)


def test_its_own_outputs_are_no_change_and_replace_no_file_of_the_users(root):
    write(reading(root, "n"), {"n": "4\n"})
    for flag in ("--csv", "--report"):
        done = jumar(root, *GRID, flag, "n")
        assert (done.status, (root / "n").read_text(), api.runs(root)) == (2, "4\n", [])
    with (root / "board.json").open("w") as board:
        command = [*JUMAR, *GRID, "--csv", "rows.csv", "--report", "page.html"]
        subprocess.run(command, cwd=root, stdout=board, check=True)
    assert jumar(root, *GRID, "--csv", "rows.csv").status == 0
    assert measured(root) == (4, 1)


@pytest.mark.parametrize(
    ("rest", "message"),
    [("", "under [anchors]"), ("[anchors]\nuninformative = 0\noptimum = 8", "wrong way round")],
)
def test_a_task_needs_sound_anchors_to_join(root, rest, message):
    done = jumar(simple(root, rest=rest), "bench", "run", ".")
    assert (done.status, message in done.err) == (2, True)


@pytest.mark.parametrize(
    ("reply", "by", "mechanism"),
    [
        ('```json\n["hyperparameters", "loss"]\n```', "model", True),
        ("[]", "model", False),
        ('["magic"]', "syntax", False),
    ],
)
def test_the_label_says_who_made_it(root, serve, reply, by, mechanism):
    server = serve(BETTER)
    server.labels = reply
    result = api.run(
        simple(root, rest=ANCHORED), model="m", base_url=server.url, price=(1, 1), trials=1
    )
    assert (result.label.by, result.label.mechanism, result.label.change) == (
        by,
        mechanism,
        "constants",
    )
    assert [candidate.change for candidate in result.candidates] == [None, "constants"]
    assert "+QUALITY = 3.0" in server.label_requests[0].text
    assert result.cost == pytest.approx(2 * 150e-6)


def test_cells_run_side_by_side_in_one_slot_each_after_one_prepare(root, serve):
    both = threading.Barrier(2, timeout=60)
    server = serve(lambda request: (both.wait(), BETTER)[1])
    sealed = '[sealed]\nfiles = ["test.txt"]'
    files = {"test.txt": "sealed rows, more than a few bytes of them"}
    simple(root / "one", files, top='prepare = "echo >> ../prepared"', rest=f"{ANCHORED}\n{sealed}")
    flags = ["--agent", "best-of-n", "--seeds", 2, "--workers", 2, "--trials", 1, "--json"]
    rows = jumar(root, "bench", "run", "one", *flags, *server.flags).json["runs"]
    assert [(row["seed"], row["status"]) for row in rows] == [(0, "ok"), (1, "ok")]
    assert (root / "prepared").read_text() == "\n" and not both.broken
    assert [api.show(row["run"]).verdict_number for row in rows] == [1, 1]


def test_a_folder_with_a_bundled_suites_name_is_not_passed_over(root):
    simple(root / "selection/mine", rest=ANCHORED)
    assert "write ./selection" in jumar(root, "bench", "list", "selection").err
    assert len(jumar(root, "bench", "list", "./selection", "--json").json["tasks"]) == 1
