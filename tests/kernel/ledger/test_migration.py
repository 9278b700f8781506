"""Format 1 becomes format 2. `tests/stored` opens whole runs of it; these are its corners."""

import json
import sqlite3
from contextlib import closing

import pytest
from support.memory import MemoryMeasure, task
from support.private.kernel import (
    Budget,
    CallBegan,
    Ledger,
    Limits,
    Measured,
    Objective,
    Started,
    State,
    Trials,
)
from support.private.trials import read_outcome

from jumar import JumarError


def format_1(file, log="", calls=()):
    """A run whose original scored 800, with no unit recorded."""
    with closing(Ledger(file)) as ledger:
        detail = ledger.put(json.dumps({"score": 800, "metrics": {}, "log": log}))
        where = {"candidate": 0, "phase": "preflight", "split": "public", "seed": 9}
        found = {"status": "ok", "reason": None, "score": 800, "seconds": 1, "wall": 1, "cost": 0}
        began = [
            CallBegan(call=number, model=model, prompt=ledger.put(prompt), held=1)
            for number, (model, prompt) in enumerate(calls)
        ]
        started = Started(task=task(public=Objective("time", "min")), limits=Limits(), seed=0)
        State.begin(ledger, started, Measured(**where, **found, detail=detail), *began)
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 1")
    return file


@pytest.mark.parametrize(
    ("log", "later", "score"),
    [("", ["700 ms"], 700), ("", ["900 ms", "1.5 s"], 1500), ("time: 800 ms\n", ["1.5 s"], 1500)],
)
def test_a_unit_comes_from_the_log_or_else_from_the_originals_next_trial(
    tmp_path, log, later, score
):
    measure = MemoryMeasure(lambda x, order: read_outcome([f"time: {later[order.seed]}"], "time"))
    trials = Trials(State(Ledger(format_1(tmp_path / "ledger", log))), measure)
    found = [trials.run(Budget(Limits()), 0, "search", "public", n) for n in range(len(later))]
    assert found[-1].score == score


def test_accounts_and_inner_runs_get_their_own_fields_once(tmp_path):
    calls = [('"run" "a \\"b\\"" openai:x', "?"), ("inner run", '["inner/a.sqlite", 0.5]')]
    file = format_1(tmp_path / "ledger", calls=calls)
    for _ in range(2):
        with closing(Ledger(file)) as ledger:
            paid, inner = State(ledger).calls
        assert (paid.account, paid.model) == (("run", 'a "b"'), "openai:x")
        assert inner.extra == {"ledger": "inner/a.sqlite", "spent": 0.5}


def test_a_migration_that_fails_changes_nothing(tmp_path):
    file = format_1(tmp_path / "ledger", calls=[('"run" x', "?"), ("inner run", "damaged")])
    with closing(sqlite3.connect(file)) as database:
        before = list(database.iterdump())
        with pytest.raises(JumarError, match="damaged"):
            Ledger(file)
        assert list(database.iterdump()) == before
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
