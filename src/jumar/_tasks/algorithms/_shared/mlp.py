"""A multilayer perceptron. It takes its array module as an argument, so that JAX trains the very
function that numpy scores."""

import itertools
from types import ModuleType
from typing import Any

import numpy as np

Array = Any
Weights = dict[str, Array]
Shapes = dict[str, tuple[int, ...]]


def layers(*sizes: int, name: str = "") -> Shapes:
    shapes: Shapes = {}
    for number, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
        shapes |= {f"{name}w{number}": (inputs, outputs), f"{name}b{number}": (outputs,)}
    return shapes


def fresh(shapes: Shapes, rng: np.random.Generator) -> Weights:
    return {
        name: rng.normal(0, shape[0] ** -0.5 if shape[1:] else 0, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def perceive(xp: ModuleType, weights: Weights, x: Array, name: str = "") -> Array:
    rows, number = x.reshape(-1, x.shape[-1]), 0
    while f"{name}w{number}" in weights:
        rows = xp.maximum(rows, 0) if number else rows
        rows = rows @ weights[f"{name}w{number}"] + weights[f"{name}b{number}"]
        number += 1
    return rows.reshape(*x.shape[:-1], -1)


def log_softmax(xp: ModuleType, x: Array) -> Array:
    x = x - x.max(-1, keepdims=True)
    return x - xp.log(xp.exp(x).sum(-1, keepdims=True))


def one_hot(index: Array, size: int) -> Array:
    return (index[..., None] == np.arange(size)).astype(np.float32)


def pick(values: Array, index: Array) -> Array:
    """Along the last axis."""
    return (values * one_hot(index, values.shape[-1])).sum(-1)
