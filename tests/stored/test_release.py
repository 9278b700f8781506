"""A release's runs open and carry on. Each archive is what `make_release.py` wrote with one."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import kills
from support.server import whole
from support.stored import assert_holds
from support.tasks import jumar, write

import jumar as api

ARCHIVES = sorted(Path(__file__).parent.glob("release-*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def stored(request, tmp_path):
    # The `data` filter refuses the killed run's link to its temporary folder.
    shutil.unpack_archive(request.param, tmp_path, filter="tar")
    return tmp_path.resolve()


def readings(stored, kind):
    text = (stored / f"{kind}.json").read_text()
    return json.loads(text.replace("@HERE@", json.dumps(str(stored))[1:-1]))


def served(root, server):
    """The run in `root`, pointed at this server: its own port may be taken on this machine."""
    run = kills.Victim(root, [])
    with closing(sqlite3.connect(run.ledger)) as db, db:
        (started,) = db.execute("SELECT data FROM records WHERE kind = 'Started'").fetchone()
        moved = re.sub(r"http://127\.0\.0\.1:\d+", server.host, started)
        db.execute("UPDATE records SET data = ? WHERE kind = 'Started'", [moved])
    return run


def length(ledger):
    with closing(sqlite3.connect(ledger)) as db:
        return db.execute("SELECT count(*) FROM records").fetchone()


def quality(number):
    return whole(kills.SCRIPT.replace("=10", f"={number}"))


def added(run, before, kind, **fields):
    assert [name for name, _ in run.records()[: len(before)]] == [name for name, _ in before]
    return kills.of_kind(run.records()[len(before) :], kind, **fields)


@pytest.mark.parametrize("kind", ["judged", "killed", "overseen"])
def test_it_reads_as_it_did(stored, kind):
    for command, then in readings(stored, kind):
        assert_holds(jumar(stored / kind, *command, "--json").json, then)
    assert jumar(stored / kind, "report", "-o", "page.html").status == 0


def test_a_judged_change_is_not_measured_again_and_can_be_applied(stored):
    run = kills.Victim(stored / "judged", [])
    before = run.records()
    assert jumar(run.root, "resume", "--json").json["verdict"] == "improved"
    assert "no search to extend" in jumar(run.root, "resume", "--trials", 5).err
    assert not added(run, before, "Measured")
    assert jumar(run.root, "apply").status == 0
    assert "QUALITY=90" in (run.root / "train.sh").read_text()


def test_a_killed_run_asks_its_lost_question_again_and_reaches_a_verdict(stored, serve):
    server = serve(*(quality(n) for n in range(100, 400, 30)))
    run = served(stored / "killed", server)
    api.runs(run.root)  # which migrates its records
    before = run.records()
    began, ended = (kills.of_kind(before, kind) for kind in ("CallBegan", "CallEnded"))
    assert (len(began), len(ended), kills.stage(before)) == (3, 2, "search")

    result = run.finish()
    assert added(run, before, "CallBegan")[0]["origin"] == began[-1]["origin"]
    assert (result["verdict"], result["trials"]) == ("improved", 6)
    assert result["submitted"] > 2
    assert result["cost"] > readings(stored, "killed")[0][1]["cost"]


def test_an_extended_run_keeps_its_notes_hints_and_approvals(stored, serve):
    server = serve(quality(120), quality(150))
    server.labels = '["loss"]'
    run = served(stored / "overseen", server)
    before = run.records()
    result = jumar(run.root, "resume", "--trials", 3, "--json", input=b"n\ny\n").json
    assert json.loads(server.requests[0].text) == {"steps": 4, "hints": ["Raise the quality."]}
    assert [one["approved"] for one in added(run, before, "Reviewed")] == [False, True]
    assert (result["verdict"], result["verdict_number"], result["submitted"]) == ("improved", 2, 5)
    assert (result["interventions"], result["label"]["labels"]) == (6, ["loss"])


def test_stored_cells_are_reused_until_their_data_changes(stored):
    root, ((command, then),) = stored / "bench", readings(stored, "bench")

    def ledgers():
        return {file: length(file) for file in root.rglob("ledger.sqlite")}

    before = ledgers()
    assert_holds(jumar(root, *command, "--json").json, then)
    assert ledgers() == before and len(before) == 4

    write(root, {"suite/linked/large.bin": bytes([1]) * (9 << 20)})
    rows = jumar(root, *command, "--seeds", 3, "--json").json["runs"]
    assert [row for row in rows if row in then["runs"]] == then["runs"][1::2]
    assert [len(api.runs(root / "suite" / name)) for name in ("linked", "small")] == [5, 3]


def test_a_cells_run_can_be_extended(stored):
    result = jumar(stored / "bench/suite/linked", "resume", "--trials", 3, "--json").json
    assert (result["verdict_number"], result["original"]) == (2, 90) and result["result"] < 80
