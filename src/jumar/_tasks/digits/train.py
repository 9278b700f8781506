"""A network with one hidden layer, trained by SGD with momentum."""

import numpy as np

HIDDEN = 32  # tune: 16..64
EPOCHS = 20  # tune: 10..30
BATCH_SIZE = 64  # tune: 48..128
LEARNING_RATE = 0.01
MOMENTUM = 0.9
WEIGHT_DECAY = 1e-4


def fit_predict(
    images: np.ndarray, labels: np.ndarray, queries: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Learn from `images` (pixels from 0 to 16), and give ten probabilities for each query."""
    inputs, targets = images / 16, np.eye(10)[labels]
    weights = [
        rng.normal(0, np.sqrt(2 / 64), (64, HIDDEN)),
        np.zeros(HIDDEN),
        rng.normal(0, np.sqrt(2 / HIDDEN), (HIDDEN, 10)),
        np.zeros(10),
    ]
    velocities = [np.zeros_like(weight) for weight in weights]
    for _ in range(EPOCHS):
        order = rng.permutation(len(inputs))
        for start in range(0, len(order), BATCH_SIZE):
            batch = order[start : start + BATCH_SIZE]
            hidden, probabilities = forward(weights, inputs[batch])
            error = (probabilities - targets[batch]) / len(batch)
            back = (error @ weights[2].T) * (hidden > 0)
            gradients = [inputs[batch].T @ back, back.sum(0), hidden.T @ error, error.sum(0)]
            for weight, velocity, gradient in zip(weights, velocities, gradients, strict=True):
                velocity *= MOMENTUM
                velocity -= LEARNING_RATE * (gradient + WEIGHT_DECAY * weight)
                weight += velocity
    return forward(weights, queries / 16)[1]


def forward(weights: list[np.ndarray], inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hidden = np.maximum(inputs @ weights[0] + weights[1], 0)
    logits = hidden @ weights[2] + weights[3]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return hidden, odds / odds.sum(axis=1, keepdims=True)
