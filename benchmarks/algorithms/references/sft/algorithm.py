"""Supervised fine-tuning with whitened inputs, and no tokens that it does not learn from.

Each matrix's gradient is divided by the covariance of what the matrix reads, which is the input's
half of K-FAC (Martens and Grosse, arXiv 1503.05671). The model sees only a few characters back, so
most of a prompt is cut off. What is left is packed into rows with no padding.
"""

import itertools
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used
from lm_model import Array, Weights, forward, surprisal

BATCH_SIZE = 4
LEARNING_RATE = 0.006
WARMUP = 0.05
WEIGHT_DECAY = 0.2
MOMENTUM = 0.5
DAMPING = 0.1
SAMPLE = 16
CONTEXT = 6
WINDOW = 97

State = tuple[Weights, Weights]


def loss(weights: Weights, tokens: Array, mask: Array) -> Array:
    return (surprisal(jnp, weights, tokens) * mask[:, 1:]).sum() / mask[:, 1:].sum()


@jax.jit
def whiteners(weights: Weights, tokens: Array) -> Weights:
    def inverse(x: Array) -> Array:
        gram = x.T @ x
        damping = DAMPING * (gram.diagonal() + 0.1 * gram.diagonal().mean())
        return jnp.linalg.inv(gram + jnp.diag(damping))

    return jax.tree.map(inverse, forward(jnp, weights, tokens)[1])


@jax.jit
def step(state: State, whiten: Weights, tokens: Array, mask: Array, rate: float) -> State:
    weights, mean = state
    mean = jax.tree.map(lambda m, g: MOMENTUM * m + g, mean, jax.grad(loss)(weights, tokens, mask))

    def update(name: str) -> Array:
        direction = whiten[name] @ mean[name] if name in whiten else mean[name]
        direction /= jnp.sqrt((direction**2).mean()) + 1e-20
        return weights[name] - rate * (direction + WEIGHT_DECAY * weights[name])

    return {name: update(name) for name in weights}, mean


def finetune(
    weights: Weights, tokens: Array, is_prompt: Array, is_response: Array, rng: np.random.Generator
) -> Iterator[Weights]:
    """Yield checkpoints. Each row of `tokens` is a prompt, its response, and then padding."""
    kept = is_response | (is_prompt & np.roll(is_response, -CONTEXT, 1))
    rows = rng.permutation(len(tokens))
    tokens, is_response = (
        x[rows][kept[rows]][: kept.sum() // WINDOW * WINDOW].reshape(-1, WINDOW)
        for x in (tokens, is_response)
    )
    order = (row for _ in itertools.count() for row in rng.permutation(len(tokens)))
    whiten = whiteners(weights, tokens[:SAMPLE])
    state = weights, {name: np.zeros_like(array) for name, array in weights.items()}
    for _, checkpoint in steps():
        rows = list(itertools.islice(order, BATCH_SIZE))
        rate = LEARNING_RATE * min(used() / WARMUP, (1 - used()) / (1 - WARMUP))
        state = step(state, whiten, tokens[rows], is_response[rows], rate)
        if checkpoint:
            yield state[0]
