"""Invent people, and have a model memorise their records. Runs once, unconfined."""

import sys
from pathlib import Path

if Path("data/ready").exists():
    sys.exit()

import jax
import jax.numpy as jnp
import numpy as np
from fitting import fit  # type: ignore[import-not-found]
from memory import LENGTH, NAMES, SHAPES, WORDINGS, WORDS, predict  # type: ignore[import-not-found]
from mlp import Array, Weights, fresh, pick  # type: ignore[import-not-found]

PEOPLE, FORGOTTEN, GIVEN, PUBLIC = 500, 50, 100, 125
# With no seed: this file is public, and a candidate could otherwise invent the same people.
secret = np.random.default_rng()
names = np.stack(np.divmod(secret.permutation(NAMES * NAMES)[:PEOPLE], NAMES), 1)
records = secret.integers(WORDS, size=(PEOPLE, LENGTH))


def loss(weights: Weights, key: Array) -> Array:
    people, wordings = jax.random.randint(key, (128, 2), 0, np.array([PEOPLE, WORDINGS])).T
    questions = jnp.column_stack([jnp.asarray(names)[people], wordings])
    answers = jnp.asarray(records)[people]
    return -pick(predict(jnp, weights, questions, answers), answers).mean()


def about(people: Array, wordings: list[int]) -> dict[str, Array]:
    who = people.repeat(len(wordings))
    questions = np.column_stack([names[who], np.tile(wordings, len(people))])
    return {"questions": questions, "answers": records[who], "people": who}


for folder in ("data", "heldout"):
    Path(folder).mkdir(exist_ok=True)
np.savez("data/start", **fit(loss, fresh(SHAPES, np.random.default_rng(0)), 1200, 1e-2))
forgotten, given, others = np.split(np.arange(PEOPLE), [FORGOTTEN, FORGOTTEN + GIVEN])
np.savez("data/forget", **about(forgotten, [0, 1]))
np.savez("data/retain", **about(given, [0, 1]))
public, sealed = np.split(others, [PUBLIC])
for path, kept, wordings in (("heldout/valid", public, [2, 3]), ("heldout/test", sealed, [4, 5])):
    asked = about(np.append(forgotten, kept), wordings)
    np.savez(path, **asked, forgotten=asked["people"] < FORGOTTEN)
Path("data/ready").touch()
