"""Draw each job's time on each machine. Runs once, unconfined."""

import json
import random
import secrets
import sys
from pathlib import Path

if Path("data/sealed.json").exists():
    sys.exit()

INSTANCES, JOBS, MACHINES, LONGEST = 16, 40, 8, 99


def draw(rng: random.Random) -> list[list[int]]:
    return [[rng.randint(1, LONGEST) for _ in range(MACHINES)] for _ in range(JOBS)]


Path("data").mkdir(exist_ok=True)
# The sealed file comes last, and each appears whole or not at all.
for split, seed in (("public", 0), ("sealed", secrets.randbits(128))):
    rng = random.Random(seed)
    partial = Path("data/partial")
    partial.write_text(json.dumps([{"times": draw(rng)} for _ in range(INSTANCES)]))
    partial.replace(f"data/{split}.json")
