"""Killing a real Jumar, and checking what it left."""

import hashlib
import os
import random
import re
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from json import loads
from pathlib import Path

import psutil

from support.server import block
from support.tasks import JUMAR, gone, jumar, toml, until, write

SCRIPT = """\
QUALITY=10
echo "loss: $((5000 - 10 * QUALITY + (JUMAR_SEED + QUALITY * QUALITY) % 41))"
"""


def task(root, pairs=5):
    """A shell script, since a trial of it takes a few milliseconds."""
    config = toml(
        edit="train.sh",
        public='run = "sh -e train.sh"',
        rest=f'[sealed]\nrun = "sh -e train.sh"\nfiles = ["test.txt"]\n[verdict]\npairs = {pairs}',
    )
    return write(root, {"train.sh": SCRIPT, "test.txt": "sealed\n", "jumar.toml": config})


def reply(request):
    """Gains, near ties, crashes and unusable edits, as a function of the whole prompt."""
    draw = random.Random(hashlib.sha256(request.text.encode()).digest())
    line, quality = re.findall(r"^(QUALITY=(\d+).*)$", request.text, re.MULTILINE)[0]
    kind = draw.random()
    if kind < 0.15:
        return block("no such line", "nothing")
    if kind < 0.3:
        return block(line, f"QUALITY={quality}; exit {draw.randrange(1, 100)}")
    return block(line, f"QUALITY={int(quality) + draw.choice([1, 2, 20, 30, 40])}")


@dataclass
class Victim:
    """One run of the task in `root`, with a temporary folder of its own."""

    root: Path
    flags: list

    @property
    def temporary(self):
        (folder := self.root.with_name(f"{self.root.name}-tmp")).mkdir(exist_ok=True)
        return folder

    @property
    def environment(self):
        return {**os.environ, "TMPDIR": str(self.temporary)}

    @property
    def ledger(self):
        return next(self.root.glob(".jumar/runs/*/ledger.sqlite"), None)

    @property
    def arguments(self):
        """A Jumar that was killed before it had a ledger has left nothing to resume."""
        fresh = ["run", *map(str, self.flags), "--workers", "1", "--seed", "1"]
        return ["resume"] if self.ledger else fresh

    def records(self):
        """Read-only, so that recovering the ledger's log is left to Jumar."""
        if not self.ledger:
            return []
        with closing(sqlite3.connect(f"{self.ledger.as_uri()}?mode=ro", uri=True)) as db:
            rows = db.execute("SELECT kind, data FROM records ORDER BY id").fetchall()
        return [(kind, loads(data)) for kind, data in rows]

    def scratches(self):
        return set(self.temporary.glob("jumar-*"))

    def kill(self, when, delay=0.0):
        """Start or resume, and SIGKILL `delay` after `when(records)`. False if it ended first."""
        before, stale, family = self.records(), self.scratches(), []
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command, deadline = [*JUMAR, *self.arguments], time.monotonic() + 120
        with subprocess.Popen(command, cwd=self.root, env=self.environment, **quiet) as process:
            try:
                while not when(seen := self.records()) and process.poll() is None:
                    assert time.monotonic() < deadline, "the moment never came"
                    time.sleep(0.003)
                time.sleep(delay)
                if process.poll() is None:
                    psutil.Process(process.pid).suspend()  # so that it starts no uncounted child
                    family = psutil.Process(process.pid).children(recursive=True)
            finally:
                process.kill()
        assert process.returncode in (0, -9), f"Jumar exited with status {process.returncode}"
        until(lambda: gone(family) and not self.workers(), 30)
        after = self.records()
        assert after[: len(seen)] == seen and after[: len(before)] == before, "records were lost"
        if len(after) > len(before):
            assert not stale & self.scratches(), "an old scratch folder was not swept"
        assert_nothing_repeated(after)
        return process.returncode != 0

    def workers(self):
        """Processes in this run's workspaces, whoever their parent now is."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if Path(process.cwd()).is_relative_to(self.temporary):
                    found.append(process)
        return found

    def finish(self):
        before = self.records()
        result = jumar(self.root, *self.arguments, "--json", env=self.environment).json
        after = self.records()
        assert after[: len(before)] == before, "records were lost"
        assert_nothing_repeated(after)
        assert [kind for kind, _ in after].count("Judged") == 1
        assert not self.scratches(), "a scratch folder was not swept"
        assert not self.workers(), "a process was left"
        return result


def of_kind(records, wanted, **fields):
    return [data for kind, data in records if kind == wanted and fields.items() <= data.items()]


def answered(records):
    """The prompt and the reply of each call that has one."""
    prompts = {call["call"]: call["prompt"] for call in of_kind(records, "CallBegan")}
    return [(prompts[c["call"]], c["reply"]) for c in of_kind(records, "CallEnded") if c["reply"]]


def trials(records):
    fields = ("candidate", "phase", "split", "seed", "status", "score")
    return [tuple(trial[field] for field in fields) for trial in of_kind(records, "Measured")]


def assert_nothing_repeated(records):
    calls = {call["call"]: tuple(call["origin"] or ()) for call in of_kind(records, "CallBegan")}
    paid = [calls[c["call"]] for c in of_kind(records, "CallEnded") if c["reply"]]
    for name, keys in (("reply", paid), ("trial", [trial[:4] for trial in trials(records)])):
        assert max(Counter(keys).values(), default=1) == 1, f"a {name} was repeated"
    assert len(of_kind(records, "Submitted")) <= 1, "the verdict had a second try"


def story(records):
    """All that must not depend on whether the run was broken."""
    kinds = {kind: of_kind(records, kind) for kind in ("Proposed", "Submitted", "Judged")}
    for verdict in kinds["Judged"]:  # but for what the clock says
        del verdict["metrics"]
        verdict["message"] = re.sub(r"; but it .*?(?=\. )", "", verdict["message"])
    return {**kinds, "trials": trials(records), "replies": answered(records)}


def stage(records):
    kinds = {kind for kind, _ in records}
    marks = {"Judged": "exit", "Submitted": "verdict", "Planned": "search", "Started": "preflight"}
    return next((name for kind, name in marks.items() if kind in kinds), "start-up")
