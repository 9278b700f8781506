"""Jumar's agents on the simulation. Prints one JSON line for each run.

These are the bundled agents' own files, on the real kernel. To save time, trials and the proposer
are function calls, and agents are not sandboxed.

Usage: with_jumar.py [ARM ...] [--landscapes NAME ...] [--seeds 20] [--first-seed 0]
"""

import argparse
import itertools
import json
import random
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from simulation import LANDSCAPES, NOISES, TRIALS, original, reply, true_value
from support.memory import Bench, MemoryMeasure, MemoryModel, bundled, task

from jumar._kernel.protocols import Outcome

CLIMBER = bundled("climber")
# Each replaces one name: where, which, and by what.
ABLATIONS = {
    "no optimism": (CLIMBER.parents, "OPTIMISM", 1e-9),
    "no carrying": (CLIMBER.parents, "MOST_CARRIED", 0),
    "no neutral drift": (CLIMBER.parents, "DRIFT_AFTER", 10**9),
    "never leaving a line": (CLIMBER.parents, "LEAVE_AFTER", 10**9),
    "no numeric optimiser": (CLIMBER.constants, "AFTER", 10**9),
}
ARMS = ("climber", "aide", "best-of-n", *ABLATIONS)


class Landscape(MemoryMeasure):
    def measure(self, order, meter):
        program = order.files.get("program.py", "")
        if "CHANGES = [" not in program:
            return Outcome(status="crashed", reason="It does not parse.")
        return Outcome(score=self.score(program, order.seed))


def bench(agent, landscape, noise, seed, *, shared=0.0, model=None, slots=1, **limits):
    """`shared` is the part of the noise's variance that all programs have in common on a seed."""
    numbers = itertools.count()

    def score(program, trial_seed):
        common, own = (
            random.Random(f"{trial_seed} {key}").gauss(0, noise) for key in ("", program)
        )
        luck = shared**0.5 * common + (1 - shared) ** 0.5 * own
        return true_value(landscape, program, seed) + luck

    return Bench.of(
        agent.step,
        choose=getattr(agent, "choose", None),
        measure=Landscape(score, slots),
        model=model or MemoryModel(lambda prompt: reply(prompt.text, seed, next(numbers))),
        on=task(original={"program.py": original(landscape)}, pairs=3),
        seed=seed,
        **(limits or {"trials": TRIALS}),
    )


def gain(run, landscape, seed):
    submitted = run.run().submitted
    return true_value(landscape, run.state.files(submitted)["program.py"], seed)


def search(arm, landscape, noise, seed, shared):
    agent = bundled(arm) if arm in ("aide", "best-of-n") else CLIMBER
    with patch.object(*ABLATIONS[arm]) if arm in ABLATIONS else nullcontext():
        return gain(bench(agent, landscape, noise, seed, shared=shared), landscape, seed)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("arms", nargs="*", default=ARMS)
    parser.add_argument("--landscapes", nargs="*", default=[*LANDSCAPES, "constants"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--shared", type=float, default=0.0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    for arm, seed, landscape, noise in itertools.product(
        options.arms, seeds, options.landscapes, NOISES
    ):
        cell = {"agent": arm, "landscape": landscape, "noise": noise, "seed": seed}
        print(
            json.dumps(cell | {"true": search(arm, landscape, noise, seed, options.shared)}),
            flush=True,
        )
