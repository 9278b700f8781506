"""`jumar bench run`, on a suite of the user's own."""

import pytest
from support.server import Raw, block
from support.tasks import jumar, simple, write

import jumar as api
from jumar._bench.grid import plan_cells
from jumar._project.suites import members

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
