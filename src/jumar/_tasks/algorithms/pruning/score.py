"""Verify the sparsity, and measure the perplexity. No candidate's code runs here."""

import sys
from pathlib import Path

import numpy as np
from checkpoints import load  # type: ignore[import-not-found]
from lm_model import MATRICES, SHAPES, Weights  # type: ignore[import-not-found]
from lm_scoring import report  # type: ignore[import-not-found]

SPARSITY = 0.7


def read(folder: Path) -> Weights:
    pruned = load(folder, {name: SHAPES[name] for name in MATRICES})
    zeros = np.concatenate([matrix.ravel() == 0 for matrix in pruned.values()])
    if zeros.mean() < SPARSITY:
        raise ValueError(f"{zeros.sum()} of {zeros.size} weights are zero, under {SPARSITY:.0%}")
    # The dense parts stay as pretrained, or they could take over what was pruned.
    return dict(np.load("data/pretrained.npz", allow_pickle=False)) | pruned


heldout = np.load(sys.argv[1], allow_pickle=False)
tokens = heldout["tokens"]
report(read, tokens, np.ones(tokens.shape, bool), heldout["groups"])
