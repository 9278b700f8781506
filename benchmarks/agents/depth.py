"""What it costs climber to have several steps in flight, on the simulation's additive landscape."""

import statistics
import time

from with_jumar import CLIMBER, bench, gain

NOISE, SEEDS = 0.1, 20


def found(trials, steps, seed):
    run = bench(CLIMBER, "additive", NOISE, seed, slots=steps, trials=trials)
    score = run.parts.measure.score

    def slowly(program, trial_seed):
        time.sleep(0.005 * (steps - 1))  # so that they really are in flight together
        return score(program, trial_seed)

    run.parts.measure.score = slowly
    return gain(run, "additive", seed)


for trials, many in ((30, (2,)), (150, (8, 10))):
    alone = statistics.fmean(found(trials, 1, seed) for seed in range(SEEDS))
    for steps in many:
        mean = statistics.fmean(found(trials, steps, seed) for seed in range(SEEDS))
        print(f"{trials} trials, {steps} in flight: {mean:.1f} of {alone:.1f}, {mean / alone:.0%}")
