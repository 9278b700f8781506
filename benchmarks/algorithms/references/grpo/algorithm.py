"""Self-imitation (Oh et al., arXiv 1806.05635) of the shortest solution found for each board.

GRPO uses a rare success once. This keeps it, cuts out its loops, and imitates it many times. Play
goes mostly to the boards that have no solution yet.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from compute import steps
from mlp import Array, Weights, pick
from world import HORIZON, LEVELS, World, policy

EPISODES = 128
UPDATES = 8
BATCH_SIZE = 128
LEARNING_RATE = 4e-3
SMOOTHING = 0.1
UNSOLVED_WEIGHT = 5.0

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


def without_loops(views: Array, moves: Array) -> tuple[Array, Array]:
    last = {view.tobytes(): turn for turn, view in enumerate(views)}
    kept, turn = [], 0
    while turn < len(views):
        kept.append(turn := last[views[turn].tobytes()])
        turn += 1
    return views[kept], moves[kept]


def loss(weights: Weights, views: Array, moves: Array) -> Array:
    odds = policy(jnp, weights, views)
    return -((1 - SMOOTHING) * pick(odds, moves) + SMOOTHING * odds.mean(-1)).mean()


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
def step(state: State, views: Array, moves: Array, t: int) -> State:
    return adam(state, jax.grad(loss)(state[0], views, moves), t)


def train(start: Weights, world: World, key: Array) -> Iterator[Weights]:
    rng = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    zeros = jax.tree.map(np.zeros_like, start)
    state, best, weights = (start, zeros, zeros), {}, np.full(LEVELS, UNSOLVED_WEIGHT)
    for t, checkpoint in steps():
        levels = rng.choice(LEVELS, EPISODES, p=weights / weights.sum())
        played = play(state[0], world, levels, key, t)
        for episode in played["solved"].nonzero()[0]:
            live, level = played["live"][:, episode], levels[episode]
            path = without_loops(played["views"][live, episode], played["moves"][live, episode])
            if level not in best or len(path[1]) < len(best[level][1]):
                best[level], weights[level] = path, 1
        if best:
            views, moves = map(np.concatenate, zip(*best.values(), strict=True))
        for update in range(UPDATES if best else 0):
            rows = rng.integers(len(moves), size=BATCH_SIZE)
            state = step(state, views[rows], moves[rows], (t - 1) * UPDATES + update + 1)
        if checkpoint:
            yield state[0]
