"""Load the shards with worker processes, train, and leave predictions for the scorer."""

import os
from multiprocessing import Pool
from pathlib import Path

import numpy as np

from tinylm.model import fit_predict


def main():
    with Pool(2) as workers:
        text = np.concatenate(workers.map(np.load, sorted(Path("data/train").iterdir())))
    contexts = np.load(f"data/{os.environ['JUMAR_SPLIT']}.contexts.npy")
    rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))
    np.save(Path(os.environ["JUMAR_OUT"], "next.npy"), fit_predict(text, contexts, rng))
