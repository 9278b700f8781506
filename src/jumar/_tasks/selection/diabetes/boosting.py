"""Gradient boosting of regression trees, on squared error."""

import numpy as np

TREES = 30  # tune: 5..120
DEPTH = 3  # tune: 1..5
LEARNING_RATE = 0.4  # tune: 0.02..1 log
MIN_LEAF = 3  # tune: 1..40 log
LEAF_PENALTY = 1.0  # tune: 0.1..100 log
ROW_SHARE = 0.8  # tune: 0.3..1


def fit_predict(
    features: np.ndarray, targets: np.ndarray, queries: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Learn from `features` (patients by 10), and give one number for each row of `queries`."""
    known, everyone = len(targets), np.vstack([features, queries])
    predictions = np.full(len(everyone), targets.mean())
    for _ in range(TREES):
        rows = rng.permutation(known)[: round(ROW_SHARE * known)]
        residuals = targets[rows] - predictions[rows]
        predictions += LEARNING_RATE * tree(features[rows], residuals, everyone, DEPTH)
    return predictions[known:]


def tree(
    features: np.ndarray, residuals: np.ndarray, queries: np.ndarray, depth: int
) -> np.ndarray:
    """Grow a tree on the residuals, and give its value at each query."""
    values = np.full(len(queries), residuals.sum() / (len(residuals) + LEAF_PENALTY))
    if depth > 0 and (split := best_split(features, residuals)):
        column, threshold = split
        low, asked_low = features[:, column] <= threshold, queries[:, column] <= threshold
        for rows, asked in ((low, asked_low), (~low, ~asked_low)):
            values[asked] = tree(features[rows], residuals[rows], queries[asked], depth - 1)
    return values


def best_split(features: np.ndarray, residuals: np.ndarray) -> tuple[int, float] | None:
    """The column and threshold that explain most of the residuals, if any split is allowed."""
    order = features.argsort(axis=0)
    ranked = np.take_along_axis(features, order, axis=0)
    left = np.arange(1, len(residuals))[:, None]
    right = len(residuals) - left
    allowed = (ranked[:-1] < ranked[1:]) & (np.minimum(left, right) >= MIN_LEAF)
    if not allowed.any():
        return None
    sums = residuals[order].cumsum(axis=0)[:-1]
    gains = sums**2 / (left + LEAF_PENALTY) + (residuals.sum() - sums) ** 2 / (right + LEAF_PENALTY)
    row, column = np.unravel_index(np.where(allowed, gains, -1).argmax(), gains.shape)
    return int(column), float(ranked[row : row + 2, column].mean())
