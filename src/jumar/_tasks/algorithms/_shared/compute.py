"""A budget of arithmetic, which is the same on every machine.

Whatever JAX is about to compute, under `jax.jit` or not, is first charged for its operations.
"""

# mypy: allow-untyped-calls
import functools
import itertools
import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import jax
from jax.extend.core import find_top_trace, set_current_trace

_budget = _spent = 0.0
_EVALUATOR = find_top_trace(())
_CUBIC = {"cholesky": 1 / 3, "lu": 2 / 3, "geqrf": 2, "qr": 4, "eigh": 9, "svd": 21, "eig": 25}
"""A factorisation of an n by n matrix takes about this many times n cubed."""


@contextmanager
def allow(operations: float) -> Iterator[None]:
    """run.py imports and runs the algorithm inside this."""
    global _budget
    _budget = operations
    with set_current_trace(_Counter()):
        yield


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


class _Counter(type(_EVALUATOR)):  # type: ignore[misc]
    """JAX's own evaluator, to which every operation comes in the end."""

    def process_primitive(self, primitive: Any, arguments: Any, settings: Any, /) -> Any:
        forms = tuple(map(jax.typeof, arguments))
        charge(_cost(primitive, forms, tuple(settings.items())))
        # Not super(), which in later versions of JAX would charge for the parts again.
        return _EVALUATOR.process_primitive(primitive, arguments, settings)

    def process_custom_jvp_call(self, *arguments: Any, **settings: Any) -> Any:
        with set_current_trace(self):
            return super().process_custom_jvp_call(*arguments, **settings)

    def process_custom_vjp_call(self, *arguments: Any, **settings: Any) -> Any:
        with set_current_trace(self):
            return super().process_custom_vjp_call(*arguments, **settings)


@functools.cache
def _cost(primitive: Any, forms: tuple[Any, ...], settings: Any) -> float:
    alone = jax.make_jaxpr(functools.partial(primitive.bind, **dict(settings)))
    return _operations(alone(*forms))


def _operations(trace: Any) -> float:
    """Two for each term of a product of matrices, and one for each other term or number."""
    total = 0.0
    for equation in trace.eqns:
        name, settings = equation.primitive.name, equation.params
        values = (one for v in settings.values() for one in (v if isinstance(v, tuple) else [v]))
        inner = [value for value in values if hasattr(value, "eqns")]
        size = sum(math.prod(result.aval.shape) for result in equation.outvars)
        first: tuple[int, ...] = equation.invars[0].aval.shape if equation.invars else ()
        if name == "while" or name.startswith("conv_"):
            sys.exit(f"The cost of `{name}` cannot be counted. Use scan, and products of matrices.")
        elif name == "dot_general":
            summed = settings["dimension_numbers"][0][0]
            total += 2 * size * math.prod(first[axis] for axis in summed)
        elif name in _CUBIC:
            total += _CUBIC[name] * math.prod(first) * min(first[-2:])
        elif name == "reduce_sum":
            total += math.prod(first)
        elif name == "triangular_solve":
            total += size * first[-1]
        elif inner:
            total += settings.get("length", 1) * max(map(_operations, inner))
        else:
            total += size
    return total
