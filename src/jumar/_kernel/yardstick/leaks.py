"""Uses of the evaluation's data outside the evaluation, where the source makes them plain."""

import ast
import re
from collections.abc import Iterator

from jumar._kernel.yardstick.model import MEASURE, Variable, variable
from jumar._kernel.yardstick.program import Statement, called, path_of
from jumar._kernel.yardstick.slicing import Slice

_HELD_OUT = re.compile(r"(^|[_/.])(val|valid|validation|test|dev|held_?out|holdout)([_/.]|$)", re.I)
_SIZES = ("shape", "size", "ndim", "dtype", "columns", "device")


class HeldOut:
    """What, in the original, only the evaluation reads."""

    def __init__(self, found: Slice) -> None:
        program, computed = found.program, found.from_model
        outside = {
            variable(path[0], one.scope)
            for one in _outside(found)
            for path, _ in _uses(one, found)
            if len(path) == 1
        }
        functions = {called(call) for one in found.statements for call in one.calls}
        data: dict[Variable, list[Statement]] = {}
        for one in found.statements:
            made = one.value or isinstance(one.node, ast.For)
            if made and one not in computed and not isinstance(one.value, ast.Constant):
                for binding in program.bound.get(one, []):
                    name = binding.path[0]
                    if binding.replaces and name not in functions and not MEASURE.search(name):
                        data.setdefault(variable(name, one.scope), []).append(one)
        fed = {variable(path[0], one.scope) for one in computed for path in one.reads}
        fed |= {variable(one.text, one.scope) for one in found.statements if not one.parts}
        self.variables = {
            one
            for one in data
            if "train" not in one[2].lower()
            and (_HELD_OUT.search(one[2]) or (one in fed and one not in outside))
            and not all(_is_number(maker) for maker in data[one])
        }
        makers = [one for held in self.variables for one in data[held]]
        unsplit = {variable(p[0], one.scope) for one in makers for p in one.reads if len(p) == 1}
        self.variables |= {
            one for one in unsplit & {*data} - outside if not all(map(_is_number, data[one]))
        }
        self._words = {word for one in found.statements for word in _words(one)}
        self._calls = {
            ast.unparse(one.value)
            for one in makers
            if isinstance(one.value, ast.Call) and not one.scope.parent
        }
        self._cut = {
            variable(node.value.id, one.scope)
            for one in makers
            for node in one.nodes
            if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Name)
        } & {*data}

    def other_halves(self, found: Slice) -> list[Statement]:
        """As `train = data[:n]` is, where the evaluation has `data[n:]`."""
        return [
            one
            for one in _outside(found)
            if one.value
            and not one.loops
            and any(
                isinstance(node, ast.Subscript)
                and isinstance(node.value, ast.Name)
                and variable(node.value.id, one.scope) in self._cut
                for node in one.nodes
            )
        ]

    def uses(self, found: Slice) -> Iterator[tuple[tuple[str, str], Statement]]:
        """What is read, and what it is given to."""
        for one in _outside(found):
            for path, taker in _uses(one, found):
                if variable(path[0], one.scope) in self.variables | self._cut:
                    yield (path[0], taker), one
            yield from (((word, ""), one) for word in _words(one) if word in self._words)
            texts = map(ast.unparse, one.calls) if self._calls else ()
            yield from (((text, ""), one) for text in texts if text in self._calls)


def _outside(found: Slice) -> list[Statement]:
    """But for those that only print."""
    return [
        one
        for one in found.program.statements
        if one not in found.statements and not one.text.startswith("print(")
    ]


def _uses(statement: Statement, found: Slice) -> Iterator[tuple[tuple[str, ...], str]]:
    sliced = {vars(one.node)["value"] for one in found.statements if isinstance(one.node, ast.Expr)}

    def walk(node: ast.AST, taker: str) -> Iterator[tuple[tuple[str, ...], str]]:
        if node in sliced:
            return
        if path := path_of(node):
            if not {*path[1:]} & {*_SIZES} and not isinstance(vars(node)["ctx"], ast.Store):
                yield path, taker
        elif not isinstance(node, ast.Call) or called(node) != "len":
            for child in ast.iter_child_nodes(node):
                yield from walk(child, called(node) if isinstance(node, ast.Call) else taker)

    for part in statement.parts:
        yield from walk(part, "")


def _words(statement: Statement) -> Iterator[str]:
    """`get_batch("val")`, `"data/test.csv"`, `corpus.test` and `train=False`."""
    keys = {n.slice for n in statement.nodes if isinstance(n, ast.Subscript)}
    for node in statement.nodes:
        match node:
            case ast.Constant(str(text)) if node not in keys and " " not in text:
                yield from [repr(text)] * bool(_HELD_OUT.search(text) and not MEASURE.search(text))
            case ast.Attribute(ast.Name(), name) if _HELD_OUT.search(name):
                yield from [ast.unparse(node)] * ("size" not in name and not MEASURE.search(name))
            case ast.keyword("train", ast.Constant(False)):
                yield "train=False"


def _is_number(statement: Statement) -> bool:
    return bool(re.search(r"= (len|int|float)\(|\.shape\[\d\]$", statement.text))
