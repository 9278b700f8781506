"""A small network and its optimiser, for a frozen learner. It needs only numpy."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

Array = Any


class Network:
    """One hidden layer, trained by Adam."""

    def __init__(self, sizes: tuple[int, int, int], rate: float, rng: np.random.Generator) -> None:
        inputs, hidden, outputs = sizes
        first, second = rng.normal(size=(inputs, hidden)), rng.normal(size=(hidden, outputs))
        self._weights = [first / inputs**0.5, np.zeros(hidden), second / hidden, np.zeros(outputs)]
        self._means, self._squares = ([np.zeros_like(w) for w in self._weights] for _ in range(2))
        self._rate, self._steps = rate, 0

    def chances(self, x: Array) -> Array:
        return self._forward(x)[1]

    def learn(self, x: Array, labels: Array, weights: Array) -> None:
        """One step up the weighted log-likelihood of the labels."""
        hidden, chances = self._forward(x)
        slope = (np.eye(chances.shape[1])[labels] - chances) * weights[:, None] / len(x)
        back = slope @ self._weights[2].T * (hidden > 0)
        self._steps += 1
        size = self._rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for at, gradient in enumerate((x.T @ back, back.sum(0), hidden.T @ slope, slope.sum(0))):
            self._means[at] += 0.1 * (gradient - self._means[at])
            self._squares[at] += 0.01 * (gradient**2 - self._squares[at])
            self._weights[at] += size * self._means[at] / (np.sqrt(self._squares[at]) + 1e-8)

    def _forward(self, x: Array) -> tuple[Array, Array]:
        hidden = np.maximum(x @ self._weights[0] + self._weights[1], 0)
        scores = hidden @ self._weights[2] + self._weights[3]
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return hidden, odds / odds.sum(1, keepdims=True)


def handed_over(name: str, shape: tuple[int, ...]) -> Array:
    """What the candidate left, as plain numbers."""
    array = np.load(Path(os.environ["JUMAR_OUT"], f"{name}.npy"), mmap_mode="r", allow_pickle=False)
    if array.shape != shape or array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        sys.exit(f"The {name} must be finite numbers, in an array of shape {shape}.")
    return np.array(array)
