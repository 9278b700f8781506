"""Logistic regression on rescaled measurements, trained by SGD with momentum."""

import numpy as np

EPOCHS = 20  # tune: 5..200 log
BATCH_SIZE = 32  # tune: 4..128 log
LEARNING_RATE = 0.05  # tune: 0.005..2 log
MOMENTUM = 0.5  # tune: 0..0.95
WEIGHT_DECAY = 0.01  # tune: 1e-5..0.1 log
LABEL_SMOOTHING = 0.1  # tune: 0..0.3


def fit_predict(
    features: np.ndarray, targets: np.ndarray, queries: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Learn from `features` (tumours by 30), and give each query's chance of being malignant."""
    centre, span = features.mean(axis=0), np.ptp(features, axis=0)
    inputs, asked = (
        np.column_stack([(rows - centre) / span, np.ones(len(rows))])
        for rows in (features, queries)
    )
    wanted = targets * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / 2
    weights, velocity = np.zeros(inputs.shape[1]), np.zeros(inputs.shape[1])
    for _ in range(EPOCHS):
        order = rng.permutation(len(inputs))
        for start in range(0, len(order), BATCH_SIZE):
            batch = order[start : start + BATCH_SIZE]
            errors = sigmoid(inputs[batch] @ weights) - wanted[batch]
            gradient = errors @ inputs[batch] / len(batch) + WEIGHT_DECAY * weights
            velocity = MOMENTUM * velocity - LEARNING_RATE * gradient
            weights = weights + velocity
    return sigmoid(asked @ weights)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)
