"""The numbers that a Python, YAML, JSON or TOML file gives a name, and where they are written."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import yaml

NUMBER = r"[-+]?(?:\d[\d_]*(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
SEED = re.compile(r"seed|random_?state|\brng\b|_rng|prngkey|srand|^Random$|random\.key", re.I)
YAML = (".yaml", ".yml")
PYTHON = (".py", ".ipynb")
CONFIGS = (".json", ".toml", *YAML)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

Role = Literal["variable", "field", "parameter", "flag", "argument", "setting", "inline"]


@dataclass(frozen=True)
class Constant:
    path: str
    start: int
    literal: str
    name: str
    role: Role
    """A class's `field`; the default of a `parameter` or a `flag`; a call's `argument` or a
    dictionary's value; a configuration file's `setting`; or `inline`, with no name of its own."""
    within: tuple[str, ...] = ()
    """The classes and functions around it, or the keys above it."""
    aliases: tuple[str, ...] = ()
    """All that a flag is called."""
    declared: str = ""
    """Its type, if the code gives one."""

    @property
    def key(self) -> str:
        return f"{self.path}:{self.start}:{self.name}"

    @property
    def value(self) -> float:
        digits = self.literal.replace("_", "")
        return int(digits) if digits.lstrip("+-").isdigit() else float(digits)

    @property
    def word(self) -> str:
        """As code would read it: `batch_size`, for `--batch-size` or `self.batch_size`."""
        return str(re.findall(r"\w+", "_ " + self.name.lstrip("-").replace("-", "_"))[-1])


def named(path: str, text: str) -> list[Constant]:
    if path.endswith(PYTHON):
        found = _python(_Source(path, text), parse(text), ())
    elif path.endswith(YAML):
        found = _yaml(path, text)
    else:
        found = _json_or_toml(path, text if path.endswith(CONFIGS) else "")
    return sorted({one.start: one for one in found}.values(), key=lambda one: one.start)


def inline(path: str, text: str) -> list[Constant]:
    """Python's numbers in expressions: the floats, or else the integers that shape nothing."""
    source, tree = _Source(path, text), parse(text)
    numbers = [
        (node, shapes)
        for node, shapes in _numbers(tree, shapes=False)
        if not SEED.search(source.lines[node.lineno - 1])
    ]
    chosen = [node for node, _ in numbers if isinstance(node.value, float)]
    chosen = chosen or [node for node, shapes in numbers if not shapes]
    return [one for n in chosen for one in source.at(n, f"line {n.lineno}", "inline", ())]


def parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError:  # written for a later Python than Jumar's; comments still work
        return ast.parse("")


def last_name(node: ast.AST | None) -> str:
    """`c`, for `c` or `a.b.c`."""
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


class _Source:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.lines = path, text.split("\n")
        self.starts = [0, *(found.end() for found in re.finditer("\n", text))]
        nodes = list(ast.walk(parse(text)))
        self.totals = {ast.unparse(n.target) for n in nodes if isinstance(n, ast.AugAssign)}
        blocks = (n for n in nodes if isinstance(n, (*FUNCTIONS, ast.For, ast.While)))
        self.local = {line for n in blocks for line in range(n.lineno, (n.end_lineno or 0) + 1)}

    def at(self, node: ast.expr, name: str, role: Role, within: tuple[str, ...]) -> list[Constant]:
        """The number that `node` is, or those that it lists. Columns are counted in bytes."""
        if isinstance(node, ast.Tuple | ast.List):
            return [one for part in node.elts for one in self.at(part, name, role, within)]
        line = self.lines[node.lineno - 1].encode()
        if node.end_lineno != node.lineno:
            return []
        literal = line[node.col_offset : node.end_col_offset].decode()
        start = self.starts[node.lineno - 1] + len(line[: node.col_offset].decode())
        found = re.fullmatch(NUMBER, literal)
        return [Constant(self.path, start, literal, name, role, within)] if found else []


def _python(source: _Source, node: ast.AST, within: tuple[str, ...]) -> Iterator[Constant]:
    """Not in f-strings, enums or calls that seed; and no indicator, or start of a total."""
    if isinstance(node, ast.JoinedStr) or SEED.search(last_name(getattr(node, "func", None))):
        return
    if any(last_name(base).endswith("Enum") for base in getattr(node, "bases", ())):
        return
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        within = (*within, node.name)
    aliases = _flag_names(node)
    for name, role, value, declared in _bindings(node, aliases):
        local = value.lineno in source.local
        role = "field" if role == "variable" and within and not local else role
        counts = name in source.totals or name.endswith("]")
        for one in source.at(value, name, role, within):
            begins = (local and one.value == 0) or (counts and one.value in (0, 1))
            if not (role == "variable" and begins):
                yield replace(one, aliases=aliases, declared=last_name(declared))
    for child in ast.iter_child_nodes(node):
        yield from _python(source, child, within)


def _flag_names(node: ast.AST) -> tuple[str, ...]:
    """In argparse or click. The last is the one that code reads."""
    if not isinstance(node, ast.Call) or "default" not in [k.arg for k in node.keywords]:
        return ()
    names = sorted((str(a.value) for a in node.args if isinstance(a, ast.Constant)), key=len)
    dest = [k.value for k in node.keywords if k.arg == "dest"]
    return (*names, *(str(one.value) for one in dest if isinstance(one, ast.Constant)))


def _bindings(
    node: ast.AST, aliases: tuple[str, ...]
) -> list[tuple[str, Role, ast.expr, ast.expr | None]]:
    """Each with its name, role, value and type."""
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            pairs = zip(targets, values, strict=False)
            return [(ast.unparse(target), "variable", value, None) for target, value in pairs]
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            if isinstance(value, ast.Call) and last_name(value.func).lower() == "field":
                value = next((k.value for k in value.keywords if k.arg == "default"), value)
            return [(ast.unparse(target), "variable", value, getattr(node, "annotation", None))]
        case ast.Call(function, args, keywords) if "dropout" in last_name(function).lower():
            rates = [*args[:2], *(k.value for k in keywords if k.arg in ("p", "rate"))]
            return [("dropout", "argument", one, None) for one in rates]
        case ast.Call(function, [ast.Constant(str(key)), value]) if last_name(function) == "get":
            return [] if ast.unparse(value) == "0" else [(key, "parameter", value, None)]
        case ast.Call(_, _, keywords):
            given = {k.arg or "": k.value for k in keywords}
            if aliases:
                fixed = "choices" in given
                return [] if fixed else [(aliases[-1], "flag", given["default"], given.get("type"))]
            return [(key, "argument", v, None) for key, v in given.items() if key != "default"]
        case ast.arguments():
            defaults = [
                *zip([*node.posonlyargs, *node.args][::-1], node.defaults[::-1], strict=False),
                *zip(node.kwonlyargs, node.kw_defaults, strict=True),
            ]
            return [(arg.arg, "parameter", v, arg.annotation) for arg, v in defaults if v]
        case ast.Dict(keys, values):
            items = [
                (k, v) for k, v in zip(keys, values, strict=True) if isinstance(k, ast.Constant)
            ]
            return [(str(key.value), "argument", value, None) for key, value in items]
    return []


def _numbers(node: ast.AST, *, shapes: bool) -> Iterator[tuple[ast.Constant, bool]]:
    """Each but zero, and whether it is where a size or an index would be."""
    if isinstance(node, ast.Constant) and type(node.value) in (int, float) and node.value:
        yield node, shapes
    shapes |= isinstance(node, ast.Subscript | ast.Tuple | ast.List)
    shapes |= isinstance(node, ast.Call) and last_name(node.func) not in ("range", "min", "max")
    for child in () if isinstance(node, ast.JoinedStr) else ast.iter_child_nodes(node):
        yield from _numbers(child, shapes=shapes)


def _yaml(path: str, text: str) -> Iterator[Constant]:
    seen: set[int] = set()  # an alias is its anchor's node again

    def under(node: yaml.Node, keys: tuple[str, ...]) -> Iterator[Constant]:
        if id(node) in seen:
            return
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                yield from under(value, (*keys, str(key.value)))
        elif isinstance(node, yaml.SequenceNode):
            for item in node.value:
                yield from under(item, keys)
        elif keys and not getattr(node, "style", None) and re.fullmatch(NUMBER, node.value):
            start = node.end_mark.index - len(node.value)
            yield Constant(path, start, node.value, keys[-1], "setting", keys[:-1])

    with suppress(yaml.YAMLError):  # a template; comments still work
        for document in list(yaml.compose_all(text, yaml.SafeLoader)):
            yield from under(document, ())


def _json_or_toml(path: str, text: str) -> Iterator[Constant]:
    """Numbers and flat lists of them that follow a key, outside comments and strings."""
    string = r'"""[\s\S]*?"""|' + r"'''[\s\S]*?'''|" + r'"(?:\\.|[^"\\\n])*"|' + r"'[^'\n]*'"
    key = r"""(?:^|(?<=[{,]))[ \t]*(?P<key>"[^"\n]*"|'[^'\n]*'|[\w.-]+)\s*[=:]"""
    values = rf"\s*(?P<values>{NUMBER}|\[\s*{NUMBER}(?:\s*,\s*{NUMBER})*[\s,]*\])"
    for found in re.finditer(rf"{key}{values}(?=[ \t]*(?:[,}}#]|$))|{string}|#.*", text, re.M):
        for literal in re.finditer(NUMBER, found["values"] or ""):
            start = found.start("values") + literal.start()
            yield Constant(path, start, literal[0], found["key"].strip("\"'"), "setting")
