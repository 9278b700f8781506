"""Finding the numeric constants of Python, JSON, TOML and YAML files, and a range for each.

In any language, a comment on the line decides: `tune: 1..64`, `tune: 1e-4..1e-1 log`, `tune: off`.
"""

import ast
import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from jumar import InputError

NUMBER = r"[-+]?(?:\d[\d_]*(?:\.(?!\.)\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
COMMENT = re.compile(r"(?:#|//|--|;|/\*|%)[^#/\n]*?\btune:\s*(.*?)\s*(?:\*/)?$")
RANGE = re.compile(rf"({NUMBER})\s*\.\.\s*({NUMBER})\s*(log\b)?")
SEED = re.compile(r"seed|random_?state|\brng\b|_rng|prngkey|srand|^Random$|random\.key", re.I)
STRUCTURAL = re.compile(
    r"(^|_)(axis|ndim|dims|verbose|verbosity|indent|version|port|n_jobs|device|rank|id|classes)$",
    re.I,
)
FRACTION = re.compile(r"momentum|dropout|prob|frac|ratio\b|beta|smoothing|gamma|(^|_)p$", re.I)
CLOSE_TO_ONE = 0.8  # tune: off
WHOLE_REACH = 4  # tune: 2..16
REAL_REACH = 10  # tune: 2..100 log

Found = tuple[str, int, int]
"""A constant's name, and where its literal starts and ends."""


@dataclass(frozen=True)
class Knob:
    path: str
    name: str
    start: int
    end: int
    value: float
    whole: bool
    given: tuple[float, float, bool] | None

    @property
    def key(self) -> str:
        return f"{self.path}:{self.start}:{self.name}"

    def range_around(self, now: float) -> tuple[float, float, bool]:
        """Low, high, and whether on a log scale. A guessed range follows the best value outward."""
        if self.given:
            return self.given
        if not self.whole and 0 <= self.value < 1 and FRACTION.search(self.name):
            return 0.0, max(self.value, 0.99 if self.value >= CLOSE_TO_ONE else 0.95), False
        if self.value == 0:
            reach = max(4.0 if self.whole else 1.0, 2 * abs(now))
            return 0.0 if self.whole else -reach, reach, False
        factor = WHOLE_REACH if self.whole else REAL_REACH
        small, large = sorted((abs(self.value), abs(now)))
        low, high = max(small / factor, 1) if self.whole else small / factor, large * factor
        return (low, high, True) if self.value > 0 else (-high, -low, False)

    def tidy(self, value: float) -> float:
        """Three digits, unless the range is so narrow that it needs more."""
        if self.whole:
            return int(value)
        if not self.given:
            return float(f"{value:.3g}")
        low, high, _ = self.given
        digits = 3 + max(0, round(math.log10(max(abs(low), abs(high)) / (high - low))))
        return min(max(float(f"{value:.{digits}g}"), low), high)


def find_knobs(
    files: Mapping[str, str], protected: Mapping[str, Sequence[Sequence[int]]] | None = None
) -> list[Knob]:
    def free(knob: Knob) -> bool:
        line = files[knob.path].count("\n", 0, knob.start) + 1
        return not any(a <= line <= b for a, b in (protected or {}).get(knob.path, ()))

    named = [k for path, text in files.items() for k in _knobs(path, text, _named(path, text))]
    python = {path: text for path, text in files.items() if path.endswith((".py", ".ipynb"))}
    # With no named constant, fall back on the numbers inside expressions.
    inline = (k for path, text in python.items() for k in _knobs(path, text, _inline(text)))
    return [*filter(free, named)] or [*filter(free, inline)]


def rewrite(
    files: Mapping[str, str], knobs: list[Knob], values: Mapping[str, float]
) -> dict[str, str]:
    changed = dict(files)
    for knob in sorted(knobs, key=lambda knob: -knob.start):
        if (value := values[knob.key]) != knob.value:
            # YAML 1.1 reads 1e-05 as text, so a float always has its point.
            literal = re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))
            text = changed[knob.path]
            changed[knob.path] = text[: knob.start] + literal + text[knob.end :]
    return changed


def _knobs(path: str, text: str, found: list[Found]) -> Iterator[Knob]:
    marks = [(m[1], m.end()) for m in re.finditer(r"(?m)^[^\w\n]*EVOLVE-BLOCK-(START|END)\b", text)]
    offset = 0
    for number, line in enumerate(text.split("\n"), 1):
        start, offset = offset, offset + len(line) + 1
        here = sorted({f for f in found if start <= f[1] < offset}, key=lambda f: f[1])
        comment, given = COMMENT.search(line), None
        if marks and [kind for kind, at in marks if at <= start][-1:] != ["START"]:
            continue
        if comment and re.match(r"(off|no|false)\b", comment[1]):
            continue
        if comment:
            given = _range(comment[1], f"{path}, line {number}")
            here = (here or _last_number(line[: comment.start()], start))[-1:]
        for name, begin, end in here:
            literal = text[begin:end].replace("_", "")
            if SEED.search(name) or (STRUCTURAL.search(name) and not given):
                continue
            whole = literal.lstrip("+-").isdigit() and (not given or all(x % 1 == 0 for x in given))
            value = int(literal) if whole else float(literal)
            if math.isfinite(value):
                yield Knob(path, name, begin, end, value, whole, given)


def _range(comment: str, where: str) -> tuple[float, float, bool]:
    found = RANGE.match(comment)
    if found and (low := float(found[1])) < (high := float(found[2])) and (low > 0 or not found[3]):
        return low, high, bool(found[3])
    raise InputError(
        f"{where}: write `tune: LOW..HIGH`, `tune: LOW..HIGH log` (above zero) or `tune: off`."
    )


def _last_number(code: str, offset: int) -> list[Found]:
    numbers = list(re.finditer(rf"(?<![\w.]){NUMBER}", code))
    names = re.findall(r"[A-Za-z_]\w*", re.split(r"\s*(?::\s*\w+\s*)?=", code)[0])
    name = "seed" if SEED.search(code) else (names or ["value"])[-1]
    return [(name, offset + n.start(), offset + n.end()) for n in numbers[-1:]]


def _named(path: str, text: str) -> list[Found]:
    if path.endswith((".py", ".ipynb")):
        return list(_python(text))
    if path.endswith((".json", ".toml", ".yaml", ".yml")):
        return list(_data(text))
    return []


def _data(text: str) -> Iterator[Found]:
    """Numbers that follow a key. Comments, quoted strings and YAML's block text are skipped."""
    string = r'"""[\s\S]*?"""|' + r"'''[\s\S]*?'''|" + r'"(?:\\.|[^"\\\n])*"|' + r"'[^'\n]*'"
    block = r"^(?P<indent>[ ]*)[^\n#]*:[ ]*[|>][-+]?[ ]*\n(?:(?P=indent)[ ]+.*\n?|[ ]*\n)*"
    name = r""""[^"\n]*"|'[^'\n]*'|[\w.-]+"""
    key = rf"""(?:^|(?<=[{{,]))[ \t]*(?:-[ ]+)?(?P<key>{name})\s*(?:=|:(?=\s)|(?<=["']):)"""
    values = (
        rf"[ \t]*(?P<values>{NUMBER}|\[\s*{NUMBER}(?:\s*,\s*{NUMBER})*\s*\])(?=[ \t]*(?:[,}}#]|$))"
    )
    for found in re.finditer(rf"{block}|{key}{values}|{string}|#.*", text, re.MULTILINE):
        for literal in re.finditer(NUMBER, found["values"] or ""):
            at = found.start("values")
            yield found["key"].strip("\"'"), at + literal.start(), at + literal.end()


def _python(text: str) -> Iterator[Found]:
    """Assignments, defaults, keyword arguments and dictionary values; but not running totals."""
    tree = _parse(text)
    counters = {ast.unparse(n.target) for n in ast.walk(tree) if isinstance(n, ast.AugAssign)}
    functions = [n for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.For | ast.While)]
    local = {id(inner) for function in functions for inner in ast.walk(function)}
    for node in _walk(tree):
        for name, value in _bindings(node):
            for literal in value.elts if isinstance(value, ast.Tuple | ast.List) else [value]:
                number = _number(literal)
                start = isinstance(node, ast.Assign) and id(node) in local and number == 0
                if number is not None and not start and not (name in counters and number in (0, 1)):
                    yield from _place(text, name, literal)


def _bindings(node: ast.AST) -> list[tuple[str, ast.expr]]:
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            return [(ast.unparse(t), v) for t, v in zip(targets, values, strict=False)]
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            return [(ast.unparse(target), value)]
        case ast.Call(_, args, keywords):  # in argparse, a default goes by its flag's name
            flag = [str(arg.value) for arg in args if isinstance(arg, ast.Constant)][-1:]
            return [
                (flag[0] if k.arg == "default" and flag else k.arg or "", k.value) for k in keywords
            ]
        case ast.arguments():
            names = [arg.arg for arg in [*node.posonlyargs, *node.args]][::-1]
            named = [
                (arg.arg, d) for arg, d in zip(node.kwonlyargs, node.kw_defaults, strict=True) if d
            ]
            return [*zip(names, node.defaults[::-1], strict=False), *named]
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return [
                (str(key.value), value) for key, value in pairs if isinstance(key, ast.Constant)
            ]
    return []


def _inline(text: str) -> list[Found]:
    numbers = [n for n in _walk(_parse(text)) if isinstance(n, ast.Constant) and _number(n)]
    unseeded = [n for n in numbers if not SEED.search(text.split("\n")[n.lineno - 1])]
    chosen = [n for n in unseeded if isinstance(n.value, float)] or unseeded
    return [found for n in chosen for found in _place(text, f"line {n.lineno}", n)]


def _walk(node: ast.AST) -> Iterator[ast.AST]:
    """Everything but f-strings, and the insides of calls that seed something."""
    if isinstance(node, ast.JoinedStr):
        return
    if isinstance(node, ast.Call) and SEED.search(ast.unparse(node.func).rpartition(".")[2]):
        return
    yield node
    for child in ast.iter_child_nodes(node):
        yield from _walk(child)


def _parse(text: str) -> ast.AST:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except SyntaxError:  # written for a later Python than Jumar's; comments still work
        return ast.parse("")


def _number(node: ast.expr) -> float | None:
    inner = (
        node.operand if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) else node
    )
    if isinstance(inner, ast.Constant) and type(inner.value) in (int, float):
        return float(ast.literal_eval(node)) if abs(ast.literal_eval(node)) < 1e300 else None
    return None


def _place(text: str, name: str, node: ast.expr) -> Iterator[Found]:
    """The syntax tree counts columns in bytes."""
    lines = text.split("\n")
    line = lines[node.lineno - 1].encode()
    before = sum(len(earlier) + 1 for earlier in lines[: node.lineno - 1])
    start, end = (before + len(line[:at].decode()) for at in (node.col_offset, node.end_col_offset))
    if re.fullmatch(NUMBER, text[start:end]):
        yield name, start, end
