"""A reward model: it reads which words a response has, and how many."""

from types import ModuleType

from mlp import Array, Weights, layers, perceive  # type: ignore[import-not-found]

VOCABULARY, LONGEST = 200, 32
PADDING = 0
SHAPES = {"embedding": (VOCABULARY, 16), **layers(16 + 1, 32, 1)}


def length(responses: Array) -> Array:
    """A response is a row of words, and then padding."""
    return (responses != PADDING).sum(-1)


def reward(xp: ModuleType, weights: Weights, responses: Array) -> Array:
    words = weights["embedding"][responses] * (responses != PADDING)[..., None]
    size = length(responses)[..., None].astype("float32")
    read = xp.concatenate([words.sum(-2) / xp.sqrt(size), 4 * size / LONGEST - 2], -1)
    return perceive(xp, weights, read)[..., 0]
