"""A cheap and a strong simulated model together, against the strong one alone.

The cheap one costs a tenth. It has the strong one's chance of a good edit, times each of SKILLS.
"""

import itertools
import random
import statistics

from simulation import effect
from with_jumar import CLIMBER, MemoryModel, bench, gain

SEEDS, NOISE, SKILLS = 10, 0.3, (0.2, 0.5)


class Pair:
    effort = None

    def __init__(self, seed, skill):
        numbers, rng = itertools.count(), random.Random(seed)

        def edit(skill):
            change = f"c{seed}_{next(numbers)}"
            while effect(change) > 0 and rng.random() > skill:
                change = next(c for n in numbers if effect(c := f"c{seed}_{n}") <= 0)
            return f'Do {change}.\n<<<<<<< SEARCH\n]\n=======\n    "{change}",\n]\n>>>>>>> REPLACE'

        self.models = MemoryModel(lambda _: edit(1), 0.1), MemoryModel(lambda _: edit(skill), 0.01)

    def ask(self, prompt, meter):
        return self.models[prompt.model].ask(prompt, meter)


def search(seed, skill, models, **limits):
    run = bench(CLIMBER, "additive", NOISE, seed, model=Pair(seed, skill), **limits)
    return gain(run.searching(models=models), "additive", seed), run.state.spent


def mean(*arguments, **limits):
    found = [search(seed, *arguments, **limits) for seed in range(SEEDS)]
    return [*map(statistics.fmean, zip(*found, strict=True))]


alone, cost = mean(1, 1, trials=100)
for skill in SKILLS:
    for limits in ({"trials": 100}, {"trials": 300, "cost": cost / 2}):
        both, paid = mean(skill, 2, **limits)
        print(f"skill {skill}, {limits}: {both / alone:.0%} of the gain, for {paid / cost:.0%}")
