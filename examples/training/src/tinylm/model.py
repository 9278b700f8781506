"""Multinomial regression on the last few bytes, trained by SGD."""

import numpy as np

HISTORY = 1
STEPS = 150
BATCH_SIZE = 256
LEARNING_RATE = 30.0


def fit_predict(text, contexts, rng):
    """Learn from `text`; give 128 probabilities for the byte after each row of `contexts`."""
    weights = rng.normal(0, 0.01, (HISTORY, 128, 128))
    for _ in range(STEPS):
        ends = rng.integers(HISTORY, len(text), BATCH_SIZE)
        recent = text[ends[:, None] + np.arange(-HISTORY, 0)]
        error = predict(weights, recent)
        error[np.arange(BATCH_SIZE), text[ends]] -= 1
        for back in range(HISTORY):
            seen = np.eye(128)[recent[:, back]]
            weights[back] -= LEARNING_RATE / HISTORY / BATCH_SIZE * seen.T @ error
    return predict(weights, contexts[:, -HISTORY:])


def predict(weights, recent):
    logits = sum(weights[back, recent[:, back]] for back in range(HISTORY))
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
