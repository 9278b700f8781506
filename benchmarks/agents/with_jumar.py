"""Jumar's agents on the simulation. Prints one JSON line for each run.

These are the bundled agents' own files, on the real kernel, asking the simulated proposer over
HTTP. To save time, trials are function calls and agents are not sandboxed.

Usage: with_jumar.py [ARM ...] [--seeds 20] [--first-seed 0]
"""

import argparse
import json
import random
import sys
import urllib.request
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from simulation import LANDSCAPES, NOISES, ORIGINAL, TRIALS, serve, true_value
from support.memory import Bench, MemoryMeasure, MemoryModel, bundled, task

from jumar import Lab
from jumar._kernel.protocols import Outcome


def luckiest(lab):
    return max((c for c in lab.candidates if c.ok), key=lambda c: max(c.scores))


def own_best(view, strategy):
    pool = [c for c in view.recent if c.ok and c.tags.get("strategy") == strategy]
    return max(pool, key=lambda c: c.gain, default=view.best)


CLIMBER = bundled("climber")
# Each replaces one name: where, which, and by what.
ABLATIONS = {
    "no re-measurement": (Lab, "settle", lambda lab, candidate: None),
    "the luckiest final pick": (CLIMBER, "choose", luckiest),
    "no median penalty": (CLIMBER, "MEDIAN_PENALTY", 0),
    "no neutral drift": (CLIMBER.parents, "DRIFT_AFTER", 10**9),
    "never leaving a line": (CLIMBER.parents, "LEAVE_AFTER", 10**9),
    "always the strategy's own best": (CLIMBER.parents, "pick_parent", own_best),
}
ARMS = ("climber", "aide", "best-of-n", *ABLATIONS)


class Landscape(MemoryMeasure):
    def measure(self, order, meter):
        program = order.files.get("program.py", "")
        if not program.startswith("CHANGES"):
            return Outcome(status="crashed", reason="It does not parse.")
        return Outcome(score=self.score(program, order.seed))


def search(server, arm, landscape, noise, seed, trials=TRIALS):
    def ask(prompt):
        messages = [
            {"role": "system", "content": prompt.system},
            {"role": "user", "content": prompt.user},
        ]
        url = f"{server}/{ARMS.index(arm)}-{landscape}-{noise}-{trials}/{seed}/v1/chat/completions"
        with urllib.request.urlopen(url, json.dumps({"messages": messages}).encode()) as reply:
            return json.load(reply)["choices"][0]["message"]["content"]

    def score(program, trial_seed):
        return true_value(landscape, program) + random.Random(f"{trial_seed} {program}").gauss(
            0, noise
        )

    agent = bundled(arm) if arm in ("aide", "best-of-n") else CLIMBER
    model = MemoryModel(ask)
    bench = Bench.of(
        agent.step,
        choose=getattr(agent, "choose", None),
        measure=Landscape(score),
        model=model,
        on=task(original={"program.py": ORIGINAL}),
        seed=seed,
        trials=trials,
    )
    with patch.object(*ABLATIONS[arm]) if arm in ABLATIONS else nullcontext():
        result = bench.run()
    program = bench.state.files(result.submitted)["program.py"]
    return {"true": true_value(landscape, program), "reported": result.gain}, model.prompts


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("arms", nargs="*", default=ARMS)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    options, server = parser.parse_args(), serve()
    for arm in options.arms:
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            for landscape in LANDSCAPES:
                for noise in NOISES:
                    cell = {"agent": arm, "landscape": landscape, "noise": noise, "seed": seed}
                    print(
                        json.dumps(cell | search(server, arm, landscape, noise, seed)[0]),
                        flush=True,
                    )
