"""From format 1 to format 2. No other code knows of format 1.

Format 1 kept some values in fields that were meant for others, and kept no units.
"""

import json
import re
import sqlite3
import zlib
from hashlib import sha256
from typing import Any

from jumar._kernel.units import dimensions

_ACCOUNT = re.compile(r'("(?:[^"\\]|\\.)*") ')
Json = dict[str, Any]


def migrate(database: sqlite3.Connection) -> None:
    """In one transaction, so that a kill leaves the one format or the other."""
    with database:
        database.execute("BEGIN IMMEDIATE")
        if database.execute("PRAGMA user_version").fetchone() == (
            1,
        ):  # another may have been first
            _rewrite(database)
            database.execute("PRAGMA user_version = 2")


def _rewrite(database: sqlite3.Connection) -> None:
    def text(key: str) -> str:
        (packed,) = database.execute("SELECT zlib FROM texts WHERE hash = ?", (key,)).fetchone()
        return zlib.decompress(packed).decode()

    started: Json = {}
    query = "SELECT id, kind, data FROM records WHERE kind IN ('Started', 'CallBegan', 'Measured')"
    for number, kind, data in database.execute(f"{query} ORDER BY id").fetchall():
        record = json.loads(data)
        if kind == "Started":
            started = record
        elif kind == "CallBegan":
            record["account"] = []
            while account := _ACCOUNT.match(record["model"]):
                record["account"].append(json.loads(account[1]))
                record["model"] = record["model"][account.end() :]
            if record["model"] == "inner run":
                ledger, spent = json.loads(text(record["prompt"]))
                record["extra"] = {"ledger": ledger, "spent": spent}
        else:
            outcome = json.loads(text(record["detail"]))
            detail = json.dumps(_outcome(outcome, record, started)).encode()
            record["detail"] = sha256(detail).hexdigest()
            row = (record["detail"], zlib.compress(detail, 1))
            database.execute("INSERT OR IGNORE INTO texts VALUES (?, ?)", row)
        database.execute("UPDATE records SET data = ? WHERE id = ?", (json.dumps(record), number))


def _outcome(outcome: Json, trial: Json, started: Json) -> Json:
    kind, metrics, task = started["setup"].get("kind"), outcome["metrics"], started["task"]
    if kind == "evolve" and "failed" in metrics:
        limits = {name: metrics.get(name) for name in ("trials", "cost", "time")}
        return outcome | {"metrics": {}, "extra": {"failed": metrics["failed"], "limits": limits}}
    if kind == "research" and trial["split"] == "sealed" and outcome["log"]:
        return outcome | {"log": "", "extra": {"results": json.loads(outcome["log"])}}
    if kind == "research":
        scores: Json = {}
        for key, score in metrics.items():
            model, domain = json.loads(key)
            scores.setdefault(model, {})[domain] = score
        return outcome | {"metrics": {}, "extra": {"scores": scores}}
    objective = (trial["split"] == "sealed" and task["sealed"]) or task["public"]
    values = {**metrics, objective["metric"]: outcome["score"]}
    units = {name: _unit(name, value, outcome["log"]) for name, value in values.items()}
    return {"units": {name: unit for name, unit in units.items() if unit}} | outcome


def _unit(name: str, value: float | None, log: str) -> str | None:
    """Where the log shows it. Otherwise the original's next trial will."""
    line = rf"(?<![\w./@-]){re.escape(name)} ?[:=] *(-?\d++(?:\.\d+)?+) ?(\S++(?: per \w+)?)$"
    for number, unit in reversed(re.findall(line, log, re.MULTILINE)):
        if float(number) == value and dimensions(unit.partition(" ")[0]):
            return str(unit)
    return None
