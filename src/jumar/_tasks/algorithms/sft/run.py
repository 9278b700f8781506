"""Fine-tune the pretrained model, and leave the last three checkpoints that `finetune` yields."""

import os
from importlib import import_module

import numpy as np
from checkpoints import save  # type: ignore[import-not-found]
from compute import allow  # type: ignore[import-not-found]
from lm_model import SHAPES  # type: ignore[import-not-found]

rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))
weights = dict(np.load("data/pretrained.npz"))
pairs = np.load("data/train.npz")
with allow(6e10):
    save(
        import_module("algorithm").finetune(
            weights, pairs["tokens"], pairs["is_prompt"], pairs["is_response"], rng
        ),
        SHAPES,
    )
