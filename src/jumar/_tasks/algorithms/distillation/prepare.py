"""Train the teacher fully and the student briefly, and draw problems. Runs once, unconfined."""

import sys
from pathlib import Path

if Path("data/ready").exists():
    sys.exit()

import jax
import jax.numpy as jnp
import numpy as np
from arithmetic import DEPTH, MODULUS, OPERATORS, SHAPES, TEACHER, predict  # type: ignore[import-not-found]
from fitting import fit  # type: ignore[import-not-found]
from mlp import Array, Weights, fresh, pick  # type: ignore[import-not-found]

SIZES = np.array([MODULUS, OPERATORS, MODULUS])
# With no seed, and not kept: only the teacher knows the rules, so no candidate can write answers.
VALUES, OPERANDS = (np.random.default_rng().permutation(MODULUS) for _ in range(2))
RESULTS = np.stack([rule.outer(VALUES, OPERANDS) for rule in (np.add, np.subtract, np.multiply)], 1)
TABLE = np.argsort(VALUES)[RESULTS % MODULUS]


def work(last: Array, operator: Array, operand: Array) -> Array:
    return jnp.asarray(TABLE)[last, operator, operand]


def loss(weights: Weights, key: Array) -> Array:
    steps = jax.random.randint(key, (256, 3), 0, SIZES).T
    return -pick(predict(jnp, weights, *steps), work(*steps)).mean()


def draw(count: int, rng: np.random.Generator) -> Array:
    """No operand is 0, which would let a chain forget its past."""
    firsts, operators = (
        rng.integers(MODULUS, size=count),
        rng.integers(OPERATORS, size=(DEPTH, count)),
    )
    return np.vstack([firsts, operators, rng.choice(OPERANDS.nonzero()[0], (DEPTH, count))]).T


def store(path: str, rows: Array, *, answers: bool) -> None:
    first, operators, operands = rows[:, 0], rows[:, 1 : 1 + DEPTH], rows[:, 1 + DEPTH :]
    value = first
    for at in range(DEPTH):
        value = work(value, operators[:, at], operands[:, at])
    known = {"answers": value} if answers else {}
    np.savez(path, first=first, operators=operators, operands=operands, **known)


for folder in ("data", "heldout"):
    Path(folder).mkdir(exist_ok=True)
rng = np.random.default_rng(0)
np.savez("data/teacher", **fit(loss, fresh(TEACHER, rng), 1000, 1e-2))
np.savez("data/start", **fit(loss, fresh(SHAPES, rng), 700, 1e-2))
store("data/problems", training := draw(4000, np.random.default_rng()), answers=False)
seen = set(map(tuple, training))
# With no seed: this file is public, and a candidate could otherwise draw them too.
for path, count in (("heldout/valid", 2000), ("heldout/test", 4000)):
    rows = [row for row in draw(count, np.random.default_rng()) if tuple(row) not in seen]
    store(path, np.array(rows), answers=True)
Path("data/ready").touch()
