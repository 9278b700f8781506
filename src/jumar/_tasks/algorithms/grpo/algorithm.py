"""GRPO: play each board several times, and move towards the episodes that beat their group.

There is no critic. An episode's advantage goes to each of its moves, under a clipped ratio and a
penalty for leaving the starting policy.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from mlp import Array, Weights, pick  # type: ignore[import-not-found]
from sokoban import HORIZON, Boards, look, move, policy, solved  # type: ignore[import-not-found]

STEPS = 150
BOARDS = 16
GROUP = 8
UPDATES = 2
LEARNING_RATE = 4e-3
CLIP = 0.2
KL_WEIGHT = 0.01

State = tuple[Weights, Weights, Weights]


def play(weights: Weights, boards: Boards, key: Array) -> tuple[dict[str, Array], Array]:
    """Each move's record, by turn and episode; and each episode's reward."""

    def turn(boards: Boards, key: Array) -> tuple[Boards, dict[str, Array]]:
        views = look(jnp, boards)
        odds = policy(jnp, weights, views)
        moves = jax.random.categorical(key, odds)
        record = {"views": views, "moves": moves, "odds": pick(odds, moves)}
        return move(jnp, boards, moves), record | {"live": ~solved(boards)}

    boards, episodes = jax.lax.scan(turn, boards, jax.random.split(key, HORIZON))
    return episodes, solved(boards).astype(jnp.float32)


def loss(weights: Weights, episodes: dict[str, Array], advantages: Array, anchor: Array) -> Array:
    odds = pick(policy(jnp, weights, episodes["views"]), episodes["moves"])
    ratio = jnp.exp(odds - episodes["odds"])
    gain = jnp.minimum(ratio * advantages, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantages)
    divergence = jnp.exp(anchor - odds) - (anchor - odds) - 1
    live = episodes["live"]
    return (((KL_WEIGHT * divergence - gain) * live).sum(0) / live.sum(0)).mean()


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
def step(state: State, start: Weights, boards: Boards, key: Array, t: int) -> State:
    for_boards, for_moves = jax.random.split(jax.random.fold_in(key, t))
    chosen = jax.random.randint(for_boards, (BOARDS,), 0, len(boards["goal"])).repeat(GROUP)
    episodes, rewards = play(state[0], jax.tree.map(lambda x: x[chosen], boards), for_moves)
    groups = rewards.reshape(BOARDS, GROUP)
    spread = groups.std(1, keepdims=True) + 1e-6
    advantages = ((groups - groups.mean(1, keepdims=True)) / spread).ravel()
    anchor = pick(policy(jnp, start, episodes["views"]), episodes["moves"])
    for update in range(UPDATES):
        gradient = jax.grad(loss)(state[0], episodes, advantages, anchor)
        state = adam(state, gradient, (t - 1) * UPDATES + update + 1)
    return state


def train(start: Weights, boards: Boards, key: Array) -> Iterator[Weights]:
    zeros = jax.tree.map(np.zeros_like, start)
    state = start, zeros, zeros
    for t in range(1, STEPS + 1):
        state = step(state, start, boards, key, t)
        if t in (STEPS // 3, 2 * STEPS // 3, STEPS):
            yield state[0]
