"""The architecture that every model shares. It works on numpy arrays and on JAX's."""

from collections.abc import Mapping
from typing import Any

SHAPES = {
    "w1": (64, 64),
    "b1": (64,),
    "w2": (64, 64),
    "b2": (64,),
    "w3": (64, 10),
    "b3": (10,),
}
Tensors = Mapping[str, Any]


def activations(weights: Tensors, images: Any) -> tuple[Any, Any, Any]:
    first = images @ weights["w1"] + weights["b1"]
    first = first * (first > 0)
    second = first @ weights["w2"] + weights["b2"]
    second = second * (second > 0)
    return first, second, second @ weights["w3"] + weights["b3"]


def logits(weights: Tensors, images: Any) -> Any:
    """Ten logits for each row of `images`: 8x8 pixels from 0 to 1, flattened."""
    return activations(weights, images)[2]


def mix(models: Tensors, recipe: Tensors) -> dict[str, Any]:
    """One model from many. `models[name]` has the models on its first axis, as has the recipe."""
    return {
        name: (recipe[name] @ models[name].reshape(len(recipe[name]), -1)).reshape(shape)
        for name, shape in SHAPES.items()
    }
