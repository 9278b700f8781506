"""Leave a weight for each row of the pool."""

import os
from pathlib import Path

import numpy as np
from curator import weigh  # type: ignore[import-not-found]

pool, trusted = (dict(np.load(f"data/{name}.npz")) for name in ("pool", "trusted"))
rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))
np.save(Path(os.environ["JUMAR_OUT"], "weights.npy"), np.asarray(weigh(pool, trusted, rng), float))
