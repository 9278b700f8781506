"""GRPO: play each board several times, and move towards the episodes that beat their group.

There is no critic. An episode's advantage goes to each of its moves, under a clipped ratio and a
penalty for leaving the starting policy.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps, used  # type: ignore[import-not-found]
from mlp import Array, Weights, pick  # type: ignore[import-not-found]
from world import HORIZON, LEVELS, World, policy  # type: ignore[import-not-found]

BOARDS = 16
GROUP = 8
UPDATES = 2
LEARNING_RATE = 4e-3
DECAY = 0.0  # tune: 0..1
CLIP = 0.2
KL_WEIGHT = 0.01

Episodes = dict[str, Array]
State = tuple[Weights, Weights, Weights]


@jax.jit
def act(weights: Weights, views: Array, key: Array, turn: int) -> tuple[Array, Array]:
    odds = policy(jnp, weights, views)
    moves = jax.random.categorical(jax.random.fold_in(key, turn), odds)
    return moves, pick(odds, moves)


def play(weights: Weights, world: World, levels: Array, key: Array, t: int) -> Episodes:
    """Each move's record, by turn and episode; and which episodes ended solved."""
    (views, solved), turns = world.reset(levels), []
    for turn in range(HORIZON):
        moves, odds = act(weights, views, key, t * HORIZON + turn)
        turns.append({"views": views, "moves": moves, "odds": odds, "live": ~solved})
        views, solved = world.step(moves)
    return {name: np.stack([one[name] for one in turns]) for name in turns[0]} | {"solved": solved}


def loss(weights: Weights, episodes: Episodes, advantages: Array, anchor: Array) -> Array:
    odds = pick(policy(jnp, weights, episodes["views"]), episodes["moves"])
    ratio = jnp.exp(odds - episodes["odds"])
    gain = jnp.minimum(ratio * advantages, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantages)
    divergence = jnp.exp(anchor - odds) - (anchor - odds) - 1
    live = episodes["live"]
    return (((KL_WEIGHT * divergence - gain) * live).sum(0) / live.sum(0)).mean()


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
def step(state: State, start: Weights, episodes: Episodes, t: int, rate: float) -> State:
    groups = episodes["solved"].reshape(BOARDS, GROUP).astype(jnp.float32)
    spread = groups.std(1, keepdims=True) + 1e-6
    advantages = ((groups - groups.mean(1, keepdims=True)) / spread).ravel()
    anchor = pick(policy(jnp, start, episodes["views"]), episodes["moves"])
    for update in range(UPDATES):
        gradient = jax.grad(loss)(state[0], episodes, advantages, anchor)
        state = adam(state, gradient, (t - 1) * UPDATES + update + 1, rate)
    return state


def train(start: Weights, world: World, key: Array) -> Iterator[Weights]:
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t, checkpoint in steps():
        levels = rng.integers(LEVELS, size=BOARDS).repeat(GROUP)
        rate = LEARNING_RATE * (1 - DECAY * used())
        state = step(state, start, play(state[0], world, levels, key, t), t, rate)
        if checkpoint:
            yield state[0]
