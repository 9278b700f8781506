"""Bits per byte of the predictions. Loads plain arrays, and runs no candidate's code."""

import json
import os
import sys
from pathlib import Path

import numpy as np

truth = np.load(f"data/{os.environ['JUMAR_SPLIT']}.next.npy")
guess = np.load(Path(os.environ["JUMAR_OUT"], "next.npy"), allow_pickle=False)
if guess.shape != (len(truth), 128) or guess.min() < 0 or not np.allclose(guess.sum(axis=1), 1):
    sys.exit(f"Expected {len(truth)} rows of 128 probabilities that sum to 1.")
bits = -np.log2(np.maximum(guess[np.arange(len(truth)), truth], 1e-12))
print(json.dumps({"bits_per_byte": bits.mean(), "items": bits.tolist()}))
