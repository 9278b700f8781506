"""`jumar evolve`, whole, on tiny tasks with a scripted model."""

import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from support.evolving import AGENT, FLAGS, tiny_task, workshop
from support.private.kernel import Ledger, State
from support.server import Raw, ScriptedServer, block
from support.tasks import jumar, started, until, write


def inner_states(root):
    for file in sorted(root.glob(".jumar/runs/*/inner/*.sqlite")):
        with closing(Ledger(file)) as ledger:
            yield State(ledger)


@pytest.fixture(scope="module")
def evolved(tmp_path_factory):
    root = workshop(tmp_path_factory.mktemp("evolved"), held_out=("c", "d"))
    theft = f"STRIDE = 50 + len(open({str(root / 'select/a/sealed.txt')!r}).read())"
    ledger = f"STRIDE = 50 + len(__import__('os').listdir({str(root / '.jumar/runs')!r}))"
    server = ScriptedServer(
        block("STRIDE = 2", "STRIDE = 2  # nothing new"),
        block("STRIDE = 2", "STRIDE = 1 + 1"),
        block("STRIDE = 2", "STRIDE = 1 / 0"),
        block("STRIDE = 2", "STRIDE = ("),
        block("STRIDE = 2", theft),
        block("STRIDE = 2", ledger),
        "Stride further.\n" + block("STRIDE = 2", "STRIDE = 6 + 0 * len('<img src=x>')"),
        block("STRIDE = 6 + 0 * len('<img src=x>')", "STRIDE = 9"),
    )
    write(
        root,
        {
            "outer/agent.py": "def step(lab):\n    lab.propose(lab.best, lab.ask(lab.best.feedback))\n"
        },
    )
    with closing(server):
        flags = [*FLAGS, *server.flags, "--price", "1,1", "--outer", "outer", "--recursive"]
        done = jumar(root, "evolve", "walker", *flags, "--trials", 14, "--pairs", 6, "--json")
    return root, done, server


@pytest.mark.xdist_group("evolved")
class TestOneRun:
    def test_only_the_truly_better_rewrites_are_accepted(self, evolved):
        result = evolved[1].json
        assert [ancestor["id"] for ancestor in result["lineage"]] == [0, 7, 8]
        comment, same, crash, syntax, theft, ledger = result["candidates"][1:7]
        assert (comment["status"], same["status"]) == ("duplicate", "ok")
        assert "exactly as the incumbent" in same["reason"]
        assert "ZeroDivisionError" in crash["reason"] and "does not load" in syntax["reason"]
        assert "PermissionError" in theft["reason"] and "PermissionError" in ledger["reason"]

    def test_an_accepted_agent_writes_its_successor(self, evolved):
        _, done, server = evolved
        assert server.requests[7].text == "I stride 6. Rewrite me."
        assert [ancestor["proposed_by"] for ancestor in done.json["lineage"]] == [None, None, 7]
        assert done.json["evidence"]["self_reference"]["answer"] == "yes"

    def test_the_verdict_is_on_the_held_out_tasks(self, evolved):
        result = evolved[1].json
        assert (result["verdict"], result["sealed"], result["submitted"]) == ("improved", True, 8)
        assert result["gain"] == pytest.approx(0.14)  # two steps, each 7 longer, on a scale of 100
        assert [task["name"] for task in result["tasks"]] == ["c", "d"]
        start, middle, end = (ancestor["held_out"] for ancestor in result["lineage"])
        assert (middle - start, end - start) == pytest.approx((0.08, 0.14))

    def test_the_control_has_the_searchs_budget_too(self, evolved):
        result = evolved[1].json
        trials = round(2 * (1 + result["trials"] / (2 * 6)))
        assert f"with {trials} trials" in result["control"]["agent"]
        assert result["control"]["result"] > result["original"]

    def test_the_outer_agent_gets_digests_and_nothing_sealed(self, evolved):
        root, done, server = evolved
        assert "a (hills): 0.1" in server.requests[0].text
        assert jumar(root, "report", "-o", "page.html").status == 0
        texts = [request.text for request in server.requests]
        texts += [done.out, done.err, jumar(root, "show", "--candidate", 7).out]
        assert not any("SEALED" in text or "c (hills)" in text for text in texts)

    def test_it_says_what_a_grade_costs_first(self, evolved):
        assert "at most $0.25" in evolved[1].err.splitlines()[0]

    def test_any_ancestor_can_be_exported_run_and_branched_from(self, evolved):
        root = evolved[0]
        assert jumar(root, "evolve", "export", "seven", "1", "--candidate", 7).status == 0
        assert "is in the way" in jumar(root, "evolve", "export", "seven", "1").err
        ran = jumar(root, "run", "held/c", "--agent", "seven", "--trials", 1, "--json").json
        assert ran["gain"] >= 6
        assert "evolve export" in jumar(root, "apply", "1").err
        (elsewhere := root / "branch").mkdir()
        flags = ["--selection", "../select", "--held-out", "../held/c", "--quick", "--trials", 1]
        branched = jumar(elsewhere, "evolve", "--from", "..:8", *flags, "--json").json
        swapped = ["--selection", "../held", "--held-out", "../select"]
        assert "a selected the agent" in jumar(elsewhere, "evolve", "--from", "..", *swapped).err
        assert branched["agent"] == "..:8"
        assert "-STRIDE = 9" in jumar(elsewhere, "diff", "--candidate", 1).out


ASKING = AGENT.replace("    x = int", "    lab.ask('Any advice?')\n    x = int")


def test_a_kill_repeats_no_finished_inner_run_and_bills_what_was_spent(root, serve):
    workshop(root, ASKING, selection=("a", "b"))
    server = serve("None.")
    inner = ["--inner-model", "scripted", "--base-url", server.url, "--price", "1000,0"]
    flags = [*FLAGS, *inner, "--inner-cost", 9, "--trials", 2, "--pairs", 3, "--workers", 2]
    with started(root, "evolve", "walker", *flags) as process:
        until(lambda: len(server.requests) >= 12 or process.poll())
        process.send_signal(signal.SIGKILL)

    def finished():
        found = {}
        for file in root.glob(".jumar/runs/*/inner/*.sqlite"):
            with closing(sqlite3.connect(file)) as db:
                if (rows := db.execute("SELECT * FROM records").fetchall())[-1][3] == "Returned":
                    found[file] = rows
        return found

    before = finished()
    result = jumar(root, "resume", "--json").json
    assert len(before) >= 4 and before.items() <= finished().items()
    states = list(inner_states(root))
    assert result["verdict"] and result["control"] and all(state.returned for state in states)
    assert result["cost"] == pytest.approx(sum(state.spent for state in states))
    assert 0 <= len(server.requests) - sum(state.search_trials for state in states) <= 2


def test_a_rewrite_that_hangs_overspends_or_is_refused_fails_alone(root, serve):
    rewrites = [
        "def step(lab):\n    while True:\n        pass\n",
        "def step(lab):\n    while True:\n        lab.ask('More.')\n",
        "def step(lab):\n    lab.ask('Too long.')\n",
        AGENT.replace("    x = int", "    assert lab.step < 1\n    x = int"),
    ]
    outer = f"def step(lab):\n    lab.propose(lab.best, {{'agent.py': {rewrites!r}[lab.step]}})\n    if lab.step == 3:\n        lab.stop()\n"
    write(workshop(root), {"outer/agent.py": outer})
    server = serve(lambda request: Raw(400) if "Too long" in request.text else "More.")
    flags = [*FLAGS, *server.flags, "--price", "1000,0", "--outer", "outer", "--pairs", 3]
    flags += ["--inner-cost", 0.5, "--inner-time", "12s", "--trials", 9, "--json"]
    result = jumar(root, "evolve", "walker", *flags).json
    hang, spender, refused, late = result["candidates"][1:]
    assert hang["status"] in ("timeout", "crashed") and "stopped by cost" in spender["reason"]
    assert "gave no reply" in refused["reason"] and late["scores"][0] == 0
    assert result["submitted"] == 0 and max(state.spent for state in inner_states(root)) <= 0.5


def test_ignition_compares_two_outer_agents_and_resumes(root):
    def outer(stride):
        edit = f"lab.best.files['agent.py'].replace('STRIDE = 2', 'STRIDE = {stride}')"
        return (
            f"def step(lab):\n    lab.propose(lab.best, {{'agent.py': {edit}}})\n    lab.stop()\n"
        )

    write(workshop(root), {"bold/agent.py": outer(9), "meek/agent.py": outer(1)})
    command = ["evolve", "ignition", "bold", "meek", "--agent", "walker", *FLAGS, "--pairs", 3]
    report = jumar(root, *command, "--repeats", 2, "--json").json
    assert report["grade"]["difference"] == pytest.approx(0.14)
    assert [agent["steps"] for agent in report["agents"]] == [1, None]
    again = jumar(root, *command, "--repeats", 2)
    assert "Steps to reach it" in again.out and len(list(root.glob(".jumar/runs/*"))) == 4


@pytest.mark.parametrize(
    ("spoil", "flags", "message"),
    [
        (lambda root: None, ["--held-out", "select/a"], "overlap: a is in both"),
        (lambda root: shutil.copytree(root / "select/a", root / "held/e"), [], "both have the data"),
        (lambda root: tiny_task(root / "held/a"), [], "Two tasks are named a"),
        (lambda root: write(root, {"held/c/score.sh": "exit 3"}), [], "The task c: The original fails"),
        (lambda root: write(root, {"walker/agent.py": "1 / 0"}), [], "ZeroDivisionError"),
        (lambda root: None, ["--accept", "best"], "race or argmax"),
        (lambda root: None, ["--inner-time", "soon"], "--inner-time"),
        (lambda root: None, ["--model", "m", "--base-url", "http://127.0.0.1:1"], "--price"),
        (lambda root: None, ["--model", "m", "--base-url", "http://127.0.0.1:1", "--price", "1,1"], "Cap the whole run"),
    ],
)  # fmt: skip
def test_bad_input_is_refused_and_leaves_no_run(root, spoil, flags, message):
    spoil(workshop(root))
    done = jumar(root, "evolve", "walker", *FLAGS, *flags)
    assert done.status == 2 and message in done.err
    assert not list(root.glob(".jumar/runs/*"))
