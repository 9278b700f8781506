"""How busy the slots are: with a slow model, and, in simulation, with 256 of them.

The simulation has the real kernel, ledger, model client and sandboxed agents. Its trials sleep.
"""

import random
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from rig import EVALUATOR, cpu_of, ledger_of, make_task, records, search, search_trials, serve

from jumar._kernel import loop
from jumar._kernel.budget import Limits
from jumar._kernel.protocols import Outcome
from jumar._project.config import load
from jumar._runs import create
from jumar._runs.create import new_run_on, take_snapshot
from jumar._runs.folder import RunFolder
from jumar._runs.parts import BUNDLED_AGENTS
from jumar._runs.run import Callbacks, opened
from jumar._runs.search_run import SearchRun
from jumar._runs.settings import Placement, Settings


def report(what, ledger, slots, seconds):
    """`seconds` gives the time for which a trial held its slot."""
    spans = [(at - seconds(trial), at) for at, trial in search_trials(ledger)]

    def busy(start, end):
        inside = sum(max(min(b, end) - max(a, start), 0) for a, b in spans)
        return inside / (end - start) / slots

    first, last = records(ledger, "StepBegan")[0][0], spans[-1][1]
    middle = busy(first + (last - first) / 4, last - (last - first) / 4)
    print(
        f"{what}: {busy(first, last):.1%} busy over the whole search of {last - first:.0f} s, "
        f"{middle:.1%} in its middle half (target 90%)",
        flush=True,
    )


def slow_model(folder, slots, trials, *flags):
    make_task(folder, f"import time\ntime.sleep(0.5)\n{EVALUATOR}")
    cpu_of([*search(serve(2.0), trials, slots), *flags], folder)
    what = f"2 s calls, 0.5 s trials, {slots} slots, {trials} trials {' '.join(flags)}"
    report(what.strip(), ledger_of(folder), slots, lambda trial: trial["seconds"])


class Sleeping:
    slots = 256

    def verify(self, meter):
        return []

    def measure(self, order, meter):
        try:
            value = float(order.files["program.py"].split()[-1])
        except ValueError:
            return Outcome(status="crashed", reason="It is no program.")
        luck = random.Random(order.seed)
        time.sleep(seconds := luck.uniform(8, 12))
        return Outcome(score=luck.gauss(-abs(value - 0.5), 0.05), seconds=seconds)


def many_slots(root, trials):
    config, limits = load(make_task(root) / "jumar.toml", {}), Limits(trials=trials)
    folder = RunFolder.create(root)
    create.copy_agent(BUNDLED_AGENTS / "climber", folder.agent)
    settings = Settings(model="m", base_url=serve(), workers=1)
    new_run_on(take_snapshot(folder, config), settings, limits, 0).write(folder.ledger)
    with (
        opened(folder, SearchRun) as run,
        run.parts(limits, Placement(), Callbacks(watch=print)) as parts,
    ):
        loop.run(run.state, replace(parts, measure=Sleeping()), limits)
    what = f"{Sleeping.slots} simulated slots, 10 s trials, {trials} trials"
    report(what, folder.ledger, Sleeping.slots, lambda trial: trial["seconds"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as place:
        if "model" in (wanted := sys.argv[1:] or ["model", "slots"]):
            slow_model(Path(place, "a"), 2, 300)
            slow_model(Path(place, "b"), 2, 30)
            slow_model(Path(place, "c"), 2, 30, "--no-overlap")
        if "slots" in wanted:
            many_slots(Path(place, "d"), 10_000)
