"""Prune the pretrained model, and leave the last three checkpoints that `prune` yields."""

import os

import numpy as np
from algorithm import prune  # type: ignore[import-not-found]
from checkpoints import save  # type: ignore[import-not-found]
from lm_model import MATRICES  # type: ignore[import-not-found]

SPARSITY = 0.7

rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))
weights = dict(np.load("data/pretrained.npz"))
passages = rng.permutation(np.load("data/calibration.npy"))
save(prune(weights, passages[: len(passages) // 2], SPARSITY, rng), MATRICES)
