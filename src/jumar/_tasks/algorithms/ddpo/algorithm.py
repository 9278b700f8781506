"""DDPO: denoising is a sequence of Gaussian actions, and the finished image earns the reward.

Rewards are standardised for each prompt, and each batch is reused under PPO's clipped ratio.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used  # type: ignore[import-not-found]
from denoiser import DIGITS, PIXELS, SPREAD, TIMES, centre, reward  # type: ignore[import-not-found]
from mlp import Array, Weights  # type: ignore[import-not-found]

SAMPLES_A_PROMPT = 10
UPDATES = 12
LEARNING_RATE = 1.2e-3
DECAY = 0.0  # tune: 0..1
CLIP = 0.3

State = tuple[Weights, Weights, Weights]


def sample(weights: Weights, prompts: Array, key: Array) -> Array:
    """Every image on the way, from noise to the last."""
    noise = jax.random.normal(key, (TIMES + 1, *prompts.shape, PIXELS))

    def denoise(images: Array, time: Array) -> tuple[Array, Array]:
        images = centre(jnp, weights, images, prompts, jnp.full_like(prompts, time))
        images += jnp.asarray(SPREAD)[time] * noise[time + 1]
        return images, images

    return jnp.concatenate([noise[:1], jax.lax.scan(denoise, noise[0], jnp.arange(TIMES))[1]])


def log_density(weights: Weights, path: Array, prompts: Array) -> Array:
    """Of each step that was taken, less a constant."""
    times, prompts = jnp.broadcast_arrays(jnp.arange(TIMES)[:, None, None], prompts)
    centres = centre(jnp, weights, path[:-1], prompts, times)
    return -((path[1:] - centres) ** 2).sum(-1) / (2 * SPREAD[:, None, None] ** 2)


def loss(weights: Weights, path: Array, prompts: Array, before: Array, advantages: Array) -> Array:
    ratio = jnp.exp(log_density(weights, path, prompts) - before)
    return -jnp.minimum(ratio * advantages, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantages).mean()


def adam(state: State, gradient: Weights, t: int, rate: Array) -> State:
    weights, mean, square = state
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
    square = jax.tree.map(lambda s, g: 0.99 * s + 0.01 * g * g, square, gradient)
    rate *= jnp.sqrt(1 - 0.99**t) / (1 - 0.9**t)
    weights = jax.tree.map(
        lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
    )
    return weights, mean, square


@jax.jit
def step(state: State, judges: Weights, key: Array, t: int, rate: float) -> State:
    prompts = jnp.indices((DIGITS, SAMPLES_A_PROMPT))[0]
    path = sample(state[0], prompts, jax.random.fold_in(key, t))
    rewards = reward(jnp, judges, path[-1], prompts)
    spread = rewards.std(1, keepdims=True) + 1e-6
    advantages = (rewards - rewards.mean(1, keepdims=True)) / spread
    before = log_density(state[0], path, prompts)

    def update(number: int, state: State) -> State:
        gradient = jax.grad(loss)(state[0], path, prompts, before, advantages)
        return adam(state, gradient, (t - 1) * UPDATES + number + 1, rate)

    return jax.lax.fori_loop(0, UPDATES, update, state)  # type: ignore[no-any-return]


def finetune(start: Weights, judges: Weights, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        rate = LEARNING_RATE * (1 - DECAY * used())
        state = step(state, judges, key, t, rate)
        if checkpoint:
            yield state[0]
