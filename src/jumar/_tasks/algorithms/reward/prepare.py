"""Simulate responses, and raters who are noisy and like long ones. Runs once, unconfined.

A response's quality comes from its words. In the training pairs the better one also tends to be
longer, and length sways the raters besides. In the held-out pairs, length says nothing.
"""

import sys
from pathlib import Path

if Path("data/ready").exists():
    sys.exit()

import numpy as np
from mlp import Array, fresh  # type: ignore[import-not-found]
from rater import LONGEST, PADDING, SHAPES, VOCABULARY  # type: ignore[import-not-found]

SHORTEST = 6
CORRELATION, LENGTH_BIAS, SHARPNESS, CARELESS = 0.5, 1.5, 2.0, 0.1

# With no seed: this file is public, and a candidate could otherwise work out each word's worth.
secret = np.random.default_rng()
worth = secret.permutation(np.linspace(-(3**0.5), 3**0.5, VOCABULARY))
worth -= worth[PADDING + 1 :].mean()


def draw(count: int, correlation: float) -> tuple[Array, Array, Array]:
    """Pairs of responses, with their qualities and their standardised lengths."""
    sizes = secret.integers(SHORTEST, LONGEST + 1, (count, 2))
    lengths = (sizes - sizes.mean()) / sizes.std()
    tilt = correlation * lengths / np.sqrt(sizes)
    odds = np.exp(tilt[..., None] * worth[PADDING + 1 :]).cumsum(-1)
    chances = secret.random((count, 2, LONGEST, 1)) * odds[..., None, -1:]
    words = PADDING + 1 + (chances > odds[..., None, :]).sum(-1)
    used = np.arange(LONGEST) < sizes[..., None]
    return np.where(used, words, PADDING), (worth[words] * used).sum(-1) / np.sqrt(sizes), lengths


def store(path: str, pairs: Array, second_wins: Array) -> None:
    ordered = np.where(second_wins[:, None, None], pairs[:, ::-1], pairs)
    np.savez(path, chosen=ordered[:, 0], rejected=ordered[:, 1])


for folder in ("data", "heldout"):
    Path(folder).mkdir(exist_ok=True)
pairs, quality, lengths = draw(3000, CORRELATION)
lead = np.diff(SHARPNESS * quality + LENGTH_BIAS * lengths)[:, 0]
careless = secret.random(len(lead)) < CARELESS
store("data/pairs", pairs, np.where(careless, 0, lead) + secret.logistic(size=len(lead)) > 0)
for path, count in (("heldout/valid", 2000), ("heldout/test", 4000)):
    pairs, quality, _ = draw(count, 0)
    store(path, pairs, quality[:, 1] > quality[:, 0])
np.savez("data/start", **fresh(SHAPES, np.random.default_rng(0)))
Path("data/ready").touch()
