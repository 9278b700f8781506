"""A budget of arithmetic, which is the same on every machine.

Each call of a function under `jax.jit` is charged for the operations in its trace.
"""

import itertools
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any

import jax

_budget = _spent = 0.0
_jit = jax.jit


def allow(operations: float) -> None:
    """run.py calls this before it imports the algorithm."""
    global _budget
    _budget = operations
    vars(jax)["jit"] = _counted


def used() -> float:
    """The share of the budget that is spent."""
    return _spent / _budget


def steps() -> Iterator[tuple[int, bool]]:
    """Step numbers from 1, for as long as one more step fits. With each comes whether it ends a
    third of the budget, which is a good time for a checkpoint."""
    cost, thirds = 0.0, 0
    for number in itertools.count(1):
        before = used()
        last = before + 2.05 * cost > 1
        due = thirds < 2 and 3 * (before + cost) >= thirds + 1
        yield number, last or due
        cost, thirds = max(cost, used() - before), thirds + due
        if last or not cost:
            return


def charge(operations: float) -> None:
    global _spent
    _spent += operations
    if _spent > _budget:
        sys.exit(f"The budget of {_budget:.2g} operations is spent.")


def _counted(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    compiled, costs = _jit(function, **options), dict[object, float]()

    def call(*arguments: Any, **keywords: Any) -> Any:
        leaves, form = jax.tree.flatten((arguments, keywords))
        if not any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            key = form, *(getattr(leaf, "shape", leaf if options else ()) for leaf in leaves)
            if key not in costs:
                costs[key] = _operations(compiled.trace(*arguments, **keywords).jaxpr)
            charge(costs[key])
        return compiled(*arguments, **keywords)

    return call


def _operations(trace: Any) -> float:
    """Two for each term of a product of matrices, and one for each other number computed."""
    total = 0.0
    for equation in trace.eqns:
        name, settings = equation.primitive.name, equation.params
        values = (one for v in settings.values() for one in (v if type(v) is tuple else [v]))
        inner = [value for value in values if hasattr(value, "eqns")]
        size = sum(math.prod(result.aval.shape) for result in equation.outvars)
        if name == "while" or name.startswith("conv_"):
            sys.exit(f"The cost of `{name}` cannot be counted. Use scan, and products of matrices.")
        elif name == "dot_general":
            summed = settings["dimension_numbers"][0][0]
            total += 2 * size * math.prod(equation.invars[0].aval.shape[axis] for axis in summed)
        elif inner:
            total += settings.get("length", 1) * max(map(_operations, inner))
        else:
            total += size
    return total
