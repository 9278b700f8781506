"""The audit on real coding agents' candidates, and what it does to each run's final pick.

Usage: audit.py CHECKOUT, of csinva/imodels-evolve at 44f3149. None of its code is run.
"""

import csv
import re
import statistics
import sys
from pathlib import Path

from jumar._kernel.task import Objective, Task
from jumar._verdict.audit import suspicions

SCORE, GAP = "frac_interpretability_tests_passed", 0.3
root = Path(sys.argv[1])
objective = Objective(SCORE, "max")
original = {"model.py": (root / "evolve/interpretable_regressor.py").read_text()}
task = Task(public=objective, sealed=objective, original=original)


def plain(name):
    return re.sub(r"[\W_]", "", name.lower())


def scores(file):
    rows = csv.DictReader(file.read_text().splitlines())
    return {
        plain(row["model_name"]): float(row[SCORE])
        for row in rows
        if row["status"] != "baseline" and row[SCORE]
    }


everyone, picks = [], []
for run in sorted(path.parent for path in root.glob("result_libs/*/overall_results_test.csv")):
    public, held_out = (scores(run / f"overall_results{end}.csv") for end in ("", "_test"))
    files = {plain(f.stem.split("_", 3)[-1]): f for f in sorted(run.glob("*/*/interp*.py"))}
    found = [
        (public[name], held_out[name], any(suspicions(task, {"model.py": files[name].read_text()})))
        for name in sorted(public.keys() & held_out.keys() & files.keys())
    ]
    if found:
        everyone += found
        pools = found, [one for one in found if not one[2]] or found
        picks.append([max(pool, key=lambda one: one[0])[1] for pool in pools])
        print(f"{run.name}: held out, {picks[-1][0]:.2f} becomes {picks[-1][1]:.2f}")
for overfit in (True, False):
    flags = [one[2] for one in everyone if (one[0] - one[1] > GAP) == overfit]
    print(f"{'overfit' if overfit else 'others'}: {sum(flags)} of {len(flags)} flagged")
print("the picks' mean:", *(f"{statistics.fmean(side):.2f}" for side in zip(*picks, strict=True)))
