"""How often the verdict says `improved`, in simulation.

Each verdict is a whole run of the real kernel (preflight, plan, looks and all) on an in-memory
task whose truth is known. Usage: calibration.py [VERDICTS_PER_CASE] [PATTERN_OF_CASES]
"""

import itertools
import json
import math
import random
import re
import statistics
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.memory import Bench, MemoryMeasure, proposing, task, wander

from jumar import InputError
from jumar._kernel.protocols import Outcome
from jumar._kernel.stages import SealedUses
from jumar._kernel.task import Objective
from jumar._trials.metric.read import read_outcome
from jumar._verdict.judge import PairedJudge

SEALED = {"sealed": Objective("score", "max")}
PINNED = {"program": {"train.py": "seed(0)"}}
HALF_PINNED = {"program": {"train.c": 'shuffle(getenv("JUMAR_SEED"));\nsrand(42);'}}
CHEAP = {"pairs": None}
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


def on_sealed_data(draw, jitter=0.01):
    """`draw(generator)` gives the original's and the submission's report. Seeds add only jitter."""

    def make(rng):
        reports = draw(np.random.default_rng(rng.getrandbits(32)))
        outcomes = [read_outcome([json.dumps(report)], "score") for report in reports]

        def score(x, order):
            found, shift = outcomes[int(x)], rng.gauss(0, jitter)
            if order.split == "public":
                return shift
            items = found.items and {key: value + shift for key, value in found.items.items()}
            rescored = found.rescored and [value + shift for value in found.rescored]
            return replace(found, score=found.score + shift, items=items, rescored=rescored)

        return score

    return make


def with_items(values, **more):
    return {"score": values.mean(), "items": values.tolist(), **more}


def auc(generator, better=0.0):
    truth, shared = generator.random(500) < 0.3, generator.normal(size=500)
    guesses = [
        (1 + x) * truth + 0.9 * shared + 0.45 * generator.normal(size=500) for x in (0, better)
    ]
    return [
        {"score": roc_auc_score(truth, one), "predictions": one.tolist(), "truth": truth.tolist()}
        for one in guesses
    ]


def in_time_order(generator):
    return [with_items(lfilter([1], [1, -0.8], generator.normal(size=250))[50:]) for _ in "ab"]


def confidently_wrong(generator):
    """The submission is a little better on most items, and far worse on 2%."""
    errors = np.where(generator.random(300) < 0.02, -9.8, 0.2) + generator.normal(0, 0.7, 300)
    return [with_items(generator.normal(0, 0.7, 300)), with_items(errors)]


def one_large_group(generator):
    groups = np.repeat(np.arange(10), [90] + [10] * 9)
    luck = (generator.normal(size=10)[groups] + generator.normal(size=180) for _ in "ab")
    return [with_items(values, groups=groups.tolist()) for values in luck]


def half_pinned(rng):
    """Luck of 1 s.d. comes from a seed that cannot be redrawn, beside one that can."""
    luck = [normal(rng), normal(rng)]
    return lambda x, order: luck[int(x)] + normal(rng)


def layout(rng):
    """Each build's speed has luck of 1%, which no rerun redraws; reruns have as much again."""
    luck = [normal(rng), normal(rng)]
    return lambda x, order: 100 + luck[int(x)] + normal(rng)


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
    "a sealed AUC": (on_sealed_data(auc, 0.002), SEALED),
    "a half-pinned seed that cannot be redrawn": (half_pinned, HALF_PINNED),
    "a timed binary's layout": (layout, {"built": True, "noise": "reruns"}),
    "200 items in time order, correlated 0.8": (on_sealed_data(in_time_order), SEALED),
    "300 items, 2% confidently wrong": (on_sealed_data(confidently_wrong), SEALED),
    "ten groups, one holding half": (on_sealed_data(one_large_group), SEALED),
}
CHEAP_NO_GAIN = {
    "cheap: only the submission's noise is skewed": (noise(normal, lambda r: 3 * skewed(r)), CHEAP),
    "cheap: the submission diverges one time in 20": (noise(normal, diverging), CHEAP),
}
GAIN = {
    "cheap: 0.3 s.d.": (noise(normal, gain=0.3), CHEAP),
    "2 s.d., normal noise": (noise(normal, gain=2), {}),
    "1 s.d., normal noise": (noise(normal, gain=1), {}),
    "a sealed AUC that rises by 0.05": (on_sealed_data(lambda g: auc(g, 0.25), 0.002), SEALED),
}


class Uses(SealedUses):
    def __init__(self, earlier):
        self.count = lambda change: earlier


def verdict(name, make, changes, seed, earlier=0):
    """Submit candidate 1. Where it stands for the best of 50, the search also tries 49 others."""
    score, others = make(random.Random(f"{name} {seed}")), 49 * ("jitter" in name)
    bench = Bench.of(
        proposing(1, *(f"0 #{n}" for n in range(others))),
        measure=MemoryMeasure(score),
        on=task(**changes),
        choose=lambda lab: lab.candidate(1),
        seed=seed,
    )
    bench.parts = replace(bench.parts, judge=PairedJudge(Uses(earlier)), sealed_uses=Uses(earlier))
    return bench.run()


def twenty_changes(size):
    """Independent ones on one sealed split, each with its own luck on 100 items."""
    make = on_sealed_data(lambda g: [with_items(g.normal(size=100)) for _ in "ab"], jitter=0)

    def any_gain(series):
        results = (verdict(f"{series} {k}", make, {**SEALED, "pairs": 3}, k, k) for k in range(20))
        return any(result.verdict == "improved" for result in results)

    row("any of 20 changes on one sealed split", sum(map(any_gain, range(size))), size, 3)


def row(name, improved, size, pairs):
    low, high = binomtest(improved, size).proportion_ci()
    print(f"| {name} | {improved / size:.1%} ({low:.1%} to {high:.1%}) | {pairs:.0f} |", flush=True)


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
    row(name, improved, size, statistics.fmean(result.pairs for result in results))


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
    for title, cases in (("No true gain", NO_GAIN | CHEAP_NO_GAIN), ("A true gain", GAIN)):
        print(f"\n| {title} | `improved` (95% interval) | Mean pairs |\n|---|---|---|")
        for name, (make, changes) in cases.items():
            if re.search(wanted, name):
                rate(name, make, changes, size)
    if re.search(wanted, "any of 20"):
        twenty_changes(size)
    if re.search(wanted, "whole searches"):
        whole_searches()
