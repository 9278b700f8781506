"""Pretraining, for `prepare.py`."""

import jax
import jax.numpy as jnp
import numpy as np
from lm_model import SHAPES, Array, Weights, encode, surprisal  # type: ignore[import-not-found]

LENGTH = 65
BATCH_SIZE = 8
LEARNING_RATE = 8e-3


def corpus(topics: dict[str, str]) -> Array:
    """Each paragraph once: topics quote one another whole, which would leak held-out text."""
    paragraphs = (part for name in sorted(topics) for part in topics[name].split("\n\n"))
    words = ([word for word in part.split() if word.strip("*=-+|~")] for part in paragraphs)
    return encode("\n".join(dict.fromkeys(" ".join(part) for part in words if part)))


def pretrain(text: Array, steps: int, rng: np.random.Generator) -> Weights:
    @jax.jit
    def step(state: tuple[Weights, ...], tokens: Array, t: int) -> tuple[Weights, ...]:
        weights, mean, square = state
        gradient = jax.grad(lambda w: surprisal(jnp, w, tokens).mean())(weights)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
        square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
        rate = LEARNING_RATE * jnp.minimum(t / 20, 1 - (t - 1) / steps)
        rate *= jnp.sqrt(1 - 0.99**t) / (1 - 0.9**t)
        weights = jax.tree.map(
            lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
        )
        return weights, mean, square

    zeros = {name: np.zeros(shape, np.float32) for name, shape in SHAPES.items()}
    first = {
        name: rng.normal(0, 1 if name == "embedding" else shape[0] ** -0.5, shape).astype("f4")
        for name, shape in SHAPES.items()
    }
    state = first, zeros, zeros
    for t in range(1, steps + 1):
        starts = rng.integers(len(text) - LENGTH, size=(BATCH_SIZE, 1))
        state = step(state, text[starts + np.arange(LENGTH)], t)
    return {name: np.asarray(array) for name, array in state[0].items()}
