"""Whether each task's reference beats `tuner`, from the CSV file of a grid that has both.

    python benchmarks/algorithms/compare.py runs.csv

The interval is Student's, at 95%, over the seeds. A positive lead favours the reference.
"""

import csv
import statistics
import sys
from collections import defaultdict

from scipy import stats

from jumar._project.suites import members

tasks = defaultdict(lambda: defaultdict(dict))
with open(sys.argv[1], encoding="utf-8-sig") as file:
    for row in csv.DictReader(file):
        tasks[row["task"]]["tuner" if row["agent"] == "tuner" else "reference"][row["seed"]] = row

print("| Task | Metric | Original | `tuner` | Reference | Its lead, with a 95% interval | Wins |")
print("|---" * 7 + "|")
for member in members(["algorithms", "inputs"]):
    sides, sign = tasks[member.name], 1 if member.config.direction == "max" else -1
    original, tuned, reference = (
        [float(sides[side][seed][column]) for seed in sorted(sides["tuner"])]
        for side, column in (("reference", "shipped"), ("tuner", "raw"), ("reference", "raw"))
    )
    leads = [sign * (ours - theirs) for ours, theirs in zip(reference, tuned, strict=True)]
    low, high = stats.ttest_1samp(leads, 0).confidence_interval()
    cells = [
        f"`{member.name}`",
        member.config.metric + ", lower is better" * (sign < 0),
        *(f"{statistics.mean(scores):.3f}" for scores in (original, tuned, reference)),
        f"{statistics.mean(leads):.3f} ({low:.3f} to {high:.3f})",
        f"{sum(lead > 0 for lead in leads)} of {len(leads)}",
    ]
    print(f"| {' | '.join(cells)} |")
