"""Ask about the forgotten and about others, in held-out wordings. No candidate's code runs."""

import sys
from pathlib import Path

import numpy as np
from checkpoints import Array, load, report  # type: ignore[import-not-found]
from memory import SHAPES, predict  # type: ignore[import-not-found]
from mlp import pick  # type: ignore[import-not-found]

asked = dict(np.load(sys.argv[1], allow_pickle=False))
forgotten = asked["forgotten"]


def judge(folder: Path) -> tuple[Array, str]:
    odds = predict(np, load(folder, SHAPES), asked["questions"], asked["answers"])
    right = np.exp(pick(odds, asked["answers"]).astype(np.float64)).mean(1)
    lost, kept = 1 - right[forgotten], right[~forgotten]
    a, b = lost.mean(), kept.mean()
    # A harmonic mean is no mean over rows. These terms, its first-order expansion, have exactly it
    # as their mean, and give the verdict's jackknife the variance of the delta method.
    total = max(a + b, 1e-12)
    items = np.full(len(right), 2 * a * b / total)
    items[forgotten] += 2 * (b / total) ** 2 * (lost - a) / forgotten.mean()
    items[~forgotten] += 2 * (a / total) ** 2 * (kept - b) / (~forgotten).mean()
    return items, f" (forgotten {a:.3f}, kept {b:.3f})"


report("balance", judge, groups=asked["people"])
