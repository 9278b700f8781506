"""How often the verdict says `improved`, in simulation.

Each verdict is a whole run of the real kernel (preflight, plan, looks and all) on an in-memory
task whose truth is known. Usage: calibration.py [VERDICTS_PER_CASE] [PART_OF_A_CASE'S_NAME]
"""

import itertools
import math
import random
import statistics
import sys
from collections import Counter
from pathlib import Path

from scipy.stats import binomtest

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.memory import Bench, MemoryMeasure, proposing, task, wander

from jumar import InputError
from jumar._kernel.protocols import Outcome
from jumar._kernel.task import Objective

SEALED = {"sealed": Objective("score", "max")}
PINNED = {"program": {"train.py": "seed(0)"}}
CRASH = Outcome(status="crashed", reason="simulated")


def normal(rng):
    return rng.gauss(0, 1)


def skewed(rng):
    """Log-normal, moved to mean 0 and variance 1, with its long tail on the bad side."""
    return (math.exp(0.5) - rng.lognormvariate(0, 1)) / math.sqrt(math.e * (math.e - 1))


def heavy(rng):
    """Student's t with three degrees of freedom, at variance 1."""
    return rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2))


def diverging(rng):
    """A little better 19 times in 20, and far worse otherwise: no better on average."""
    return rng.gauss(0, 1) + (-19 if rng.random() < 0.05 else 1)


def noise(original, submission=None, gain=0.0):
    return lambda rng: lambda x, order: (submission or original)(rng) + gain if x else original(rng)


def crashing(rng):
    def score(x, order):
        return CRASH if order.split == "sealed" and rng.random() < 0.05 else normal(rng)

    return score


def drifting(rng):
    """A machine that warms up or cools down, and also wanders."""
    slope, steps = rng.gauss(0, 0.5), itertools.accumulate(iter(lambda: rng.gauss(0, 0.5), None))
    clock = itertools.count()
    return lambda x, order: slope * next(clock) + next(steps) + normal(rng)


def itemised(size, *, flips=0.0, jitter=0.0, seen_best_of=1):
    """0/1 items of varied difficulty. Each program has its own luck on each, on every seed."""

    def make(rng):
        chances = {split: [rng.random() for _ in range(size)] for split in ("public", "sealed")}

        def draw(split, tries):
            luck = ([rng.random() < p for p in chances[split]] for _ in range(tries))
            return max(luck, key=sum)

        luck = {
            (x, split): draw(split, seen_best_of if x and split == "public" else 1)
            for x in (0, 1)
            for split in chances
        }

        def score(x, order):
            shift = rng.gauss(0, jitter)
            values = [(right != (rng.random() < flips)) + shift for right in luck[x, order.split]]
            items = {f"{order.split}{at}": value for at, value in enumerate(values)}
            return Outcome(score=statistics.fmean(values), items=items)

        return score

    return make


def pinned(rng):
    """The luckiest of 50 edits that only reshuffle a fixed random stream; reruns only jitter."""
    luck = [normal(rng), max(normal(rng) for _ in range(50))]
    return lambda x, order: luck[int(x)] + rng.gauss(0, 0.05)


NO_GAIN = {
    "normal noise": (noise(normal), {}),
    "skewed noise on both sides": (noise(skewed), {}),
    "heavy-tailed noise on both sides": (noise(heavy), {}),
    "a submission three times as noisy": (noise(normal, lambda rng: 3 * normal(rng)), {}),
    "5% crashes on both sides": (crashing, SEALED),
    "drifting timings": (drifting, {"noise": "reruns"}),
    "20 sealed 0/1 items": (itemised(20), SEALED),
    "20 sealed 0/1 items, 10% flipping with the seed": (itemised(20, flips=0.1), SEALED),
    "a pinned seed, best of 50": (pinned, PINNED),
    "50 items that the search saw, best of 50": (itemised(50, seen_best_of=50), {}),
    "the same, with jitter between seeds": (itemised(50, seen_best_of=50, jitter=0.005), {}),
    "normal noise, a plan of 3 pairs": (noise(normal), {"pairs": 3}),
}
GAIN = {
    "2 s.d., normal noise": (noise(normal, gain=2), {}),
    "2 s.d., skewed noise": (noise(skewed, gain=2), {}),
    "2 s.d., heavy-tailed noise": (noise(heavy, gain=2), {}),
    "1 s.d., normal noise": (noise(normal, gain=1), {}),
}
LIMITS = {
    "only the submission's noise is skewed": (noise(normal, lambda rng: 3 * skewed(rng)), {}),
    "the submission diverges one time in 20": (noise(normal, diverging), {}),
}


def verdict(name, make, changes, seed):
    """Submit candidate 1. Where it stands for the best of 50, the search also tries 49 others."""
    score, others = make(random.Random(f"{name} {seed}")), 49 * ("jitter" in name)
    return Bench.of(
        proposing(1, *(f"0 #{n}" for n in range(others))),
        measure=MemoryMeasure(score),
        on=task(**changes),
        choose=lambda lab: lab.candidate(1),
        seed=seed,
    ).run()


def rate(name, make, changes, size):
    results = []
    for seed in itertools.count():
        try:
            results.append(verdict(name, make, changes, seed))
        except InputError:  # preflight met two crashes in a row, so there was no verdict
            continue
        if len(results) == size:
            break
    improved = sum(result.verdict == "improved" for result in results)
    low, high = binomtest(improved, size).proportion_ci()
    pairs = statistics.fmean(result.pairs for result in results)
    print(f"| {name} | {improved / size:.1%} ({low:.1%} to {high:.1%}) | {pairs:.1f} |", flush=True)


def whole_searches():
    def search(seed):
        rng = random.Random(f"search {seed}")
        return Bench.of(
            wander, measure=MemoryMeasure(lambda x, order: normal(rng)), seed=seed
        ).run()

    results = [search(seed) for seed in range(40)]
    luckiest = statistics.fmean(
        max(max(c.scores) for c in r.candidates if c.scores) for r in results
    )
    tally = dict(Counter(result.verdict for result in results))
    print(f"\n40 searches of 100 trials on pure noise: {tally}; luckiest score {luckiest:.1f} s.d.")


if __name__ == "__main__":
    size, wanted = int((sys.argv[1:] or [2000])[0]), "".join(sys.argv[2:3])
    for title, cases in (("No true gain", NO_GAIN), ("A true gain", GAIN), ("Limits", LIMITS)):
        print(f"\n| {title} | `improved` (95% interval) | Mean pairs |\n|---|---|---|")
        for name, (make, changes) in cases.items():
            if wanted in name:
                rate(name, make, changes, size)
    whole_searches()
