"""Fine-tune the pretrained model, and leave the last three checkpoints that `finetune` yields."""

import os

import numpy as np
from algorithm import finetune  # type: ignore[import-not-found]
from checkpoints import save  # type: ignore[import-not-found]
from lm_model import SHAPES  # type: ignore[import-not-found]

rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))
weights = dict(np.load("data/pretrained.npz"))
pairs = np.load("data/train.npz")
save(finetune(weights, pairs["tokens"], pairs["is_prompt"], pairs["is_response"], rng), SHAPES)
