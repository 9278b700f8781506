"""The parts that the user names in `protect`, or marks with `PROTECT-START` and `PROTECT-END`."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from jumar._kernel.errors import InputError
from jumar._kernel.task import Files, matches
from jumar._kernel.yardstick.program import Program, parse

Span = tuple[int, int]
"""A first and a last line."""

_MARKER = re.compile(r"[^\w\n]*PROTECT-(START|END)\b")
_COMMENT = {
    r".*\.(c|cc|cpp|cu|h|hpp|rs|go|js|mjs|ts|java|kt|swift|cs|scala)": r"//.*|/\*[\s\S]*?\*/",
    r".*\.(py|sh|bash|jl|[rR]|rb|ya?ml|toml)": r"(?<!\S)#.*",
}


def marked(files: Files) -> Iterator[tuple[str, Span]]:
    for file, text in files.items():
        lines = enumerate(text.split("\n"), 1)
        marks = [(number, found[1]) for number, line in lines if (found := _MARKER.match(line))]
        if [kind for _, kind in marks] != ["START", "END"] * (len(marks) // 2):
            raise InputError(f"{file}: each PROTECT-START needs one PROTECT-END.")
        for (first, _), (last, _) in zip(marks[::2], marks[1::2], strict=True):
            yield file, (first, last)


def named(files: Files, protect: Sequence[str]) -> Iterator[tuple[str, Span]]:
    for entry in protect:
        glob, _, part = entry.partition(":")
        chosen = [file for file in files if matches(file, [glob.removeprefix("./")])]
        if not chosen:
            raise InputError(
                f"`protect` names {glob}, which is not in `edit`. Other files cannot change anyway."
            )
        found = [(file, span) for file in chosen for span in _part(file, files[file], part)]
        if not found:
            raise InputError(
                f"`protect`: {glob} has no `{part}`. Name a Python function, class or constant, or "
                "lines as in train.py:10-20; or put PROTECT-START and PROTECT-END comments there."
            )
        yield from found


def whole(text: str) -> Span:
    return 1, text.rstrip("\n").count("\n") + 1


def _part(file: str, text: str, part: str) -> Iterator[Span]:
    if not part:
        yield whole(text)
    elif lines := re.fullmatch(r"(\d+)(?:-(\d+))?", part):
        if 1 <= (first := int(lines[1])) <= (last := int(lines[2] or first)) <= whole(text)[1]:
            yield first, last
    elif is_python(file, text):
        for scope in Program({file: text}).scopes:
            for name, bindings in scope.bindings.items():
                if f"{scope.full_name}.{name}".lstrip(".") == part:
                    for one in (binding.statement for binding in bindings):
                        yield one.lines[0], vars(one.node)["end_lineno"]


def is_python(file: str, text: str) -> bool:
    """And of a version that Jumar's own can read."""
    try:
        return file.endswith((".py", ".ipynb")) and bool(parse(text, file))
    except (SyntaxError, ValueError, RecursionError):
        return False


def lost(file: str, old: str, new: str, span: Span) -> str | None:
    """A line of the span that the new text does not have, unbroken, among its neighbours."""
    entire = span == whole(old)
    if is_python(file, old):
        blocks = [[*map(ast.unparse, block)] for block in _blocks(parse(new, file))]
        inside = list(_inside(parse(old, file).body, span))
        if entire:
            return _missing([*map(ast.unparse, parse(old, file).body)], blocks[:1], entire=True)
        return next(
            filter(None, (_missing([*map(ast.unparse, run)], blocks) for run in inside)), None
        )
    kept = "\n".join(old.split("\n")[span[0] - 1 : span[1]])
    return _missing(_lines(file, kept), [_lines(file, new)], entire=entire)


def _missing(wanted: list[str], blocks: list[list[str]], *, entire: bool = False) -> str | None:
    size = len(wanted)
    for block in blocks:
        starts = range(len(block) - size + 1)
        if block == wanted if entire else any(block[at : at + size] == wanted for at in starts):
            return None
    there = {line.strip() for block in blocks for code in block for line in code.split("\n")}
    lines = [line.strip() for code in wanted for line in code.split("\n")] or [""]
    return next((line for line in lines if line not in there), lines[0]) or "(an empty file)"


def _blocks(tree: ast.AST) -> Iterator[list[ast.AST]]:
    for node in ast.walk(tree):
        for _, block in ast.iter_fields(node):
            if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                yield block


def _inside(block: Sequence[ast.AST], span: Span) -> Iterator[list[ast.AST]]:
    """The runs of statements that lie in the span."""

    def place(node: ast.AST) -> str:
        first, last = vars(node)["lineno"], vars(node)["end_lineno"]
        if last < span[0] or first > span[1]:
            return "outside"
        cut = first < span[0] or last > span[1]
        return "around" if cut and hasattr(node, "body") else "inside"

    for where, nodes in groupby(block, place):
        if where == "inside":
            yield list(nodes)
        for node in nodes if where == "around" else ():
            for branch in ("body", "handlers", "orelse", "finalbody"):
                yield from _inside(getattr(node, branch, []), span)


def _lines(file: str, text: str) -> list[str]:
    for files, comment in _COMMENT.items():
        if re.fullmatch(files, file):
            text = re.sub(rf"""("(?:\\.|[^"\\\n])*"|'[^'\n]*')|{comment}""", r"\1", text)
    lines = (" ".join(line.split()) for line in text.split("\n") if not _MARKER.match(line))
    return list(filter(None, lines))
