"""What a Python file prints, imports and needs, read from its source and never by running it."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from jumar._init.folder.names import HELD_OUT, TRAINING, is_measure
from jumar._project.line_endings import is_notebook
from jumar._project.notebook.cells import as_script

_VALUE = "\x00"
_FIELD = re.compile(r"%[-+ #\d.]*[sdfgeri]|\{[^{}]*\}")
_PRINTED = re.compile(
    rf"(?<![\w./@-])((?i:{'|'.join(f'{HELD_OUT} {TRAINING}'.split())}) )?"
    r"([A-Za-z_][\w./@-]*)(?:[ \t]*[:=][ \t]*|[ \t]+)\x00"
)
_SHOWS = re.compile(r"print|(?:sys\.std\w+|tqdm)\.write|[\w.]*(?i:log)\w*\.info|\w+\.print")
_TRAINS = re.compile(r"\.(?:fit|backward|train)$")


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    printed: list[str]
    """The names of the measures that it seems to print."""
    imports: set[str]
    """A relative one begins with its dots."""
    needs_arguments: bool
    trains: bool
    stops_at: list[str]
    """The variables that end a loop once they pass a fixed value."""
    hydra: dict[str, str] | None
    """The arguments of `hydra.main`."""


def read_source(folder: Path, path: str) -> Source | None:
    """None if it is not Python that this interpreter can parse."""
    data = (folder / path).read_bytes()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(as_script(data) if is_notebook(path) else data)
        nodes, text = list(ast.walk(tree)), ast.unparse(tree)
        calls = {_called(node): node for node in nodes if isinstance(node, ast.Call)}
        hydra = calls.get("hydra.main")
        return Source(
            path=path,
            text=text,
            printed=[name for name in dict.fromkeys(_labels(nodes)) if is_measure(name)],
            imports=set(_imports(nodes)),
            needs_arguments=any(map(_is_required, nodes)),
            trains=any(map(_TRAINS.search, calls)),
            stops_at=[name for node in nodes if (name := _stops_at(node))],
            hydra={k.arg: _text(k.value) for k in hydra.keywords if k.arg} if hydra else None,
        )
    except (SyntaxError, ValueError, RecursionError):
        return None


def _labels(nodes: list[ast.AST]) -> Iterator[str]:
    assigned = {
        target.id: node.value
        for node in nodes
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    for node in filter(_prints, nodes):
        assert isinstance(node, ast.Call)
        line = " ".join(map(_text, node.args))
        line = line if _called(node) == "print" else _FIELD.sub(_VALUE, line)
        yield from map("".join, _PRINTED.findall(line))
        for value in node.args:
            if isinstance(value, ast.Call) and _called(value).endswith("dumps") and value.args:
                value = value.args[0]
            if isinstance(value, ast.Name):
                value = assigned.get(value.id, value)
            yield from _keys(value)


def _called(call: ast.Call) -> str:
    return ast.unparse(call.func)


def _prints(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call) or not _SHOWS.fullmatch(_called(node)):
        return False
    return all("std" in ast.unparse(k.value) for k in node.keywords if k.arg == "file")


def _stops_at(node: ast.AST) -> str | None:
    match node:
        case ast.If(test=test, body=[*_, ast.Break()]) | ast.While(test=test) if isinstance(
            test, ast.Compare
        ) and isinstance(test.comparators[0], ast.Constant):
            return ast.unparse(test.left).removesuffix(".item()")
    return None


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
        elif isinstance(node, ast.ImportFrom):
            yield (module := "." * node.level + (node.module or ""))
            yield from (f"{module}{'.' * bool(node.module)}{alias.name}" for alias in node.names)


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
