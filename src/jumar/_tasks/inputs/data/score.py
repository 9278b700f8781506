"""The frozen trainer. It gets only weights, so no candidate can change a label or train longer."""

import json
import os
import sys

import numpy as np
from learning import Network, handed_over  # type: ignore[import-not-found]

STEPS, BATCH_SIZE = 1500, 64

pool, held_out = (dict(np.load(path)) for path in ("data/pool.npz", sys.argv[1]))
weights = handed_over("weights", pool["labels"].shape).astype(float)
if weights.min() < 0 or not weights.max():
    sys.exit("No weight may be negative, and one must be above 0.")
weights /= weights.max()
rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))
network = Network((64, 64, 10), 5e-3, rng)
for rows in rng.choice(len(weights), (STEPS, BATCH_SIZE), p=weights / weights.sum()):
    network.learn(pool["images"][rows], pool["labels"][rows], np.ones(BATCH_SIZE))
right = network.chances(held_out["images"]).argmax(1) == held_out["labels"]
told = f"The weights are worth {weights.sum() ** 2 / (weights**2).sum():.0f} equal rows."
print(json.dumps({"accuracy": right.mean(), "items": (1 * right).tolist(), "feedback": told}))
