"""`jumar mcp`, through the SDK's own client."""

from contextlib import contextmanager

import psutil
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from support.tasks import JUMAR, TRAIN, jumar, simple, write

import jumar as api

ITEMS = """\
import json, random
QUALITY = 1.0
rows = [random.Random(row).gauss(0, 1) + abs(5 - QUALITY) * (1 + len(row) / 9) for row in open("rows")]
print(json.dumps({"loss": sum(rows) / len(rows), "items": rows}))
"""


class Refused(Exception):
    pass


@contextmanager
def served():
    server = StdioServerParameters(command=JUMAR[0], args=[*JUMAR[1:], "mcp"])
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):

        def call(tool, **arguments):
            reply = portal.call(client.call_tool, tool, arguments)
            if reply.is_error:
                raise Refused(reply.content[0].text)
            told = reply.structured_content
            if tool in ("begin", "try_edit", "submit") and "wait" not in arguments:
                while told["stage"].startswith("running"):
                    told = call("watch", run=told["run"])
            return told

        call.tools = portal.call(client.list_tools).tools
        yield call


@pytest.fixture(scope="module")
def call():
    with served() as call:
        yield call


def at(quality):
    return {"train.py": TRAIN.replace("= 1.0", f"= {quality}")}


def test_the_skill_names_only_tools_that_exist_and_each_is_described(call, tmp_path):
    skill = jumar(tmp_path, "mcp", "--skill").out
    assert skill.startswith("---\nname: jumar\n")
    assert all(tool.description for tool in call.tools)
    assert {tool.name for tool in call.tools if f"`{tool.name}`" not in skill} == {"diff"}


def test_an_agent_sets_up_a_task_tries_its_edits_and_gets_a_verdict(call, tmp_path):
    task = str(write(tmp_path, {"train.py": TRAIN, "other.py": "print('acc', 1)\n"}))
    given = {"edit": ["train.py"], "eval": "python train.py", "metric": "loss", "direction": "min"}
    call("init", task=task, **given)
    file = tmp_path / "jumar.toml"
    file.write_text("protect = []\n" + file.read_text())
    assert call("check", task=task)["original"] == pytest.approx(4, abs=0.1)

    run = call("begin", task=task, trials=12)["run"]
    write(tmp_path, {"train.py": "1 / 0\n"})
    failed = call("try_edit", run=run, idea="Divide")["latest"][-1]
    assert (failed["status"], "ZeroDivisionError" in failed["log"]) == ("crashed", True)
    write(tmp_path, at(3))
    assert call("try_edit", run=run, idea="Three")["best"] == 2
    told = call("try_edit", run=run, idea="Four", files=at(4), parent=2)
    assert (told["best"], "verdict" in told) == (3, False)
    with pytest.raises(Refused, match="no score"):
        call("submit", run=run, candidate=1)

    told = call("submit", run=run)
    assert (told["stage"], told["verdict"], told["submitted"]) == ("finished", "improved", 3)
    call("apply", run=run)
    assert (tmp_path / "train.py").read_text() == at(4)["train.py"]
    with pytest.raises(Refused, match="not waiting"):
        call("try_edit", run=run, idea="Late")


def test_the_budget_holds_and_the_agent_still_chooses(call, tmp_path):
    run = call("begin", task=str(simple(tmp_path)), trials=2)["run"]
    told = call("try_edit", run=run, idea="Two", files=at(2))
    while told["trials_left"]:
        told = call("try_edit", run=run, idea="Three", files=at(3))
    with pytest.raises(Refused, match="Submit"):
        call("try_edit", run=run, idea="Four", files=at(4))
    assert call("submit", run=run, candidate=1)["submitted"] == 1
    assert api.show(run).trials == 2


def test_no_verdict_claims_that_data_was_sealed_from_the_agent(call, tmp_path):
    rows = {name: "".join(f"{name}{n}\n" for n in range(200)) for name in ("rows", "held")}
    sealed = '[sealed]\nfiles = ["held"]\nrun = "python train.py held"'
    code = ITEMS.replace('"rows"', '(__import__("sys").argv + ["rows"])[1]')
    simple(tmp_path, {"train.py": code, **rows}, rest=sealed)
    run = call("begin", task=str(tmp_path))["run"]
    for quality in (2, 3):
        call(
            "try_edit",
            run=run,
            idea="More",
            files={"train.py": code.replace("= 1.0", f"= {quality}")},
        )
    told = call("submit", run=run)
    other = api.judge(run, candidate=1, task=tmp_path).to_dict()
    for result in (told, other):
        assert (result["verdict"], result["holds_for"], result["sealed"]) == (
            "better_here",
            "this_data",
            False,
        )
        assert any("could read all of your files" in caveat for caveat in result["caveats"])
    assert other["evidence"]["held_out_transfer"]["answer"] != "yes"


def test_a_search_is_started_hinted_cancelled_and_resumed(call, tmp_path):
    run = call("start", task=str(simple(tmp_path)), trials=100_000)["run"]
    assert call("hint", run=run, text="Try 5.")["stage"].startswith("running")
    while not call("watch", run=run, wait=0.2)["latest"]:
        pass
    assert call("cancel", run=run)["stage"] == "stopped"
    result = api.resume(run, trials=api.show(run).trials + 2)
    assert (result.verdict is not None, result.interventions) == (True, 1)


def test_bad_input_is_named(call, tmp_path):
    with pytest.raises(Refused, match=r"There is no jumar\.toml"):
        call("begin", task=str(tmp_path))
    with pytest.raises(Refused, match="no such run"):
        call("cancel", run=str(tmp_path))


def test_a_run_outlives_its_client_and_can_be_judged(tmp_path):
    before = {*psutil.Process().children(recursive=True)}
    with served() as call:
        run = call("begin", task=str(simple(tmp_path)))["run"]
        call("try_edit", run=run, idea="Three", files=at(3))
        started = {*psutil.Process().children(recursive=True)} - before
    assert psutil.wait_procs(started, timeout=60)[1] == []
    assert (api.resume(run).verdict, api.show(run).submitted) == ("improved", 1)


def test_a_run_is_cancelled_whether_it_waits_for_a_trial_or_for_a_choice(call, tmp_path):
    run = call("begin", task=str(simple(tmp_path / "spent")), trials=1)["run"]
    assert call("try_edit", run=run, idea="Three", files=at(3))["trials_left"] == 0
    assert call("cancel", run=run)["stage"] == "stopped"
    assert api.resume(run).submitted == 1

    run = call("begin", task=str(simple(tmp_path / "busy")))["run"]
    call("try_edit", run=run, idea="Three", files=at(3))
    call(
        "try_edit",
        run=run,
        idea="Sleep",
        files={"train.py": "import time\ntime.sleep(600)\n"},
        wait=0,
    )
    while len(api.show(run).candidates) < 3:
        call("watch", run=run, wait=0.1)
    assert call("cancel", run=run)["stage"] == "stopped"
    assert api.resume(run).submitted == 1
