"""A finished result is never lost, and no run is stuck for good."""

import os
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest
from support.memory import Bench, MemoryMeasure, MemoryModel, proposing
from support.private.kernel import InfrastructureError, ModelSilent
from support.private.verdict import labels
from support.server import Raw, block, whole
from support.tasks import JUMAR, jumar, simple, started, toml, until, write

import jumar as api

SCRIPT = {"a.sh": "X=9\necho loss: $X\n"}


def shell(root, top="", **files):
    return write(
        root,
        {
            **SCRIPT,
            "jumar.toml": toml(f"exact = true\n{top}", 'run = "sh a.sh"', edit="a.sh"),
            **files,
        },
    )


def run(root, **options):
    agent = "def step(lab):\n    lab.propose(lab.best, {'a.sh': 'echo loss: 1'})"
    return api.run(
        root, agent=write(root.parent / "agent", {"agent.py": agent}), trials=1, **options
    )


def test_a_verdict_stands_while_its_extension_is_unfinished(root, serve):
    server = serve(block("X=9", "X=1"), Raw(401))
    first = api.run(shell(root), model="scripted", base_url=server.url, trials=1)
    assert jumar(root, "resume", "--trials", 5).status == 1
    shown = api.show(task=root)
    assert (shown.verdict, shown.gain) == ("improved", first.gain) and "extended" in shown.caveats[
        0
    ]
    assert jumar(root, "report").status == 0 and "X=1" in api.diff(task=root)
    assert api.apply(task=root) == [root / "a.sh"]


def test_a_stopped_run_is_judged_as_it_is_without_its_model(root, serve):
    server = serve(block("X=9", "X=1"), Raw(401))
    stopped = jumar(shell(root), "run", *server.flags, "--trials", 5, "--workers", 1)
    assert stopped.status == 1 and "--trials 1`" in stopped.err
    asked = len(server.requests)
    result = jumar(root, "resume", "--trials", 1, "--json").json
    assert (result["verdict"], result["gain"], len(server.requests)) == ("improved", 8, asked)


@pytest.mark.parametrize("down", [False, True])
def test_an_outage_that_only_one_candidate_meets_is_its_own_failure(monkeypatch, down):
    def score(x, order):
        if x == 7 or (down and len(measure.orders) > 8):
            with measure.meter.call("model", "prompt", 0.0):
                raise InfrastructureError("HTTP 500")
        return x

    monkeypatch.setattr("jumar._kernel.trials._OUTAGE_PAUSES", (0, 0, 0))
    bench = Bench.of(proposing(7, 3), measure=(measure := MemoryMeasure(score)))
    if down:
        with pytest.raises(api.JumarError, match="cannot run at present"):
            bench.run()
        assert bench.state.search_trials == 0
    else:
        result = bench.run()
        assert (result.submitted, result.candidates[1].status) == (2, "crashed")


@pytest.mark.parametrize("down", [False, True])
def test_a_leader_whose_prompt_always_fails_is_judged(down):
    def reply(prompt):
        if prompt.user == "5" or (down and "OK" in prompt.user):
            raise ModelSilent("HTTP 500")
        return whole("5")

    def step(lab):
        lab.propose(lab.best, lab.ask(lab.best.files["x"].strip()))

    bench = Bench.of(step, model=MemoryModel(reply), measure=MemoryMeasure(lambda x, _: x))
    if down:
        with pytest.raises(api.JumarError, match="5 steps in a row failed"):
            bench.run()
    else:
        result = bench.run()
        assert (result.submitted, result.stopped_by) == (1, "stalled")


def test_a_coding_agent_that_changes_nothing_is_paid_twice(root):
    result = api.run(shell(root), agent_command="""echo '{"total_cost_usd": 0.25}'""", trials=1)
    assert (result.stopped_by, result.cost) == ("stalled", 0.5)


def test_the_verdict_is_shown_before_the_label_is_asked_for(root, serve, monkeypatch):
    released, server = threading.Event(), serve(block("X=9", "X=1"))
    server.labels = lambda request: released.wait(120) and Raw(400)
    with started(shell(root), "run", *server.flags, "--trials", 1) as process:
        assert any(line.startswith("Verdict: improved") for line in process.stderr)
    monkeypatch.setattr(labels, "SECONDS", 0.1)
    server = serve(block("X=9", "X=1"))
    server.labels = lambda request: released.wait(120) and Raw(400)
    assert api.run(root, model="scripted", base_url=server.url, trials=1).label.by == "syntax"
    released.set()


@pytest.mark.parametrize("damage", ["noise", "empty", "record"])
def test_a_damaged_ledger_or_look_leaves_the_other_runs_working(root, damage):
    first, second = run(shell(root)), run(root)
    ledger = root / ".jumar/runs" / first.run / "ledger.sqlite"
    if damage == "record":
        with closing(sqlite3.connect(ledger)) as database, database:
            database.execute("UPDATE records SET data = '{' WHERE id = 2")
    else:
        ledger.write_bytes(b"noise" * 1000 * (damage == "noise"))
    before = ledger.read_bytes()
    write(root, {".jumar/looks/x.json": "", ".jumar/attempts/x.json": ""})
    listed = jumar(root, "runs", "--json")
    assert [one["run"] for one in listed.json["runs"]] == [second.run] and first.run in listed.err
    assert jumar(root, "show", "1").status == 1 and ledger.read_bytes() == before
    assert run(root).verdict == "improved"


def test_a_run_can_be_read_in_a_read_only_folder(root):
    run(shell(root))
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && cd "$0" && exec "$@"'
    read_only = ["unshare", "-Urm", "sh", "-c", script, root]
    if subprocess.run([*read_only, "true"], capture_output=True).returncode:
        pytest.skip("no read-only mount can be made here")
    for command in (["show"], ["runs"], ["diff"], ["report", "-o", root.parent / "page.md"]):
        environment = {**os.environ, "XDG_STATE_HOME": str(root.parent)}
        subprocess.run(
            [*read_only, *JUMAR, *command], check=True, capture_output=True, env=environment
        )


def test_unchanged_data_is_stored_once_with_its_own_time(root):
    program = {"a.sh": "echo loss: $(stat -c %Y data.bin)"}
    for moment in (1000, 2000):
        os.utime(
            shell(root, **program, **{"data.bin": bytes(100_000)}) / "data.bin", (moment, moment)
        )
        assert run(root).original == moment
    assert len({copy.stat().st_ino for copy in root.glob(".jumar/runs/*/task/data.bin")}) == 1
    write(root, {"data.bin": b"\1" * 100_000})
    run(root)
    assert {c.read_bytes()[0] for c in root.glob(".jumar/runs/*/task/data.bin")} == {0, 1}


def test_clean_removes_what_a_killed_check_left_and_no_run(root):
    kept = run(shell(root))
    with started(write(root, {"a.sh": "sleep 100"}), "check") as process:
        scratch = until(lambda: [p.resolve() for p in root.glob(".jumar/checks/*/scratch/")])[0]
        assert jumar(root, "clean", "--json").json == {"removed": []}
        process.kill()
        process.wait()
    assert len(jumar(root, "clean", "--json").json["removed"]) == 2
    assert not scratch.exists() and not any((root / ".jumar/checks").iterdir())
    assert api.show(task=root).run == kept.run


@pytest.mark.parametrize("place", ["table", "../shared"])
def test_a_shared_file_that_changes_stops_the_run(root, serve, place):
    data = {"table": "table", "../shared": "../shared/deep/table"}[place]

    def change(request):
        write(root, {data: "other"})
        return block("1.0", "2.0")

    simple(root, {data: "first"}, top=f'share = ["{place}"]')
    with pytest.raises(api.InputError, match=f"{place[-5:]} has changed"):
        api.run(root, model="scripted", base_url=serve(change).url, trials=1)
    assert api.show(task=root).verdict is None
