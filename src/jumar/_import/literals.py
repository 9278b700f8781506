"""The values in a Python script that can be known without running it."""

import ast
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import Any

from jumar._import.common import source
from jumar._kernel.errors import InputError

UNKNOWN: Any = object()
_LONGEST_TEXT = 1_000_000


class Script:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self.nodes = list(ast.walk(ast.parse(source(path))))
        except (SyntaxError, ValueError) as error:
            raise InputError(f"{path.name} is not valid Python: {error}.") from None
        self._bindings: dict[str, list[ast.expr | None]] = defaultdict(list)
        assigned = {id(target): value for target, value in self.assignments()}
        for node in self.nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._bindings[node.id].append(assigned.get(id(node)))
            elif isinstance(node, ast.arg):
                self._bindings[node.arg].append(None)
            elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
                self._bindings[ast.unparse(node.value)].append(None)
        self._known: dict[str, Any] = {"__file__": str(path)}

    def assignments(self) -> list[tuple[ast.expr, ast.expr]]:
        pairs = [(t, n.value) for n in self.nodes if isinstance(n, ast.Assign) for t in n.targets]
        annotated = [n for n in self.nodes if isinstance(n, ast.AnnAssign)]
        return pairs + [(n.target, n.value) for n in annotated if n.value]

    def calls(self, ending: str, *positional: str) -> list[dict[str, Any]]:
        """The arguments, by name, of each call of something whose name ends so."""
        return [
            dict(zip(positional, map(self.value, node.args), strict=False)) | self._keywords(node)
            for node in self.nodes
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(ending)
        ]

    def value(self, node: ast.expr) -> Any:
        try:
            found = self._value(node)
        except (LookupError, TypeError, ValueError, OSError):
            return UNKNOWN
        return UNKNOWN if isinstance(found, str) and len(found) > _LONGEST_TEXT else found

    def _keywords(self, call: ast.Call) -> dict[str, Any]:
        """What an unknown `**` holds goes under the name `**`."""
        found: dict[str, Any] = {}
        for keyword in call.keywords:
            value = self.value(keyword.value)
            spread = keyword.arg is None and isinstance(value, dict)
            found.update(value if spread else {keyword.arg or "**": value})
        return found

    def _sure(self, node: ast.expr) -> Any:
        if (found := self.value(node)) is UNKNOWN:
            raise ValueError
        return found

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                if name not in self._known:
                    self._known[name] = UNKNOWN  # in case it is defined by itself
                    (only,) = self._bindings[name]  # of two, either might hold
                    self._known[name] = self.value(only) if only else UNKNOWN
                return self._known[name]
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return (
                    {self._sure(k): self.value(v) for k, v in pairs if k} if all(keys) else UNKNOWN
                )
            case ast.Tuple(items):
                spread = (
                    self._sure(i.value) if isinstance(i, ast.Starred) else [self._sure(i)]
                    for i in items
                )
                return tuple(value for values in spread for value in values)
            case ast.JoinedStr(parts):
                return "".join(map(self._sure, parts))
            case ast.FormattedValue(inner, -1, spec):
                return format(self._sure(inner), self._sure(spec) if spec else "")
            case ast.BinOp(left, ast.Add(), right):
                return self._sure(left) + self._sure(right)
            case ast.BinOp(left, ast.Div(), right) if isinstance(self.value(left), Path):
                return self._sure(left) / self._sure(right)
            case ast.Attribute(inner, "parent"):
                return Path(self._sure(inner)).parent
            case ast.Call():
                return self._call(node)
        return ast.literal_eval(node)

    def _call(self, call: ast.Call) -> Any:
        match ast.unparse(call.func).rpartition(".")[2], call.args, call.func:
            case "dict", [], _:
                return self._keywords(call)
            case "str", [only], _:
                return str(self._sure(only))
            case "Path", parts, _:
                return Path(*map(self._sure, parts))
            case "join", parts, ast.Attribute(ast.Attribute(_, "path")):
                return str(Path(*map(self._sure, parts)))
            case "dirname", [only], _:
                return str(Path(self._sure(only)).parent)
            case "abspath" | "realpath", [only], _:
                return str(self.path.parent / self._sure(only))
            case "with_name", [only], ast.Attribute(inner):
                return Path(self._sure(inner)).with_name(self._sure(only))
            case "joinpath", parts, ast.Attribute(inner):
                return Path(self._sure(inner), *map(self._sure, parts))
            case "dedent", [only], _:
                return textwrap.dedent(self._sure(only))
            case "strip", [], ast.Attribute(inner):
                return str.strip(self._sure(inner))
            case "resolve" | "absolute", [], ast.Attribute(inner):
                return self.path.parent / self._sure(inner)
            case "read_text", _, ast.Attribute(inner):
                file = (self.path.parent / self._sure(inner)).resolve()
                prose = file.is_relative_to(self.path.parent) and file.suffix in (".md", ".txt")
                return source(file) if prose else UNKNOWN
        return UNKNOWN
