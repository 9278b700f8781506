"""The page of a run with 5,000 candidates: its size, and how soon it is usable in Chromium.

Usable means that a filter has been typed, a row clicked, and its diff shown, by a script that
begins at once. The charts are drawn before that. A stall is a stretch in which the page can answer
no input.

The candidates are synthetic, added to a real run's ledger, with texts that compress poorly.
"""

import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.browser import browser_page
from support.tasks import TRAIN, simple

import jumar
from jumar._kernel.ledger.records import CallBegan, CallEnded, Measured, Proposed
from jumar._kernel.protocols import Outcome
from jumar._kinds import any_kind
from jumar._runs.folder import find_run
from jumar._runs.run import opened

REPEATS = 5
PAINTED = "performance.getEntriesByName('first-contentful-paint')[0].startTime / 1000"
WATCH = """window.stall = 0;
new PerformanceObserver((tasks) => {
  for (const task of tasks.getEntries()) stall = Math.max(stall, task.duration / 1000);
}).observe({ type: "longtask", buffered: true });"""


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


def timings(file, candidate):
    with browser_page() as page:
        page.add_init_script(WATCH)
        began = time.monotonic()
        page.goto(file.as_uri(), wait_until="commit")
        page.wait_for_selector("body[data-ready]")
        page.fill("#filter", f"{candidate} ok")
        page.click("#rows tr")
        page.wait_for_selector("#details .added")
        usable = time.monotonic() - began
        return page.evaluate(PAINTED), usable, page.evaluate("stall")


with tempfile.TemporaryDirectory() as name:
    root = simple(Path(name))
    first = jumar.run(root, trials=5).candidates[1].id
    jumar.report(root / "small.html", task=root)
    with opened(find_run(None, root), any_kind) as run:
        grow(run.state, 5000)
    jumar.report(root / "large.html", task=root)
    for size, candidate in (("small", first), ("large", 4999)):
        file = root / f"{size}.html"
        print(f"The {size} page, {file.stat().st_size / 1e6:.2f} MB; medians of {REPEATS}:")
        columns = zip(*(timings(file, candidate) for _ in range(REPEATS)), strict=True)
        for what, each in zip(("first paint", "usable", "longest stall"), columns, strict=True):
            print(f"  {what}: {statistics.median(each):.2f} s ({min(each):.2f} to {max(each):.2f})")
