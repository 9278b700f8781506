"""Python files as statements, with the variables that each binds and reads."""

import ast
import functools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from jumar._kernel.task import Files

Path = tuple[str, ...]
"""`args.lr` and `args["lr"]` are both ("args", "lr")."""
Function = ast.FunctionDef | ast.AsyncFunctionDef
Loop = ast.For | ast.AsyncFor | ast.While
_MUTATES = re.compile(
    r"append|extend|update|pop\w*|remove|clear|insert|sort|reverse|add|discard|setdefault|fill"
    r"|resize|seed|__set\w+|[a-z]\w*[a-z]_"
)
_MUTATES_ARGUMENT = ("shuffle", "setattr", "copyto", "put", "putmask", "place")


@dataclass(eq=False)
class Scope:
    """A module, a class or a function."""

    file: str
    node: ast.AST
    parent: "Scope | None" = None
    statements: list["Statement"] = field(default_factory=list)
    bindings: dict[str, list["Binding"]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return str(getattr(self.node, "name", ""))

    @property
    def full_name(self) -> str:
        return f"{self.parent.full_name}.{self.name}".lstrip(".") if self.parent else ""

    @property
    def owner(self) -> "Scope | None":
        """The class of which this is a method."""
        return self.parent if self.parent and isinstance(self.parent.node, ast.ClassDef) else None

    def home_of(self, name: str) -> "Scope":
        if name in self.bindings or not self.parent:
            return self
        return ((self.owner and self.owner.parent) or self.parent).home_of(name)


@dataclass(eq=False)
class Statement:
    """A simple statement, the header of a compound one, a parameter, or one imported name."""

    scope: Scope
    node: ast.AST
    parts: list[ast.AST]
    """The expressions that it evaluates."""
    within: tuple[tuple["Statement", str], ...] = ()
    """The headers around it, each with the branch that it is in."""
    order: int = 0
    body: Scope | None = None
    """What a `def` or `class` defines."""

    @functools.cached_property
    def text(self) -> str:
        """Without comments or layout."""
        node, parts = self.node, [ast.unparse(part) for part in self.parts]
        if isinstance(node, ast.arg):
            return "=".join([node.arg, *parts])
        if isinstance(node, Function | ast.ClassDef):
            return " ".join([*parts, "def" if isinstance(node, Function) else "class", node.name])
        if isinstance(node, ast.For | ast.AsyncFor):
            return f"for {' in '.join(parts)}:"
        if hasattr(node, "body") or isinstance(node, ast.Match):
            return f"{type(node).__name__.lower()} {', '.join(parts)}:"
        return ast.unparse(node)

    @property
    def lines(self) -> tuple[int, int]:
        header = hasattr(self.node, "body") or isinstance(self.node, ast.Match)
        inner = [n for n in (self.node, *self.nodes) if hasattr(n, "lineno")]
        first = min(vars(n)["lineno"] for n in inner)
        ends = [vars(n)["lineno" if header and n is self.node else "end_lineno"] for n in inner]
        return first, max(ends)

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for part in self.parts for node in ast.walk(part)]

    @functools.cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.nodes if isinstance(node, ast.Call)]

    @functools.cached_property
    def reads(self) -> list[Path]:
        return [path for part in self.parts for path in reads(part)]

    @property
    def value(self) -> ast.expr | None:
        assigns = isinstance(self.node, ast.Assign | ast.AnnAssign | ast.AugAssign)
        return vars(self.node)["value"] if assigns else None

    @property
    def loops(self) -> list["Statement"]:
        return [header for header, _ in self.within if isinstance(header.node, Loop)]


@dataclass(frozen=True)
class Binding:
    statement: Statement
    path: Path
    replaces: bool
    """False if it only changes the value, as `x += 1` and `x.append(1)` do."""


class Program:
    """Raises `SyntaxError`."""

    def __init__(self, files: Files) -> None:
        self.scopes: list[Scope] = []
        self.modules = {
            file: self._scope(Scope(file, parse(text, file))) for file, text in files.items()
        }
        self.statements = [one for scope in self.scopes for one in scope.statements]
        self.bound = {one: list(_bindings(one)) for one in self.statements}
        for scope in self.scopes:
            outer = {
                name
                for one in scope.statements
                if isinstance(one.node, ast.Global | ast.Nonlocal)
                for name in one.node.names
            }
            for binding in (b for one in scope.statements for b in self.bound[one]):
                if binding.replaces and binding.path[0] not in outer:
                    scope.bindings.setdefault(binding.path[0], [])
        self._file(binding for found in self.bound.values() for binding in found)
        self._file(iter([b for one in self.statements for b in self._changed_by_callee(one)]))

    def _file(self, bindings: Iterator[Binding]) -> None:
        for binding in bindings:
            home = binding.statement.scope.home_of(binding.path[0])
            home.bindings.setdefault(binding.path[0], []).append(binding)

    def _changed_by_callee(self, statement: Statement) -> Iterator[Binding]:
        if not isinstance(statement.node, ast.Expr):
            return
        for call in statement.calls[:1]:
            if callee := self.callee(call, statement.scope):
                for name, value in arguments(call, callee).items():
                    changed = any(not b.replaces for b in callee.bindings.get(name, []))
                    if changed and (path := path_of(value)):
                        yield Binding(statement, path, replaces=False)

    def _scope(self, scope: Scope) -> Scope:
        self.scopes.append(scope)
        if isinstance(scope.node, Function):
            given = scope.node.args
            plain = [*given.posonlyargs, *given.args]
            defaults = dict(zip(plain[::-1], given.defaults[::-1], strict=False))
            named = dict(zip(given.kwonlyargs, given.kw_defaults, strict=True))
            for one in filter(None, [*plain, *named, given.vararg, given.kwarg]):
                default = defaults.get(one) or named.get(one)
                scope.statements.append(Statement(scope, one, [default] if default else [], (), -1))
        self._block(scope, vars(scope.node)["body"], ())
        return scope

    def _block(
        self, scope: Scope, block: list[ast.AST], within: tuple[tuple[Statement, str], ...]
    ) -> None:
        for node in (piece for whole in block for piece in _pieces(whole)):
            one = Statement(scope, node, _parts(node), within, len(scope.statements))
            scope.statements.append(one)
            if isinstance(node, Function | ast.ClassDef):
                one.body = self._scope(Scope(scope.file, node, scope))
                continue
            for branch in ("body", "handlers", "cases", "orelse", "finalbody"):
                self._block(scope, getattr(node, branch, []), (*within, (one, branch)))

    def reaching(self, name: str, reader: Statement) -> list[Binding]:
        """The bindings whose value the reader may see."""
        home = reader.scope.home_of(name)
        found = home.bindings.get(name, [])
        if home is not reader.scope:
            return found
        certain = [
            b.statement
            for b in found
            if b.replaces and b.statement.scope is home and _always_before(b.statement, reader)
        ]
        last = max(certain, key=lambda one: one.order, default=None)
        loops = {*reader.loops} - {*(last.loops if last else ()), last}
        return [
            b
            for b in found
            if b.statement.scope is not home
            or (last.order if last else -1) <= b.statement.order < reader.order
            or loops & {*b.statement.loops}
        ]

    def imported(self, binding: Binding) -> tuple[Scope, Path] | None:
        """The module of this program that an import names, and the name that it takes from it."""
        node = binding.statement.node
        if not isinstance(node, ast.Import | ast.ImportFrom):
            return None
        words = f"{getattr(node, 'module', None) or ''}.{node.names[0].name}".strip(".").split(".")
        for size in (len(words), len(words) - 1):
            stem = "/" + "/".join(words[:size])
            for file, module in self.modules.items():
                if f"/{file}".endswith((f"{stem}.py", f"{stem}/__init__.py")):
                    return module, tuple(words[size:])
        return None

    def definition(self, path: Path, scope: Scope) -> Scope | None:
        """The function or class that a name stands for."""
        for _ in self.modules:
            found = scope.home_of(path[0]).bindings.get(path[0])
            if not found:
                break
            if not (source := self.imported(found[-1])):
                return found[-1].statement.body if len(path) == 1 else None
            scope, path = source[0], (*source[1], *path[1:]) or ("",)
        return None

    def callee(self, call: ast.Call, scope: Scope) -> Scope | None:
        """The function that gets a call's arguments, if it is plain which gets which."""
        found = self.definition(path, scope) if (path := path_of(call.func)) else None
        if found and isinstance(found.node, ast.ClassDef):
            found = self.definition(("__init__",), found)
        starred = any(isinstance(a, ast.Starred) for a in call.args)
        if not found or starred or not all(k.arg for k in call.keywords):
            return None
        plain = isinstance(found.node, Function) and not found.node.args.vararg
        return found if plain and not vars(found.node)["args"].kwarg else None


def parse(text: str, file: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text, file)


def arguments(call: ast.Call, callee: Scope) -> dict[str, ast.expr]:
    names = [one.node.arg for one in callee.statements if isinstance(one.node, ast.arg)]
    given = dict(zip(names[bool(callee.owner) :], call.args, strict=False))
    return given | {k.arg: k.value for k in call.keywords if k.arg}


def called(call: ast.Call) -> str:
    """The last word of what it calls."""
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def path_of(node: ast.AST) -> Path:
    match node:
        case ast.Name(name):
            return (name,)
        case ast.Attribute(value, name) | ast.Subscript(value, ast.Constant(str(name))):
            return (*root, name) if (root := path_of(value)) else ()
    return ()


def reads(node: ast.AST) -> Iterator[Path]:
    if path := path_of(node):
        if not isinstance(vars(node)["ctx"], ast.Store):
            yield path
        return
    own = own_names(node)
    for child in ast.iter_child_nodes(node):
        yield from (path for path in reads(child) if path[0] not in own)


def own_names(node: ast.AST) -> set[str]:
    """Those that a comprehension or a lambda binds for itself."""
    if isinstance(node, ast.Lambda):
        return {one.arg for one in node.args.args}
    loops = getattr(node, "generators", [])
    bound = {n.id for one in loops for n in ast.walk(one.target) if isinstance(n, ast.Name)}
    return bound - {path[0] for one in loops[:1] for path in reads(one.iter)}


def _always_before(first: Statement, second: Statement) -> bool:
    blocks = [
        [pair for pair in one.within if not isinstance(pair[0].node, ast.With)]
        for one in (first, second)
    ]
    empty = isinstance(first.node, Loop) and first not in second.loops
    return first.order < second.order and not empty and blocks[0] == blocks[1][: len(blocks[0])]


def _pieces(node: ast.AST) -> list[ast.AST]:
    """So that `lr, noise = 0.1, 0.5` and `import a, b` are two statements each."""
    pieces: list[ast.AST]
    match node:
        case ast.Expr(ast.Constant()):
            return []
        case ast.Import(names):
            pieces = [ast.Import([name]) for name in names]
        case ast.ImportFrom(module, names, level):
            pieces = [ast.ImportFrom(module, [name], level) for name in names]
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
            pieces = [ast.Assign([t], v) for t, v in zip(targets, values, strict=True)]
        case _:
            return [node]
    return [ast.copy_location(piece, node) for piece in pieces]


def _parts(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, Function):
        return [*node.decorator_list]
    if isinstance(node, ast.AnnAssign):
        return [node.target, *filter(None, [node.value])]
    return [n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr | ast.withitem)]


def _bindings(statement: Statement) -> Iterator[Binding]:
    match node := statement.node:
        case ast.arg(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            yield Binding(statement, (name,), replaces=True)
        case ast.ClassDef(name):
            yield Binding(statement, (name,), replaces=True)
        case ast.Import([alias]) | ast.ImportFrom(_, [alias]):
            yield Binding(statement, (alias.asname or alias.name.split(".")[0],), replaces=True)
    own = {name for inner in statement.nodes for name in own_names(inner)}
    for inner in statement.nodes:
        changed: list[ast.expr] = []
        if isinstance(inner, ast.Call):
            changed = [k.value for k in inner.keywords if k.arg == "out"]
            changed += inner.args[:1] * (called(inner) in _MUTATES_ARGUMENT)
            in_place = any(k.arg == "inplace" for k in inner.keywords)
            if isinstance(inner.func, ast.Attribute) and (
                in_place or _MUTATES.fullmatch(inner.func.attr)
            ):
                changed.append(inner.func.value)
        elif isinstance(getattr(inner, "ctx", None), ast.Store | ast.Del):
            if not isinstance(inner, ast.Name):
                changed = [inner] if isinstance(inner, ast.Attribute | ast.Subscript) else []
            elif inner.id not in own:
                yield Binding(statement, (inner.id,), not isinstance(node, ast.AugAssign))
        for target in changed:
            root = target
            while not path_of(root) and isinstance(root, ast.Attribute | ast.Subscript):
                root = root.value
            if path := path_of(root):
                yield Binding(statement, path, replaces=False)
