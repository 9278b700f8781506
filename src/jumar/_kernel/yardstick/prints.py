"""The statements that print or write a metric, and the expressions that give its value."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from jumar._kernel.task import matches
from jumar._kernel.yardstick.label import Label
from jumar._kernel.yardstick.program import Program, Statement, called, path_of, reads

_OUTPUT = re.compile(
    r"p?print\w*|write\w*|dump|debug|info|warn(ing)?|error|exception|critical|log|echo|set_postfix"
)
_PLACEHOLDER = re.compile(r"\{(\w*)[^{}]*\}|%[-+ #\d.]*[a-z]")


def quoted_lines(text: str, metric: Label) -> list[str]:
    """In any language: the lines that have the metric's name in a string, as a label."""
    name = metric.regex
    after = r"""\\?(?:["'`]|\s*[:=%{$]|\s+-?\.?\d)""" * metric.beside
    pattern = rf"""["'`].*{name}{after}|\becho\s.*{name}"""
    named = (line for line in text.split("\n") if re.search(name, line[:1000]))
    return [line.strip() for line in named if re.search(pattern, line[:1000])]


def writes(statements: Iterable[Statement]) -> bool:
    """Whether one of them may be what puts the metric in a file."""
    return any(
        re.fullmatch(r"write\w*|dump", called(call))
        or path_of(call.func) == ("self", "log")
        or any(keyword.arg == "file" for keyword in call.keywords)
        for statement in statements
        for call in statement.calls
    )


def naming_the_file(program: Program, metric: Label) -> list[Statement]:
    def names(node: ast.AST) -> bool:
        return matches(_string(node).rpartition("/")[2], [metric.file])

    return [one for one in program.statements if metric.file and any(map(names, one.nodes))]


def prints(program: Program, metric: Label) -> dict[Statement, list[ast.AST]]:
    name, found = metric.regex, dict[Statement, list[ast.AST]]()
    for statement in program.statements:
        for call in statement.calls:
            if not _OUTPUT.fullmatch(called(call)) or path_of(call.func)[:1] in _NOT_OUTPUT:
                continue
            if values := _values(call, metric):
                found[statement] = values
                continue
            for path in reads(call):  # a report that was put together earlier
                for binding in program.reaching(path[0], statement):
                    source = binding.statement
                    if (len(path) > 1 and path[1] not in ("items", "format")) or not source.value:
                        continue
                    if binding.path[1:] and re.fullmatch(name, binding.path[-1]):
                        found |= {source: [source.value], statement: []}
                    elif isinstance(source.value, ast.Constant):
                        if re.match(rf"{name}\W*($|[\d{{%])", str(source.value.value)):
                            found[statement] = [call]
                    elif _is_report(source.value) and (values := _values(source.value, metric)):
                        found |= {source: values, statement: []}
    return {one: [] for one in naming_the_file(program, metric)} | found


_NOT_OUTPUT = [(name,) for name in ("wandb", "math", "np", "torch", "mlflow")]


def _is_report(node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return called(node) in ("dict", "format", "dumps")
    return isinstance(node, ast.Dict | ast.JoinedStr | ast.BinOp)


def _values(root: ast.AST, metric: Label) -> list[ast.AST]:
    name = metric.regex
    if metric.beside and (found := [v for node in ast.walk(root) for v in _labelled(node, name)]):
        return found
    keys = {id(node.slice) for node in ast.walk(root) if isinstance(node, ast.Subscript)}
    strings = [n for n in ast.walk(root) if _string(n) and id(n) not in keys]
    strings.sort(key=lambda n: (vars(n)["lineno"], vars(n)["col_offset"]))
    after = r"[\"']?\s*($|[:=|]|-?\.?\d)" * metric.beside
    return [root] if re.search(name + after, "".join(map(_string, strings))) else []


def _labelled(node: ast.AST, name: str) -> Iterator[ast.AST]:
    ends = rf"{name}[\"']?[\s:=]*$"
    match node:
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            yield from (value for key, value in pairs if re.fullmatch(name, _string(key)))
        case ast.keyword(str(key), value) if re.fullmatch(name, key):
            yield value
        case ast.Call(ast.Attribute(ast.Constant(str(text)), "format"), given, keywords):
            yield from _filled(text, given, {k.arg: k.value for k in keywords}, ends)
        case ast.BinOp(ast.Constant(str(text)), ast.Mod(), right):
            yield from _filled(text, getattr(right, "elts", [right]), {}, ends)
        case ast.JoinedStr(parts) | ast.Call(_, parts):
            yield from (b for a, b in pairwise(parts) if re.search(ends, _string(a)))
            if isinstance(node, ast.Call) and parts:  # as `logging` takes them
                yield from _filled(_string(parts[0]), parts[1:], {}, ends)


def _filled(
    text: str, given: list[ast.expr], named: dict[str | None, ast.expr], ends: str
) -> Iterator[ast.AST]:
    places = list(_PLACEHOLDER.finditer(text))
    for number, place in enumerate(places):
        if re.search(ends, text[: place.start()]):
            key = place[1] or str(number)
            ratio = text[place.end() :].startswith("/")
            if key.isdigit():
                yield from given[int(key) : int(key) + 1 + ratio]
            elif key in named:
                yield named[key]


def _string(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
