"""Tells cosmetic and constants-only changes from structural ones, by syntax alone.

Each file is reduced to two forms: one without its cosmetics, and one without its values too.
The label is for reports. A candidate can disguise a change, so nothing may be trusted to it.
"""

import ast
import json
import re
import threading
import warnings
from collections import ChainMap, Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

from jumar._kernel.task import Files

Change = Literal["cosmetic", "constants", "structural"]
_Forms = tuple[object, object]

_STRENGTH: tuple[Change, ...] = ("cosmetic", "constants", "structural")
_VALUE = object()
_MOST_PARSING = 200_000_000  # characters times braces: Python 3.11 rescans for each f-string field
_PARSING = threading.Lock()
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_ARITHMETIC = (ast.BinOp, ast.UnaryOp, ast.List, ast.Tuple, ast.Set)
_IGNORED = {"annotation", "returns", "type_comment", "kind", "ctx"}
_LEVELS = {"debug", "info", "warning", "error", "exception", "log", "basicConfig", "pprint"}
_LOGGERS = {"print", "pprint", "logging", "logger", "log", "_logger", "_log"}

# Strings and comments may end unclosed, so that no pattern fails late and scans again.
_NUMBER = r"(?<![\w.])-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_STRING = r""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?"""
_TOKEN = rf"(?P<value>{_STRING}|{_NUMBER}[\w.]*|true\b|false\b)|\w+|\+\+|--|&&|\|\||\S"
_COMMENTS = {
    r"//[^\n]*|/\*.*?(?:\*/|\Z)": "c h cc cpp hpp cu cuh rs go java js ts kt swift cs scala",
    r"(?<!\S)#[^\n]*": "py sh bash r rb jl pl yaml yml toml",
    r"--[^\n]*": "sql lua hs",
}


def change_between(old: Files, new: Files) -> Change:
    """The strongest change in any file."""
    if old.keys() != new.keys():
        return "structural"
    changes = [_change(path, old[path], new[path]) for path in old if old[path] != new[path]]
    return max(changes, key=_STRENGTH.index, default=_STRENGTH[0])


def _change(path: str, old: str, new: str) -> Change:
    suffix = path.rpartition(".")[2].lower().replace("ipynb", "py")
    before, after = _forms(suffix, old), _forms(suffix, new)
    with suppress(RecursionError):
        if before[0] == after[0]:
            return "cosmetic"
        if before[1] == after[1]:
            return "constants"
    return "structural"


@lru_cache(4)  # a parent has many children
def _forms(suffix: str, text: str) -> _Forms:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError, SystemError):
        if suffix == "py" and len(text) * (text.count("{") + 500) <= _MOST_PARSING:
            tree = _Tidy().visit(parse_python(text))
            return _shape(tree, ChainMap(), False), _shape(tree, ChainMap(), True)
        if suffix == "json":
            data = json.loads(text)
            return json.dumps(data, sort_keys=True), _keys(data)
    if suffix in ("txt", "md"):
        return text.split(), re.sub(_NUMBER, "0", text).split()
    comment = next((c for c, kinds in _COMMENTS.items() if suffix in kinds.split()), "(?!)")
    indent = r"^[ \t]*+(?=[^\s#])|" if suffix in ("py", "yaml", "yml") else ""
    found = re.finditer(rf"{indent}(?P<comment>{comment})|{_TOKEN}", text, re.S | re.M)
    tokens = [token for token in found if not token["comment"]]
    exact = [token[0] for token in tokens]
    if suffix in ("yaml", "yml", "toml"):  # by line, as tomllib is quadratic in a dotted key
        key = r"""^[ \t-]*+([\w."'-]++)[ \t]*+[:=]|^\[++([A-Za-z_][\w.-]*+)\]"""
        return exact, re.findall(key, text, re.M)
    return exact, [_VALUE if token["value"] else token[0] for token in tokens]


def _keys(data: object) -> object:
    if isinstance(data, dict):
        return {key: _keys(value) for key, value in data.items()}
    inner = [_keys(item) for item in data] if isinstance(data, list) else []
    return [keys for keys in inner if keys] or None


def parse_python(text: str) -> ast.Module:
    # catch_warnings would swap every thread's filters; this one matches no other code.
    with _PARSING:
        warnings.filterwarnings("ignore", module="<jumar-change>")
        return ast.parse(text.removeprefix("\ufeff"), "<jumar-change>")


def _logs(node: ast.expr) -> bool:
    if not isinstance(node, ast.Call):
        return False
    root = node.func.value if isinstance(node.func, ast.Attribute) else node.func
    files = [ast.unparse(word.value) for word in node.keywords if word.arg == "file"]
    to_terminal = set(files) <= {"sys.stdout", "sys.stderr"}
    method = getattr(node.func, "attr", "info")
    return getattr(root, "id", None) in _LOGGERS and method in _LEVELS and to_terminal


class _Tidy(ast.NodeTransformer):
    """Drops the statements that only document or report."""

    def visit_Pass(self, node: ast.Pass) -> None:
        return None

    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) or _logs(node.value) else node

    def visit_If(self, node: ast.If) -> ast.If | None:
        self.generic_visit(node)
        acts = any(isinstance(part, ast.Call | ast.NamedExpr) for part in ast.walk(node.test))
        return node if node.body or node.orelse or acts else None

    def visit_Assign(self, node: ast.Assign) -> ast.Assign | None:
        called = getattr(node.value, "func", None)
        return None if getattr(called, "attr", None) == "getLogger" else node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt | None:
        return self.visit_Assign(ast.Assign([node.target], node.value)) if node.value else node


def _bound(node: ast.AST) -> Iterator[str]:
    pending = list(ast.iter_child_nodes(node))
    while pending:
        part = pending.pop()
        if isinstance(part, ast.arg):
            yield part.arg
        elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            yield part.id
        elif not isinstance(part, (*_FUNCTIONS, ast.ClassDef)):
            pending.extend(ast.iter_child_nodes(part))


def _enter(node: Any, outer: ChainMap[str, object], masked: bool) -> ChainMap[str, object]:
    """Numbers a scope's variables; when masked, its named constants stand for their values."""
    counts = Counter(_bound(node))
    names = outer.new_child({name: name for name in counts})
    for line in node.body if masked and isinstance(node.body, list) else ():
        match line:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if counts[name] == 1:
                if _shape(value, names, masked) is _VALUE:
                    names[name] = _VALUE
    variables = [name for name in counts if names[name] is not _VALUE]
    names.update({name: (len(names.maps), place) for place, name in enumerate(variables)})
    return names


def _shape(node: Any, names: ChainMap[str, object], masked: bool) -> object:
    match node:
        case list():
            imports = [line for line in node if isinstance(line, ast.Import | ast.ImportFrom)]
            rest = [part for part in node if not isinstance(part, ast.Import | ast.ImportFrom)]
            shapes = [_shape(part, names, masked) for part in rest]
            return [*_imported(imports), *(shape for shape in shapes if shape != ())]
        case ast.Name(id=name) | ast.arg(arg=name):
            return names.get(name, name)
        case ast.Constant(value=str(text)) if masked and len(text.split()) > 3:
            return re.sub(_NUMBER, "0", text).split()  # a prompt, not an option
        case ast.Constant(value=value):
            return _VALUE if masked else (type(value), value)
        case ast.Assign(targets=[ast.Name(id=name)]) if names.maps[0].get(name) is _VALUE:
            return ()
        case ast.Module() | ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda():
            names = _enter(node, names, masked)
        case ast.ClassDef():
            names = names.new_child({name: name for name in _bound(node)})
        case _ if not isinstance(node, ast.AST):
            return node
    fields = {k: _shape(v, names, masked) for k, v in ast.iter_fields(node) if k not in _IGNORED}
    if isinstance(node, ast.keyword) and fields["value"] is _VALUE:
        return ()
    if isinstance(node, _ARITHMETIC):
        parts: Any = fields.get("elts", [v for k, v in fields.items() if k != "op"])
        if parts and all(part is _VALUE for part in parts):
            return _VALUE
    return type(node), fields


def _imported(lines: list[ast.Import | ast.ImportFrom]) -> list[str]:
    found = {
        f"{getattr(line, 'level', 0)} {getattr(line, 'module', '')} {name.name} {name.asname}"
        for line in lines
        if getattr(line, "module", None) not in ("typing", "collections.abc", "__future__")
        for name in line.names
        if name.name not in ("logging", "typing")
    }
    return sorted(found)
