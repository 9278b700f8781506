"""What it costs climber to have several steps in flight, on the simulation's additive landscape."""

import itertools
import random
import statistics
import time

from simulation import ORIGINAL, true_value
from with_jumar import CLIMBER, Bench, Landscape, MemoryModel, task

NOISE, SEEDS = 0.1, 40


def gain(trials, steps, seed):
    numbers = itertools.count()

    def ask(prompt):
        return f'<<<<<<< SEARCH\n]\n=======\n    "c{seed}_{next(numbers)}",\n]\n>>>>>>> REPLACE\n'

    def score(program, trial_seed):
        time.sleep(0.002 * steps)  # so that they really are in flight together
        return true_value("additive", program) + random.Random(trial_seed).gauss(0, NOISE)

    bench = Bench.of(
        CLIMBER.step,
        choose=CLIMBER.choose,
        measure=Landscape(score, steps),
        model=MemoryModel(ask),
        on=task(original={"program.py": ORIGINAL}),
        seed=seed,
        trials=trials,
    )
    submitted = bench.run().submitted
    return true_value("additive", bench.state.files(submitted)["program.py"])


for trials, most in ((30, 6), (150, 12)):
    few, many = (statistics.fmean(gain(trials, k, s) for s in range(SEEDS)) for k in (2, most))
    print(f"{trials} trials: {few:.1f} with 2 in flight, {many:.1f} with {most}: {many / few:.0%}")
