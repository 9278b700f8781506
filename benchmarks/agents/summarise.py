"""The tables of docs/agents.md, from the lines that the two runners print.

Usage: summarise.py RESULTS.jsonl ...
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import stats
from simulation import LANDSCAPES, NOISES, serve
from with_jumar import search

CELLS = [(landscape, noise) for landscape in LANDSCAPES for noise in NOISES]

runs = defaultdict(dict)
for file in sys.argv[1:]:
    for row in map(json.loads, Path(file).read_text().splitlines()):
        runs[row["agent"]][row["landscape"], row["noise"], row["seed"]] = row


def table(agent, key="true"):
    """One row for each seed, and one column for each cell."""
    seeds = sorted({seed for _, _, seed in runs[agent]})
    return np.array([[runs[agent][*cell, seed][key] for cell in CELLS] for seed in seeds])


heads = " | ".join(f"{name[0].upper()} {noise}" for name, noise in CELLS)
print(f"| | {heads} | All | Behind `climber` |")
print("|---" * (len(CELLS) + 3) + "|")
for agent in runs:
    gains, behind = table(agent), ""
    if agent != "climber":  # a seed fixes the proposer's replies, so seeds are the paired units
        ours, theirs = table("climber").mean(axis=1), gains.mean(axis=1)
        low, high = stats.ttest_rel(ours, theirs).confidence_interval()
        behind = f"{ours.mean() - theirs.mean():.2f} ({low:.2f} to {high:.2f})"
    cells = " | ".join(f"{gain:.1f}" for gain in gains.mean(axis=0))
    print(f"| {agent} | {cells} | {gains.mean():.2f} | {behind} |")

ratios = table("climber").mean(axis=0) / table("openevolve").mean(axis=0)
print("\nclimber over OpenEvolve, additive:", dict(zip(NOISES, ratios.round(1), strict=False)))
for agent in ("climber", "openevolve"):
    print(agent, "overstates by", (table(agent, "reported") - table(agent)).mean(axis=0).round(2))
for agent in ("climber", "aide"):
    prompts = search(serve(), agent, "additive", 0.1, 0, 700)[1]
    for name, cut in (("whole", "$^"), ("less the program", r"(?s)CHANGES = \[.*?\]")):
        sizes = [len(re.sub(cut, "", prompts[step].text)) for step in (50, 500)]
        print(f"{agent}'s prompt at steps 50 and 500, {name}: {sizes}, {sizes[1] / sizes[0]:.2f}")
