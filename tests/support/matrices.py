"""Simulated past results, most of which break an assumption of the proxy's method."""

import csv

import numpy as np
from scipy.special import expit

from jumar._proxy.items.matrix import Matrix

KINDS = ("plain", "topics", "guessing", "fractions", "shifting")


def simulate(kind, models, items, seed=0):
    rng = np.random.default_rng(seed)
    ability, difficulty = rng.normal(0, 1, (models, 1)), rng.normal(0, 1.8, items)
    odds = rng.lognormal(0.2, 0.45, items) * (ability - difficulty)
    if kind in ("topics", "guessing", "fractions"):
        families = max(models // 4, 1)
        odds += rng.normal(0, 0.5, (models, 8))[:, rng.integers(8, size=items)]
        odds += rng.normal(0, 1, (families, items))[rng.integers(families, size=models)]
    if kind == "shifting":  # strong models find other items hard than weak ones do
        odds += ability.clip(0) * (rng.normal(0, 0.8, items) + (difficulty > 1))
    chance = expit(odds)
    if kind == "guessing":  # multiple choice, with some wrong keys
        floor = rng.beta(1, 3, items)
        ceiling = np.where(rng.random(items) < 0.08, 0.3 * rng.random(items), 1)
        chance = floor + (ceiling - floor) * chance
    tries = 10 if kind == "fractions" else 1
    return Matrix(
        tuple(f"m{at}" for at in range(models)),
        tuple(f"q{at}" for at in range(items)),
        rng.binomial(tries, chance) / tries,
    )


def write_wide(path, matrix):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["model", *matrix.items])
        for model, row in zip(matrix.models, matrix.scores, strict=True):
            writer.writerow([model, *(f"{v:g}".replace("nan", "") for v in row.tolist())])
    return path
