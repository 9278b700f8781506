"""Writing responses, and checking them. For `prepare.py` and the scorer."""

import numpy as np
from mlp import Array, Weights  # type: ignore[import-not-found]
from writer import END, LENGTH, live, predict  # type: ignore[import-not-found]


def respond(weights: Weights, instructions: Array, rng: np.random.Generator | None = None) -> Array:
    """The likeliest token each time; or with `rng`, a sample."""
    responses = np.full((len(instructions), LENGTH), END)
    for at in range(LENGTH):
        odds = predict(np, weights, instructions, responses)[:, at]
        responses[:, at] = (odds + (rng.gumbel(size=odds.shape) if rng else 0)).argmax(1)
    return np.where(live(responses), responses, END)


def met(wanted: Array, responses: Array) -> Array:
    """Whether each response meets each of its four demands."""
    first, included, last, length = wanted.T
    size = (responses != END).sum(1)
    demands = (
        responses[:, 0] == first,
        (responses == included[:, None]).any(1),
        responses[np.arange(len(size)), size - 1] == last,
        size == length,
    )
    return np.stack(demands, 1)
