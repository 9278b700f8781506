"""What a Python file prints, imports and needs, read from its source and never by running it."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_VALUE = "\x00"
_FIELD = re.compile(r"%[-+ #\d.]*[sdfgeri]|\{[^{}]*\}")
_PRINTED = re.compile(
    r"(?<![\w./@-])((?:[A-Za-z]+ )?)([A-Za-z_][\w./@-]*)[ \t]*[:=][ \t]*\x00(?![A-Za-z/])"
)
_NO_METRICS = {"items", "groups", "feedback"}


@dataclass(frozen=True)
class Source:
    path: str
    printed: list[str]
    """The names under which it prints values, in a form that Jumar reads."""
    imports: set[str]
    needs_arguments: bool


def read_source(folder: Path, path: str) -> Source | None:
    """None if it is not Python that this interpreter can parse."""
    code = (folder / path).read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError, RecursionError):
        return None
    labels = list(dict.fromkeys(_labels(nodes)))
    # `train loss` and `test loss` would both be read as `loss`, so they keep their first word.
    lasts = [last for _, last in labels]
    printed = [first + last if lasts.count(last) > 1 else last for first, last in labels]
    return Source(path, printed, set(_imports(nodes)), any(map(_is_required, nodes)))


def _labels(nodes: list[ast.AST]) -> Iterator[tuple[str, str]]:
    assigned = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    for node in filter(_prints, nodes):
        assert isinstance(node, ast.Call)
        yield from _PRINTED.findall(" ".join(map(_text, node.args)))
        for value in node.args:
            if isinstance(value, ast.Call) and _called(value).endswith("dumps") and value.args:
                value = value.args[0]
            if isinstance(value, ast.Name):
                value = assigned.get(value.id, value)
            yield from (("", name) for name in _keys(value) if name not in _NO_METRICS)


def _called(call: ast.Call) -> str:
    return ast.unparse(call.func)


def _prints(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Call)
        and _called(node) in ("print", "sys.stdout.write")
        and all(ast.unparse(k.value) == "sys.stdout" for k in node.keywords if k.arg == "file")
    )


def _keys(node: ast.expr) -> list[str]:
    match node:
        case ast.Dict(keys=keys):
            return [k.value for k in keys if isinstance(k, ast.Constant) and type(k.value) is str]
        case ast.Call(func=ast.Name(id="dict"), keywords=keywords):
            return [k.arg for k in keywords if k.arg]
    return []


def _text(node: ast.expr) -> str:
    """As it would be printed, with a mark for each value."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=values):
            return "".join(map(_text, values))
        case ast.BinOp(op=ast.Add(), left=left, right=right):
            return _text(left) + _text(right)
        case (
            ast.BinOp(op=ast.Mod(), left=form)
            | ast.Call(func=ast.Attribute(attr="format", value=form))
        ):
            return _FIELD.sub(_VALUE, _text(form))
    return _VALUE


def _imports(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def _is_required(node: ast.AST) -> bool:
    match node:
        case ast.Assign(value=ast.Subscript(value=owner, slice=ast.Constant(value=int(at)))):
            return at > 0 and ast.unparse(owner) == "sys.argv"
        case ast.Call(func=ast.Attribute(attr="add_argument"), args=[ast.Constant(value=name), *_]):
            given = {k.arg: ast.unparse(k.value) for k in node.keywords}
            if str(name).startswith("-"):
                return given.get("required") == "True"
            return given.get("nargs") not in ("'?'", "'*'")
    return False
