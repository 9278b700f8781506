"""Chains such as ((3 + 9) * 5 - 12) * 7 modulo 17, and the models that work them step by step.

At each step a model reads the value that it last wrote, an operator and an operand. The numbers are
in a secret code.
"""

from types import ModuleType

from mlp import Array, Weights, layers, log_softmax, one_hot, perceive  # type: ignore[import-not-found]

Problems = dict[str, Array]
"""`first` has a value for each problem; `operators` and `operands` have a row of steps."""

MODULUS, OPERATORS, DEPTH = 17, 3, 4
TEACHER = layers(2 * MODULUS + OPERATORS, 192, 192, MODULUS)
SHAPES = layers(2 * MODULUS + OPERATORS, 28, 28, MODULUS)


def predict(
    xp: ModuleType, weights: Weights, last: Array, operator: Array, operand: Array
) -> Array:
    """The log-probability of each next value."""
    read = [one_hot(last, MODULUS), one_hot(operator, OPERATORS), one_hot(operand, MODULUS)]
    return log_softmax(xp, perceive(xp, weights, xp.concatenate(read, -1)))
