"""Supervised fine-tuning: cross-entropy on the responses alone, AdamW, shuffled batches."""

import itertools
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used  # type: ignore[import-not-found]
from lm_model import Array, Weights, surprisal  # type: ignore[import-not-found]

BATCH_SIZE = 2
LEARNING_RATE = 6e-3
WARMUP = 0.1
WEIGHT_DECAY = 0.2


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
    order = (row for _ in itertools.count() for row in rng.permutation(len(tokens)))
    zeros = {name: np.zeros_like(array) for name, array in weights.items()}
    state = weights, zeros, zeros
    for t, checkpoint in steps():
        rows = list(itertools.islice(order, BATCH_SIZE))
        rate = LEARNING_RATE * min(used() / WARMUP, (1 - used()) / (1 - WARMUP))
        state = step(state, tokens[rows], is_response[rows], rate, t)
        if checkpoint:
            yield state[0]
