"""Supervised fine-tuning: cross-entropy on the responses alone, AdamW, shuffled batches."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from lm_model import Array, Weights, surprisal  # type: ignore[import-not-found]

EPOCHS = 2
BATCH_SIZE = 16
LEARNING_RATE = 1e-2
WARMUP = 0.1
WEIGHT_DECAY = 0.01


def loss(weights: Weights, tokens: Array, mask: Array) -> Array:
    return (surprisal(jnp, weights, tokens) * mask[:, 1:]).sum() / mask[:, 1:].sum()


@jax.jit
def step(
    state: tuple[Weights, ...], tokens: Array, mask: Array, rate: float, t: int
) -> tuple[Weights, ...]:
    weights, mean, square = state
    gradient = jax.grad(loss)(weights, tokens, mask)
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)

    def update(name: str) -> Array:
        direction = mean[name] / (1 - 0.9**t) / (jnp.sqrt(square[name] / (1 - 0.99**t)) + 1e-8)
        return weights[name] - rate * (direction + WEIGHT_DECAY * weights[name])

    return {name: update(name) for name in weights}, mean, square


def finetune(
    weights: Weights, tokens: Array, is_prompt: Array, is_response: Array, rng: np.random.Generator
) -> Iterator[Weights]:
    """Yield checkpoints. Each row of `tokens` is a prompt, its response, and then padding."""
    order = np.concatenate([rng.permutation(len(tokens)) for _ in range(EPOCHS)])
    steps = len(order) // BATCH_SIZE
    zeros = {name: np.zeros_like(array) for name, array in weights.items()}
    state = weights, zeros, zeros
    for t in range(1, steps + 1):
        rows = order[(t - 1) * BATCH_SIZE : t * BATCH_SIZE]
        rate = LEARNING_RATE * min(t / steps / WARMUP, (1 - (t - 1) / steps) / (1 - WARMUP))
        state = step(state, tokens[rows], is_response[rows], rate, t)
        if t in (steps // 3, 2 * steps // 3, steps):
            yield state[0]
