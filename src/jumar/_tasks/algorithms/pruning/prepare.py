"""Split Python's language reference, and pretrain the dense model. Runs once, unconfined."""

import os
import sys
from pathlib import Path

if Path("data/ready").exists():
    sys.exit()

from pydoc_data.topics import topics

import numpy as np
from lm_pretrain import LENGTH, corpus, pretrain  # type: ignore[import-not-found]

PASSAGES = 16
steps, sizes = (60, [4, 8, 8]) if os.environ.get("JUMAR_SMALL") else (1200, [10, 32, 16])

rng = np.random.default_rng(0)
text = corpus(topics)
# Neighbouring passages share their subject, so whole sections go to one split, and are groups.
sections = text[: len(text) - len(text) % (PASSAGES * LENGTH)].reshape(-1, PASSAGES, LENGTH)
valid, test, calibration, rest = np.split(rng.permutation(sections), np.cumsum(sizes))

for folder in ("data", "heldout"):
    Path(folder).mkdir(exist_ok=True)
for name, part in (("valid", valid), ("test", test)):
    groups = np.repeat(np.arange(len(part)), PASSAGES)
    np.savez(f"heldout/{name}.npz", tokens=part.reshape(-1, LENGTH), groups=groups)
np.save("data/calibration.npy", calibration.reshape(-1, LENGTH))

weights = pretrain(np.append(calibration, rest), steps, rng)
# Large models grow features of very unequal scale, which is why Wanda beats pruning by magnitude.
# This one is too small for that, so they are planted. Neither its outputs nor Wanda's mask change.
for before, after in (("up1", "down1"), ("up2", "down2")):
    scales = rng.lognormal(size=len(weights[after])).astype(np.float32)
    weights[before], weights[after] = weights[before] * scales, weights[after] / scales[:, None]
np.savez("data/pretrained.npz", **weights)
Path("data/ready").touch()
