"""Jumar's own memory and processor time in a verdict on very many sealed items.

Usage: many_items.py [ITEMS]. The scores vary with the seed, so the verdict takes many pairs.
"""

import resource
import sys
import tempfile
from pathlib import Path

import jumar

ITEMS = int((sys.argv[1:] or [1_000_000])[0])
TASK = """
edit = ["shift.py"]
metric = "score"
direction = "max"
[public]
run = "python score.py"
[sealed]
hidden = ["answers.txt"]
"""
SCORER = f"""
import json, os
import numpy as np
from shift import SHIFT

sealed = os.environ["JUMAR_SPLIT"] == "sealed"
seed = int(os.environ["JUMAR_SEED"])
luck = np.random.default_rng([seed, int(SHIFT * 1e6)]).normal(size={ITEMS} if sealed else 1000)
items = (luck + SHIFT).round(4)
print(json.dumps({{"score": items.mean(), "items": items.tolist()}}))
"""
AGENT = """
def step(lab):
    lab.propose(lab.candidate(0), {"shift.py": "SHIFT = 0.5"})
    lab.stop()
"""

with tempfile.TemporaryDirectory() as place:
    files = {"jumar.toml": TASK, "score.py": SCORER, "shift.py": "SHIFT = 0", "answers.txt": "-"}
    for name, text in {
        **{f"task/{n}": t for n, t in files.items()},
        "agent/agent.py": AGENT,
    }.items():
        Path(place, name).parent.mkdir(exist_ok=True)
        Path(place, name).write_text(text)
    result = jumar.run(Path(place, "task"), agent=Path(place, "agent"), trials=2, seed=0)
own = resource.getrusage(resource.RUSAGE_SELF)
print(f"{result.message}\n{own.ru_maxrss / 1e3:.0f} MB, {own.ru_utime + own.ru_stime:.0f} s of CPU")
