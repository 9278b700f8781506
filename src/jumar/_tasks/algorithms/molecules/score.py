"""Estimate the bound on held-out molecules.

For noise that masks, it is the mean loss of a masked part, where each number of masked parts is as
likely as any other (Hoogeboom et al., arXiv 2110.02037). No candidate's code runs."""

import sys
from pathlib import Path

import numpy as np
from checkpoints import Array, load, report  # type: ignore[import-not-found]
from graphs import SHAPES, parts, surprisal  # type: ignore[import-not-found]

DRAWS = 8

molecules = dict(np.load(sys.argv[1], allow_pickle=False))
there = parts(molecules)
rng, counts = np.random.default_rng(0), there.sum((1, 2))
masks = []
for draw in range(DRAWS):
    order = np.where(there, rng.random(there.shape), 2).reshape(len(there), -1).argsort().argsort()
    hidden = np.ceil((draw + rng.random(len(there))) / DRAWS * counts)
    masks.append((order < hidden[:, None]).reshape(there.shape))


def judge(folder: Path) -> tuple[Array, str]:
    weights = load(folder, SHAPES)
    losses = [surprisal(np, weights, molecules, mask).mean((1, 2), where=mask) for mask in masks]
    return np.mean(losses, 0), ""


report("bound", judge, min)
