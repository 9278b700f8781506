"""The greedy soup (Wortsman et al., 2022): average in each model that does not hurt."""

from collections.abc import Iterator

import jax
import numpy as np
from network import logits, mix  # type: ignore[import-not-found]

PASSES = 1
TOLERANCE = 0.0

Tensors = dict[str, jax.Array]


@jax.jit
def accuracy(models: Tensors, shares: jax.Array, images: jax.Array, labels: jax.Array) -> jax.Array:
    scores: jax.Array = logits(mix(models, dict.fromkeys(models, shares)), images)
    return (scores.argmax(axis=1) == labels).mean()


def cook(
    models: Tensors, images: jax.Array, labels: jax.Array, key: jax.Array
) -> Iterator[Tensors]:
    """Yield recipes: for each tensor, one coefficient for each model, within ±1 and summing to 1.

    `models[name]` stacks that tensor of every model. `images` and `labels` are the selection set:
    several distorted copies in a row of each of 200 digits that no model was trained on. Take any
    randomness from `key`. Of the last three recipes, the best valid one counts.
    """

    def measure(portions: np.ndarray) -> float:
        return float(accuracy(models, portions / portions.sum(), images, labels))

    ranked = sorted(np.eye(len(models["w1"]), dtype=np.float32), key=measure, reverse=True)
    pot, best = ranked[0], measure(ranked[0])
    for ingredient in (ranked * PASSES)[1:]:
        score = measure(pot + ingredient)
        if score >= best - TOLERANCE:
            pot, best = pot + ingredient, score
    yield dict.fromkeys(models, jax.numpy.asarray(pot / pot.sum()))
