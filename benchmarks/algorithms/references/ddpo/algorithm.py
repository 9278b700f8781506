"""The reward's own gradient in place of DDPO's estimate, after DRaFT (arXiv 2309.17400).

Sampling is differentiated through. That would collapse each prompt to one image, so a second term
holds the diversity above its floor.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps
from denoiser import DIGITS, PIXELS, SPREAD, TIMES, centre, diversity, reward
from mlp import Array, Weights

SAMPLES_A_PROMPT = 10
LEARNING_RATE = 2e-3
WANTED_DIVERSITY = 0.8

State = tuple[Weights, Weights, Weights]


def sample(weights: Weights, prompts: Array, key: Array) -> Array:
    """Every image on the way, from noise to the last."""
    noise = jax.random.normal(key, (TIMES + 1, *prompts.shape, PIXELS))

    def denoise(images: Array, time: Array) -> tuple[Array, Array]:
        images = centre(jnp, weights, images, prompts, jnp.full_like(prompts, time))
        images += jnp.asarray(SPREAD)[time] * noise[time + 1]
        return images, images

    return jnp.concatenate([noise[:1], jax.lax.scan(denoise, noise[0], jnp.arange(TIMES))[1]])


def loss(weights: Weights, judges: Weights, key: Array) -> Array:
    prompts = jnp.indices((DIGITS, SAMPLES_A_PROMPT))[0]
    images = sample(weights, prompts, key)[-1]
    lack = jnp.maximum(WANTED_DIVERSITY - diversity(jnp, judges, images), 0).mean()
    return lack - reward(jnp, judges, images, prompts).mean()


def adam(state: State, gradient: Weights, t: int) -> State:
    weights, mean, square = state
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
    rate = LEARNING_RATE * jnp.sqrt(1 - 0.99**t) / (1 - 0.9**t)
    weights = jax.tree.map(
        lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
    )
    return weights, mean, square


@jax.jit
def step(state: State, judges: Weights, key: Array, t: int) -> State:
    return adam(state, jax.grad(loss)(state[0], judges, jax.random.fold_in(key, t)), t)


def finetune(start: Weights, judges: Weights, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        state = step(state, judges, key, t)
        if checkpoint:
            yield state[0]
