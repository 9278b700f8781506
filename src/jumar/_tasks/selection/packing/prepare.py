"""Draw the items' needs for three resources. Runs once, unconfined."""

import json
import random
import secrets
import sys
from pathlib import Path

if Path("data/sealed.json").exists():
    sys.exit()

INSTANCES, ITEMS, RESOURCES = 12, 120, 3
SMALLEST, LARGEST = 20, 500


def draw(rng: random.Random) -> list[list[int]]:
    """Each resource has the same total, so that the bound is about as tight for any draw."""
    needs = [rng.randint(SMALLEST, LARGEST) for _ in range(ITEMS)]
    columns = [rng.sample(needs, ITEMS) for _ in range(RESOURCES)]
    return [list(item) for item in zip(*columns, strict=True)]


Path("data").mkdir(exist_ok=True)
# The sealed file comes last, and each appears whole or not at all.
for split, seed in (("public", 0), ("sealed", secrets.randbits(128))):
    rng = random.Random(seed)
    partial = Path("data/partial")
    partial.write_text(json.dumps([{"items": draw(rng)} for _ in range(INSTANCES)]))
    partial.replace(f"data/{split}.json")
