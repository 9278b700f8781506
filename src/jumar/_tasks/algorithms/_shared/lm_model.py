"""A causal language model of characters: a convolution, then feed-forward and attention blocks.

It takes its array module as an argument, so that JAX trains the very function that numpy scores.
"""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any
Weights = dict[str, Array]

VOCABULARY = 96
NEWLINE = 95
WINDOW = 8
SHAPES = {
    "embedding": (VOCABULARY, 16),
    "convolution": (WINDOW * 16, 96),
    "up1": (96, 192),
    "down1": (192, 96),
    "attention_in": (96, 3 * 32),
    "attention_out": (32, 96),
    "up2": (96, 192),
    "down2": (192, 96),
    "head": (96, VOCABULARY),
    "bias": (VOCABULARY,),
}
# Each is (inputs, outputs), and they are in the order of use.
MATRICES = ("convolution", "up1", "down1", "attention_in", "attention_out", "up2", "down2")


def encode(text: str) -> Array:
    """Printable ASCII and the newline as tokens. Other characters are dropped."""
    codes = [NEWLINE if c == "\n" else ord(c) - 32 for c in text if c == "\n" or " " <= c <= "~"]
    return np.array(codes, np.int32)


def forward(xp: ModuleType, weights: Weights, tokens: Array) -> tuple[Array, dict[str, Array]]:
    """Log-probabilities of the token after each of `tokens`, and the input of each matrix."""
    inputs: dict[str, Array] = {}

    def linear(name: str, x: Array) -> Array:
        inputs[name] = x
        return x @ weights[name]

    def norm(x: Array) -> Array:
        return x / xp.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)

    def log_softmax(x: Array) -> Array:
        x = x - x.max(-1, keepdims=True)
        return x - xp.log(xp.exp(x).sum(-1, keepdims=True))

    rows, length = tokens.shape
    padded = xp.pad(tokens, ((0, 0), (WINDOW - 1, 0)), constant_values=NEWLINE)
    windows = padded[:, np.arange(length)[:, None] + np.arange(WINDOW)]
    x = linear("convolution", weights["embedding"][windows].reshape(rows * length, -1))
    x = x + linear("down1", xp.maximum(linear("up1", norm(x)), 0))

    query, key, value = xp.split(linear("attention_in", norm(x)).reshape(rows, length, -1), 3, -1)
    future = np.triu(np.full((length, length), -np.inf, np.float32), 1)
    odds = xp.exp(log_softmax(query @ key.swapaxes(1, 2) / key.shape[-1] ** 0.5 + future))
    x = x + linear("attention_out", (odds @ value).reshape(rows * length, -1))

    x = x + linear("down2", xp.maximum(linear("up2", norm(x)), 0))
    logits = linear("head", norm(x)) + weights["bias"]
    return log_softmax(logits).reshape(rows, length, -1), inputs


def surprisal(xp: ModuleType, weights: Weights, tokens: Array) -> Array:
    """The loss in nats of every token but each row's first."""
    predicted, _ = forward(xp, weights, tokens[:, :-1])
    return -xp.take_along_axis(predicted, tokens[:, 1:, None], -1)[..., 0]
