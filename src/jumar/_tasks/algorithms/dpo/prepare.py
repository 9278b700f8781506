"""Fine-tune a model on careless demonstrations, and rank pairs of its own responses. Runs once."""

import sys
from pathlib import Path

if Path("data/ready").exists():
    sys.exit()

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from checking import met, respond  # type: ignore[import-not-found]
from fitting import fit  # type: ignore[import-not-found]
from mlp import Array, Weights, fresh  # type: ignore[import-not-found]
from writer import END, LENGTH, LETTERS, LONGEST, SHAPES, SHORTEST, likelihood  # type: ignore[import-not-found]

HEEDED, SAMPLES = 0.25, 6
FREQUENCIES = 0.6 ** np.arange(LETTERS) / (0.6 ** np.arange(LETTERS)).sum()
# With no seed: this file is public, and a candidate could otherwise work out the code.
rng = np.random.default_rng()
CODE = np.array([rng.permutation(LETTERS) for _ in range(4)])


def coded(demands: Array) -> Array:
    return CODE[np.arange(4), demands]


def demonstrate(instruction: Array) -> Array:
    """Its writer has favourite letters, and heeds each demand only now and then."""
    (first, included, last, length), heeds = instruction, rng.random(4) < HEEDED
    size = length if heeds[3] else rng.integers(SHORTEST, LONGEST + 1)
    letters = rng.choice(LETTERS, size, p=FREQUENCIES)
    places = np.array([0, rng.integers(1, size - 1), size - 1])
    letters[places[heeds[:3]]] = np.array([first, included, last])[heeds[:3]]
    return np.pad(letters, (0, LENGTH - size), constant_values=END)


def loss(weights: Weights, key: Array) -> Array:
    rows = jax.random.randint(key, (64,), 0, len(asked))
    return -likelihood(
        jnp, weights, jnp.asarray(coded(asked))[rows], jnp.asarray(shown)[rows]
    ).mean()


for folder in ("data", "heldout"):
    Path(folder).mkdir(exist_ok=True)
every = list(itertools.product(*[range(LETTERS)] * 3, range(SHORTEST, LONGEST + 1)))
training, unseen = np.split(rng.permutation(every), [1500])
asked = training.repeat(10, 0)
shown = np.array([demonstrate(instruction) for instruction in asked])
np.savez("data/start", **(start := fit(loss, fresh(SHAPES, rng), 800, 5e-3)))

repeated = training.repeat(SAMPLES, 0)
responses = respond(start, coded(repeated), rng)
marks = met(repeated, responses).sum(1).reshape(-1, SAMPLES)
first, clear = np.arange(len(training)) * SAMPLES, np.ptp(marks, 1) > 0
chosen, rejected = (responses[first + at][clear] for at in (marks.argmax(1), marks.argmin(1)))
np.savez("data/pairs", instructions=coded(training[clear]), chosen=chosen, rejected=rejected)

for name, demands in zip(("valid", "test"), np.split(unseen, [800]), strict=True):
    np.savez(f"heldout/{name}", instructions=coded(demands), demands=demands)
Path("data/ready").touch()
