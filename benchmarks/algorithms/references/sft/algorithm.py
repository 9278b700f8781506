"""Supervised fine-tuning that spends nothing on tokens that it does not learn from.

The model sees only a few characters back, so most of a prompt is cut off. The weights that it hands
over are a running average.
"""

import itertools
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used
from lm_model import Array, Weights, surprisal

BATCH_SIZE = 4
LEARNING_RATE = 6e-3
WARMUP = 0.1
CONTEXT = 6
WINDOW = 52
AVERAGING = 0.9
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


@jax.jit
def blend(average: Weights, weights: Weights) -> Weights:
    return jax.tree.map(lambda a, w: AVERAGING * a + (1 - AVERAGING) * w, average, weights)


def finetune(
    weights: Weights, tokens: Array, is_prompt: Array, is_response: Array, rng: np.random.Generator
) -> Iterator[Weights]:
    """Yield checkpoints. Each row of `tokens` is a prompt, its response, and then padding."""
    begins = np.clip(is_response.argmax(1) - CONTEXT, 0, tokens.shape[1] - WINDOW)
    kept = begins[:, None] + np.arange(WINDOW)
    tokens, is_response = (np.take_along_axis(x, kept, 1) for x in (tokens, is_response))
    order = (row for _ in itertools.count() for row in rng.permutation(len(tokens)))
    zeros = {name: np.zeros_like(array) for name, array in weights.items()}
    state, average = (weights, zeros, zeros), weights
    for t, checkpoint in steps():
        rows = list(itertools.islice(order, BATCH_SIZE))
        rate = LEARNING_RATE * min(used() / WARMUP, (1 - used()) / (1 - WARMUP))
        state = step(state, tokens[rows], is_response[rows], rate, t)
        average = blend(average, state[0])
        if checkpoint:
            yield average
