"""The tables of docs/figures.md, from the lines that the two runners print.

Usage: summarise.py RESULTS.jsonl ...
"""

import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import stats
from simulation import LANDSCAPES, NOISES

GROUPS = {
    **{name: [(name, noise) for noise in NOISES] for name in LANDSCAPES},
    "these nine": [(name, noise) for name in LANDSCAPES for noise in NOISES],
    "at noise 1.0": [(name, 1.0) for name in LANDSCAPES],
    "constants": [("constants", noise) for noise in NOISES],
}

runs = defaultdict(dict)
for file in sys.argv[1:]:
    for row in map(json.loads, Path(file).read_text().splitlines()):
        runs[row["agent"]][row["landscape"], row["noise"], row["seed"]] = row["true"]


def by_seed(agent, cells):
    seeds = sorted({seed for _, _, seed in runs[agent]})
    whole = (seed for seed in seeds if all((*cell, seed) in runs[agent] for cell in cells))
    return {seed: np.mean([runs[agent][*cell, seed] for cell in cells]) for seed in whole}


print(f"| | {' | '.join(GROUPS)} | Behind `climber` on the nine |")
print("|---" * (len(GROUPS) + 2) + "|")
for agent in [*runs]:
    means = (by_seed(agent, cells) for cells in GROUPS.values())
    shown = " | ".join(f"{np.mean([*one.values()]):.2f}" if one else "" for one in means)
    ours, theirs = (by_seed(name, GROUPS["these nine"]) for name in ("climber", agent))
    behind = ""
    if agent != "climber" and theirs:  # a seed fixes the proposer's replies, so seeds are paired
        leads = [ours[seed] - theirs[seed] for seed in ours.keys() & theirs.keys()]
        low, high = stats.ttest_1samp(leads, 0).confidence_interval()
        behind = f"{np.mean(leads):.2f} ({low:.2f} to {high:.2f})"
    print(f"| {agent} | {shown} | {behind} |")
