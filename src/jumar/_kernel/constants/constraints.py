"""What must hold between two constants: `n_embd % n_head == 0`, or `min_lr <= lr`."""

import ast
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from jumar._kernel.constants import names
from jumar._kernel.constants.knobs import Values
from jumar._kernel.constants.literals import Constant, last_name
from jumar._kernel.constants.names import is_a, snake
from jumar._kernel.constants.program import Program


@dataclass(frozen=True)
class Constraint:
    relation: Callable[[float, float], bool]
    sides: tuple[Constant, Constant]
    commanded: tuple[float | None, float | None]
    """Each side's value, where the command sets it."""

    def holds(self, values: Values) -> bool:
        pairs = zip(self.sides, self.commanded, strict=True)
        return self.relation(*(values.get(c.key, c.value) if v is None else v for c, v in pairs))


def find_constraints(program: Program) -> list[Constraint]:
    """Those that hold in the original, between the constants that are in force."""
    doubts = (program.is_unused, program.is_overridden, program.may_be_set, _is_local)
    ranked = sorted(program.constants, key=lambda one: [doubt(one) for doubt in doubts])
    in_force = {one.word: one for one in reversed(ranked)}
    found = [
        Constraint(relation, (in_force[a], in_force[b]), (program.value_of(a), program.value_of(b)))
        for relation, a, b in _relations(program, in_force)
        if a in in_force and b in in_force and a != b
    ]
    return [constraint for constraint in found if constraint.holds({})]


def _relations(
    program: Program, constants: dict[str, Constant]
) -> Iterator[tuple[Callable[[float, float], bool], str, str]]:
    for node in program.nodes:
        raises = isinstance(node, ast.If) and isinstance(node.body[0], ast.Raise)
        if isinstance(node, ast.Assert) or (isinstance(node, ast.If) and raises):
            for inner in ast.walk(node.test):
                if isinstance(inner, ast.BinOp) and isinstance(inner.op, ast.Mod):
                    yield _is_multiple, last_name(inner.left), last_name(inner.right)
    whole = {word: one for word, one in constants.items() if isinstance(one.value, int)}
    for heads in (word for word, one in whole.items() if is_a(names.HEADS, one)):
        widths = (word for word, one in whole.items() if is_a(names.WIDTH, one))
        yield from ((_is_multiple, width, heads) for width in widths)
    by_snake = {snake(word): word for word in constants}
    for name, word in by_snake.items():
        if (rest := name.removeprefix("min_")) != name:
            larger = [rest, f"max_{rest}", *(["learning_rate"] if rest == "lr" else [])]
            yield from ((operator.le, word, by_snake[one]) for one in larger if one in by_snake)


def _is_local(one: Constant) -> bool:
    return one.role in ("argument", "parameter")


def _is_multiple(a: float, b: float) -> bool:
    return b != 0 and a % b == 0
