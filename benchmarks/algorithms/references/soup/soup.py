"""A learned soup: each tensor's coefficients descend the selection set's cross-entropy.

They may be negative, so that the soup can move away from poor models. A temperature is learned
with them, or the coefficients would be spent on calibration, which accuracy ignores.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from network import logits, mix

STEPS = 100
BATCH_SIZE = 256
LEARNING_RATE = 0.01

Tensors = dict[str, jax.Array]


def cook(
    models: Tensors, images: jax.Array, labels: jax.Array, key: jax.Array
) -> Iterator[Tensors]:
    count = len(models["w1"])

    @jax.jit
    def recipe(free):
        offsets = free[:-1].reshape(len(models), count)
        offsets = offsets - offsets.mean(axis=1, keepdims=True)
        excess = jnp.maximum(jnp.abs(offsets).max(axis=1, keepdims=True) / (1 - 1 / count), 1)
        shares = 1 / count + offsets / excess
        return dict(zip(models, shares, strict=True))

    def loss(free, batch):
        scores = logits(mix(models, recipe(free)), images[batch]) * jnp.exp(free[-1])
        return -(jax.nn.log_softmax(scores) * jax.nn.one_hot(labels[batch], 10)).sum(axis=1).mean()

    slope = jax.jit(jax.grad(loss))
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    free, mean, square = np.zeros((3, len(models) * count + 1), np.float32)
    for step in range(1, 3 * STEPS + 1):
        gradient = np.asarray(slope(free, rng.integers(len(labels), size=BATCH_SIZE)))
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        size = LEARNING_RATE * (1 - step / (3 * STEPS + 1))
        free = free - size * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        if step % STEPS == 0:
            yield recipe(free)
