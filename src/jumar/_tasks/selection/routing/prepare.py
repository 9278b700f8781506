"""Draw the cities, and a lower bound on each instance's shortest tour. Runs once, unconfined."""

import json
import secrets
import sys
from pathlib import Path

if Path("data/sealed.json").exists():
    sys.exit()

import numpy as np

INSTANCES, CITIES, SIDE = 8, 100, 1000
CLUSTERS, SPREAD = 8, 70
ASCENT_STEPS = 100


def draw(rng: np.random.Generator, *, clustered: bool) -> np.ndarray:
    if not clustered:
        return rng.uniform(0, SIDE, (CITIES, 2)).round(1)
    centres = rng.uniform(2 * SPREAD, SIDE - 2 * SPREAD, (CLUSTERS, 2))
    return rng.normal(rng.choice(centres, CITIES), SPREAD).clip(0, SIDE).round(1)


def one_trees(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each matrix, the cost and degrees of a least tree on all cities but the first (by Prim's
    algorithm), with the first joined by its two cheapest edges."""
    each = np.arange(len(costs))
    ends = 1 + costs[:, 0, 1:].argsort(axis=1)[:, :2]
    total = costs[each[:, None], 0, ends].sum(axis=1)
    degrees = np.zeros(costs.shape[:2])
    degrees[:, 0] = 2
    degrees[each[:, None], ends] = 1
    outside = np.tile(np.arange(CITIES) > 1, (len(costs), 1))
    nearest, parent = costs[:, 1], np.ones(outside.shape, int)
    for _ in range(CITIES - 2):
        city = np.where(outside, nearest, np.inf).argmin(axis=1)
        total += nearest[each, city]
        degrees[each, city] += 1
        degrees[each, parent[each, city]] += 1
        outside[each, city] = False
        edges = costs[each, city]
        parent = np.where(edges < nearest, city[:, None], parent)
        nearest = np.minimum(edges, nearest)
    return total, degrees


def held_karp(cities: np.ndarray) -> np.ndarray:
    """Any tolls on the cities give a valid bound. Subgradient ascent looks for the best."""
    distances = np.linalg.norm(cities[:, :, None] - cities[:, None], axis=-1)
    tolls, bounds = np.zeros(cities.shape[:2]), np.zeros(len(cities))
    for step in np.geomspace(SIDE / 50, SIDE / 2000, ASCENT_STEPS):
        total, degrees = one_trees(distances + tolls[:, :, None] + tolls[:, None])
        bounds = np.maximum(bounds, total - 2 * tolls.sum(axis=1))
        tolls += step * (degrees - 2)
    return bounds


Path("data").mkdir(exist_ok=True)
# The sealed file comes last, and each appears whole or not at all.
for split, seed in (("public", 0), ("sealed", secrets.randbits(128))):
    rng = np.random.default_rng(seed)
    drawn = np.array([draw(rng, clustered=number % 2 == 1) for number in range(INSTANCES)])
    pairs = zip(drawn.tolist(), held_karp(drawn).tolist(), strict=True)
    partial = Path("data/partial")
    partial.write_text(json.dumps([{"cities": cities, "bound": bound} for cities, bound in pairs]))
    partial.replace(f"data/{split}.json")
