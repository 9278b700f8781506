"""How often `explain` finds exactly the right parts, on the real kernel with simulated scores.

One part helps alone, one needs a helper, and with over five parts two help only together.
"""

import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from support.parts import explained

RUNS, EFFECT = int(sys.argv[1]) if sys.argv[1:] else 100, 2.0


def once(size, noise, seed):
    alone, user, helper, *pair = random.Random(seed).sample(
        range(1, size + 1), 5 if size > 5 else 3
    )

    def gain(has):
        if user in has and helper not in has:
            return None
        return EFFECT * ((alone in has) + (user in has) + (bool(pair) and {*pair} <= has))

    found, _ = explained(size, gain, noise=noise, seed=seed)
    right = {alone, user, helper, *pair}
    named = {p: [n for n in range(1, size + 1) if f"+p{n} = on" in p.diff] for p in found.parts}
    covered = [
        part.interval[0] <= EFFECT * len({alone, user} & {*own}) <= part.interval[1]
        for part, own in named.items()
        if part.interval and not {*own} & {*pair}  # theirs depends on how often the other is there
    ]
    return {n for part, own in named.items() if part.kept for n in own} == right, covered, found


for noise in (1, 0):
    for size in (5, 10, 20):
        runs = [once(size, noise, seed) for seed in range(RUNS)]
        covered = [hit for _, hits, _ in runs for hit in hits]
        print(
            f"noise {noise}, {size} parts: right in {sum(run[0] for run in runs) / RUNS:.0%}, "
            f"intervals cover {sum(covered) / len(covered):.0%}, "
            f"at most {max(run[2].trials for run in runs)} trials",
            flush=True,
        )
