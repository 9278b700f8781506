"""Draw the held-out levels. Runs once, unconfined."""

import sys
from pathlib import Path

if Path("heldout/ready").exists():
    sys.exit()

import numpy as np
from game import LAVA, SIDE  # type: ignore[import-not-found]

Path("heldout").mkdir(exist_ok=True)
# With no seed: this file is public, and a candidate could otherwise draw them too.
rng = np.random.default_rng()
for name, count in (("valid", 1000), ("test", 2000)):
    levels = rng.permuted(np.tile(np.arange(SIDE**2), (count, 1)), axis=1)[:, : 3 + LAVA]
    np.savez(f"heldout/{name}", levels=levels)
Path("heldout/ready").touch()
