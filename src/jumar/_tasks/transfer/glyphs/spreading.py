"""Spread the few labels over a graph of nearest neighbours, which then vote on each query."""

import numpy as np

COMPONENTS = 10  # tune: 4..50 log
NEIGHBOURS = 25  # tune: 3..60 log
BANDWIDTH = 1.0  # tune: 0.05..3 log
STEPS = 10  # tune: 1..60 log
SHARPNESS = 1.0  # tune: 0.5..5 log
SMOOTHING = 0.05  # tune: 0.001..0.3 log


def fit_predict(
    images: np.ndarray, labels: np.ndarray, queries: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Learn from `images`, whose label is -1 where unknown. Give ten probabilities per query."""
    axes = np.linalg.eigh(np.cov(images.T))[1][:, -COMPONENTS:]
    points, known = images @ axes, labels >= 0
    graph = affinities(points, points)
    beliefs = np.full((len(images), 10), 0.1)
    given = np.eye(10)[labels[known]]
    beliefs[known] = given
    for _ in range(STEPS):
        beliefs = graph @ beliefs
        beliefs[known] = given
    votes = (affinities(queries @ axes, points) @ beliefs) ** SHARPNESS
    return np.asarray((1 - SMOOTHING) * votes / votes.sum(axis=1, keepdims=True) + SMOOTHING / 10)


def affinities(sources: np.ndarray, points: np.ndarray) -> np.ndarray:
    """For each source, weights on its nearest points that fall with distance and sum to 1."""
    squares = (sources**2).sum(axis=1)[:, None] + (points**2).sum(axis=1) - 2 * sources @ points.T
    reach = np.partition(squares, NEIGHBOURS, axis=1)[:, [NEIGHBOURS]]
    weights = np.exp(-np.minimum(squares / reach, 1) / BANDWIDTH) * (squares <= reach)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
