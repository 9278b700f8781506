"""Fine-tune the diffusion model, and leave the last three checkpoints that `finetune` yields."""

import os

import jax
import numpy as np
from algorithm import finetune  # type: ignore[import-not-found]
from checkpoints import save  # type: ignore[import-not-found]
from denoiser import SHAPES  # type: ignore[import-not-found]

# This generator compiles a second sooner than the default.
key = jax.random.key(int(os.environ["JUMAR_SEED"]), impl="unsafe_rbg")
start, judges = (jax.device_put(dict(np.load(f"data/{name}.npz"))) for name in ("start", "judges"))
save(finetune(start, judges, key), SHAPES)
