"""Spoil a pool of digits in four ways. Runs once, unconfined."""

import sys
from pathlib import Path

if Path("data/ready").exists():
    sys.exit()

import numpy as np
from sklearn.datasets import load_digits

# With no seed: this file is public, and a candidate could otherwise tell which rows are spoilt.
rng = np.random.default_rng()
images, labels = load_digits(return_X_y=True)
images = images / 16
pool, valid, test, spare = np.split(rng.permutation(len(labels)), [800, 1150, 1700])
trusted = np.concatenate([spare[labels[spare] == digit][:3] for digit in range(10)])

x, y, luck = images[pool], labels[pool], rng.random(len(pool))
y = np.where(luck < 0.15, rng.permutation(10)[y], y)  # each digit has one that it is taken for
y = np.where(luck > 0.75, rng.integers(10, size=len(y)), y)
scrambled = rng.permuted(images[rng.choice(pool, 300)], axis=1)
repeated = rng.choice(np.flatnonzero(y != labels[pool]), 25).repeat(20)
x = np.vstack([x, scrambled, x[repeated] + rng.normal(0, 0.02, (len(repeated), 64))])
y = np.concatenate([y, rng.integers(10, size=len(scrambled)), y[repeated]])

for folder in ("data", "heldout"):
    Path(folder).mkdir(exist_ok=True)
order = rng.permutation(len(y))
np.savez("data/pool", images=x[order], labels=y[order])
for path, rows in (("data/trusted", trusted), ("heldout/valid", valid), ("heldout/test", test)):
    np.savez(path, images=images[rows], labels=labels[rows])
Path("data/ready").touch()
