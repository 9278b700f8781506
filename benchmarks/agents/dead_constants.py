"""`tuner` on simulated tasks with dead constants: the trials that it wastes, and what it gains.

    uv run python benchmarks/agents/dead_constants.py [AGENT_FOLDER]

Five constants have an effect, and the best values gain 10. Another 30 have none: the source shows
that (`unread`), or only a trial can (`hidden`). A wasted trial measures a candidate that differs
from its parent in dead constants only, so probes count too.
"""

import math
import random
import re
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support.memory import Bench, MemoryMeasure, bundled, load, task
from support.private.kernel import Outcome

SEEDS, TRIALS, NOISE = 20, 30, 0.3
LIVE = {"lr": (0.01, 4), "dropout": (0.3, 2), "batch_size": (64, 2), "clip": (2.0, 1), "k": (12, 1)}
"""Each one's first value, and the most that it can gain."""


class Simulated(MemoryMeasure):
    def __init__(self, seed, luck):
        super().__init__()
        self.rng, self.luck = random.Random(seed), luck
        factors = {name: self.rng.choice([2.5, 0.4]) for name in LIVE} | {"dropout": 0.4}
        self.best = {name: LIVE[name][0] * factor for name, factor in factors.items()}

    def gain(self, files):
        values = live(files)
        misses = {n: math.log(max(values[n], 1e-3) / self.best[n], 2.5) for n in LIVE}
        return sum(LIVE[name][1] * (1 - abs(miss)) for name, miss in misses.items())

    def measure(self, order, meter):
        if len(values := live(order.files)) < len(LIVE):
            return Outcome(status="crashed")
        seeded = random.Random(f"{values} {order.seed}").gauss(0, NOISE)
        noise = {"none": 0, "seeded": seeded, "unrepeatable": self.rng.gauss(0, NOISE)}
        return Outcome(score=self.gain(order.files) + noise[self.luck])


def live(files):
    found = re.findall(r"(?m)^(\w+) = (\S+)$", files["train.py"])
    return {name: float(value) for name, value in found if name in LIVE}


def source(dead, rng):
    """Half of the dead are at the top among the live, and half are a function's arguments."""
    extra = [(f"option_{n}", rng.choice([0.05, 2.5, 6, 48])) for n in range(30 * (dead != "none"))]
    top = [*((name, value) for name, (value, _) in LIVE.items()), *extra[:15]]
    rng.shuffle(top)
    read = [name for name, _ in top if name in LIVE or dead == "hidden"]
    lines = [
        *(f"{name} = {value}" for name, value in top),
        f"def other():\n    return build({', '.join(f'{n}={v}' for n, v in extra[15:])})",
        f"fit({', '.join(read)}{', other' * (dead == 'hidden')})",
    ]
    return "\n".join(lines) + "\n"


def one_run(agent, dead, luck, seed):
    measure, files = Simulated(seed, luck), {"train.py": source(dead, random.Random(seed))}
    on, choose = task(original=files, pairs=6), getattr(agent, "choose", None)
    run = Bench.of(agent.step, choose=choose, measure=measure, on=on, seed=seed, trials=TRIALS)
    submitted, state = run.run().submitted, run.state
    wasted = sum(
        trial.phase == "search"
        for one in state.proposals[1:]
        if live(state.files(one.candidate)) == live(state.files(one.parent))
        for trial in state.trials[one.candidate]
    )
    return wasted / TRIALS, measure.gain(state.files(submitted))


agent = load(Path(sys.argv[1]), "other") if sys.argv[1:] else bundled("tuner")
print("| Dead | Noise | Wasted | Gain | Its standard error |\n|---|---|---|---|---|")
for dead in ("none", "unread", "hidden"):
    for luck in ("none", "seeded", "unrepeatable") if dead == "hidden" else ("seeded",):
        wasted, gains = zip(*(one_run(agent, dead, luck, n) for n in range(SEEDS)), strict=True)
        mean, error = statistics.fmean(gains), statistics.stdev(gains) / SEEDS**0.5
        print(f"| {dead} | {luck} | {statistics.fmean(wasted):.0%} | {mean:.1f} | {error:.1f} |")
