"""Prune the pretrained model, and leave the last three checkpoints that `prune` yields."""

import os
from importlib import import_module

import numpy as np
from checkpoints import save  # type: ignore[import-not-found]
from compute import allow  # type: ignore[import-not-found]
from lm_model import MATRICES  # type: ignore[import-not-found]

SPARSITY = 0.7

rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))
weights = dict(np.load("data/pretrained.npz"))
passages = rng.permutation(np.load("data/calibration.npy"))
calibration = passages[: len(passages) // 2]
with allow(3e10):
    save(import_module("algorithm").prune(weights, calibration, SPARSITY, rng), MATRICES)
