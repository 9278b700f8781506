"""The page of a run with 5,000 candidates: its size, and how soon it is usable in Chromium.

The candidates are synthetic, added to a real run's ledger, with texts that compress poorly.
"""

import json
import random
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.browser import browser_page
from support.tasks import TRAIN, simple

import jumar
from jumar._kernel.protocols import Outcome
from jumar._kernel.records import CallBegan, CallEnded, Measured, Proposed
from jumar._project.store import find_run
from jumar._runs import opened


def grow(state, size):
    rng, put = random.Random(0), state.ledger.put

    def words(count):
        return " ".join(rng.randbytes(3).hex() for _ in range(count))

    for key in range(len(state.proposals), size):
        call, score = len(state.calls), rng.gauss(4 - key / 2000, 0.3)
        files = {"train.py": put(f"{TRAIN}# {words(20)}\n")}
        outcome = Outcome(score=score, log=words(200))
        trial = {"status": "ok", "reason": None, "score": score, "seconds": 1, "wall": 1, "cost": 0}
        for record in (
            CallBegan(call=call, model="m", prompt=put(words(700)), held=0.01, origin=(key, 1)),
            CallEnded(call=call, cost=0.01, reply=put(words(200))),
            Proposed(
                candidate=key,
                parent=max(0, key - rng.randint(1, 40)),
                files=files,
                idea=words(12),
                origin=(key, 2),
            ),
            Measured(
                candidate=key,
                phase="search",
                split="public",
                seed=key,
                detail=put(json.dumps(vars(outcome))),
                **trial,
            ),
        ):
            state.record(record)


def seconds_until_usable(file):
    with browser_page() as page:
        began = time.monotonic()
        page.goto(file.as_uri())
        page.wait_for_selector("body[data-ready]")
        seconds = time.monotonic() - began
        page.click("#rows tr:nth-child(2)")
        page.wait_for_selector("#story .added")
        return seconds


with tempfile.TemporaryDirectory() as name:
    root = simple(Path(name))
    jumar.run(root, trials=5)
    jumar.report(root / "small.html", task=root)
    with opened(find_run(None, root)) as run:
        grow(run.state, 5000)
    jumar.report(root / "large.html", task=root)
    small, large = (seconds_until_usable(root / f"{size}.html") for size in ("small", "large"))
    print(f"{(root / 'large.html').stat().st_size / 1e6:.1f} MB, usable after {large:.2f} s:")
    print(f"{large / small:.1f} times as long as the page of a run of five trials ({small:.2f} s)")
