"""Where a task's evaluation is, and whether a candidate has changed it."""

import ast
import functools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from jumar._kernel.edits.regions import regions
from jumar._kernel.task import Files, Task
from jumar._kernel.yardstick import marks
from jumar._kernel.yardstick.label import Label, label_of
from jumar._kernel.yardstick.leaks import HeldOut
from jumar._kernel.yardstick.marks import Span
from jumar._kernel.yardstick.model import variable
from jumar._kernel.yardstick.prints import prints, quoted_lines, writes
from jumar._kernel.yardstick.program import Program, Statement, called, path_of
from jumar._kernel.yardstick.slicing import Slice

_CODE = re.compile(
    r".*\.(py|ipynb|sh|bash|c|cc|cpp|cu|h|hpp|rs|go|js|mjs|ts|java|jl|[rR]|rb|lua|pl)"
)
_SETTING = re.compile(r"""\s*["']?(\w+)["']?\s*[:=]\s*([^#\s][^#]*?)[\s,]*(?:#.*)?""")
_NUMBER = r"-?\d[\d.]*(e-?\d+)?"
_TAKES_LOSS = re.compile(r"\bloss = \w*(model|net)\(")
"""Frozen code that prints a loss which the editable model computes."""
_CLOCKS = ("hyperfine", "pyperf")
"""They time the command that follows them, which so prints no metric of its own."""
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from \S+ import \([^)]*\)|(?:from|import) .*)")
_MOST_PARSED = 2_000_000
_REFLECTION = {"globals", "exec", "eval", "builtins", "__builtins__", "atexit"}
_STREAMS = {("sys", "stdout"), ("sys", "stderr"), ("sys", "modules")}


def with_guard(
    task: Task, protect: Sequence[str] | None, command: str | None, frozen: Files
) -> Task:
    """With its `evaluation` and `protected` filled in.

    `command` prints the metric, and reaches the `frozen` source. It is None if a scorer does.
    """
    files, metric = task.original, label_of(task)
    spans = [*marks.marked(files), *marks.named(files, protect or ())]
    if command is None:
        return replace(task, protected=_merged(spans, files))
    timed, unmarked = task.final.metric.startswith("trial."), protect is None and not spans
    if timed or not _prints_its_own(files, metric, command, frozen):
        relays = unmarked and not timed and any(map(_TAKES_LOSS.search, frozen.values()))
        found, _ = _original(_python(task) if relays else (), metric)
        if found.statements and not found.prints:
            return _with_slice(task)
        return replace(task, evaluation="harness", protected=_merged(spans, files))
    if not unmarked and not spans:
        return replace(task, evaluation="trusted")
    if spans or (spans := _outside_evolve_blocks(files, metric)):
        return replace(task, evaluation="marked", protected=_merged(spans, files))
    with suppress(RecursionError):
        found, _ = _original(_python(task), metric)
        if found.prints and found.from_model and (not metric.file or writes(found.prints)):
            return _with_slice(task)
    return replace(task, evaluation="not_found")


def _with_slice(task: Task) -> Task:
    files = task.original
    found, held = _original(_python(task), label_of(task))
    spans = [
        (one.scope.file, one.lines)
        for one in (*found.statements, *held.other_halves(found))
        if not isinstance(one.node, ast.Import | ast.ImportFrom)
    ]
    spans += [(file, (line, line)) for file, line, _ in _settings(found, files)]
    return replace(task, evaluation="found", protected=_merged(spans, files))


def change(task: Task, files: Files) -> str | None:
    """How these files change what is protected, if they do."""
    if not task.protected or files == task.original:
        return None
    readable = {file for file, _ in _python(task)}
    try:
        python = {
            file: text
            for file, text in files.items()
            if file in readable or (text != task.original.get(file) and marks.is_python(file, text))
        }
        differences = _found if task.evaluation == "found" else _marked
        return next(differences(task, files, Program(python)), None)
    except SyntaxError as error:
        return f"{error.filename} has a syntax error on line {error.lineno}: {error.msg}."
    except (RecursionError, ValueError):
        return "The code is too deeply nested to check that its evaluation is unchanged."


def changed_print(task: Task, files: Files) -> str | None:
    """A file in which the metric is printed otherwise than it was."""
    metric = label_of(task)
    # In a short script that is not marked, the constants to tune may stand in that very line.
    free = r"\s" if task.evaluation == "marked" else rf"\s|{_NUMBER}"

    def printed(file: str, text: str) -> list[str]:
        return [re.sub(free, "", line) for line in _printed(file, text, metric)]

    for file, text in files.items():
        old = task.original.get(file, "")
        edited = _CODE.fullmatch(file) and text != old
        if edited and printed(file, old) != printed(file, text):
            return file
    return None


def _printed(file: str, text: str, metric: Label) -> list[str]:
    if metric.words and not metric.file and not _may_print(text, metric):
        return []
    if marks.is_python(file, text):
        return [one.text for one in prints(Program({file: text}), metric)]
    return quoted_lines(text, metric)


def _prints_its_own(files: Files, metric: Label, command: str, frozen: Files) -> bool:
    code = {file: text for file, text in files.items() if _CODE.fullmatch(file)}
    harness = any(_CODE.fullmatch(f) and quoted_lines(t, metric) for f, t in frozen.items())
    printing = not metric.words or any(_printed(file, text, metric) for file, text in code.items())
    for part in reversed(re.split(r"&&|[;|\n]", command)):
        for word in re.findall(r"[\w./-]+", part):
            if word.rpartition("/")[2] in _CLOCKS:
                return printing
            module = word.replace(".", "/")
            names = {word.removeprefix("./"), f"{module}.py", f"{module}/__main__.py"}
            if names & {*code}:
                return printing or not harness
            if any(_CODE.fullmatch(name) for name in names & {*frozen}):
                script = frozen.get(word.removeprefix("./"), "") * word.endswith(".sh")
                launches = any(file in script for file in code if file.endswith(".py"))
                return (printing or launches) and not harness
    return printing


def _outside_evolve_blocks(files: Files, metric: Label) -> list[tuple[str, Span]]:
    """They mark the evaluation too, if the metric is printed only outside them."""
    spans = []
    for file, text in files.items():
        if not _CODE.fullmatch(file) or not _printed(file, text, metric):
            continue
        blocks = regions(text)
        if not blocks or any(quoted_lines(text[start:end], metric) for start, end in blocks):
            return []
        edges = [text.count("\n", 0, at) + n for block in blocks for n, at in enumerate(block)]
        edges = [1, *edges, marks.whole(text)[1]]
        spans += [(file, span) for span in zip(edges[::2], edges[1::2], strict=True)]
    return spans


def _python(task: Task) -> tuple[tuple[str, str], ...]:
    """Of a very large project, only what the command, the marks and the metric's name lead to."""
    files = task.original
    if sum(map(len, files.values())) > _MOST_PARSED:
        starts = tuple(sorted({*task.protected, *(f for f in files if f in task.command)}))
        files = {f: files[f] for f in _reached(tuple(files.items()), starts, label_of(task))}
    return tuple(item for item in files.items() if marks.is_python(*item))


@functools.lru_cache(maxsize=2)
def _reached(
    files: tuple[tuple[str, str], ...], starts: tuple[str, ...], metric: Label
) -> list[str]:
    new = {file for file, text in files if file in starts or _may_print(text, metric)}
    found = set[str]()
    while new:
        found |= new
        lines = (line for file, text in files if file in new for line in _IMPORT.findall(text))
        words = {*re.findall(r"\w+", " ".join(lines))}
        modules = ((f, f.rpartition(".")[0].removesuffix("/__init__")) for f, _ in files)
        new = {file for file, name in modules if name.rpartition("/")[2] in words} - found
    return [file for file, _ in files if file in found]


def _may_print(text: str, metric: Label) -> bool:
    return bool(metric.file and metric.file in text) or bool(re.search(metric.regex, text))


@functools.lru_cache(maxsize=8)
def _original(files: tuple[tuple[str, str], ...], metric: Label) -> tuple[Slice, HeldOut]:
    found = Slice(Program(dict(files)), metric)
    return found, HeldOut(found)


def _found(task: Task, files: Files, program: Program) -> Iterator[str]:
    metric = label_of(task)
    old, held = _original(_python(task), metric)
    new = Slice(program, metric, old.models)
    yield from _differing(
        metric,
        (old, [*old.statements, *held.other_halves(old)]),
        (new, [*new.statements, *held.other_halves(new)]),
    )
    allowed = Counter(use for use, _ in held.uses(old))
    for use, one in held.uses(new):
        allowed[use] -= 1
        if allowed[use] < 0:
            yield f"{_quote(one)} uses the evaluation's data, {use[0]}, outside the evaluation."
    before, after = ({(f, s) for f, _, s in _settings(old, one)} for one in (task.original, files))
    for file, setting in sorted(before ^ after):
        yield f"In {file}, `{setting}` is a setting of the evaluation."
    yield from _reflection(old.program, program)


def _differing(metric: Label, *sides: tuple[Slice, list[Statement]]) -> Iterator[str]:
    (old, was), (new, now) = sides
    before, after = old.fingerprint(was), new.fingerprint(now)
    gone, added = before - after, after - before
    texts = {key[-1] for key in gone} ^ {key[-1] for key in added}
    changed = [(one, "is part of the evaluation, and was changed or removed") for one in was]
    changed = [pair for pair in changed if old.key(pair[0]) in gone]
    for one in (one for one in now if new.key(one) in added):
        does = "prints" if one in new.prints else "would change the evaluation of"
        changed.append((one, f"{does} {metric}, and is not in the original"))
    remaining = {one.text for one in new.program.statements}
    # The cause first: a line that is still there has only left the slice because another changed.
    changed.sort(key=lambda p: (p[0].text not in texts, p[0] in was and p[0].text in remaining))
    yield from (f"{_quote(one)} {what}." for one, what in changed)


def _marked(task: Task, files: Files, program: Program) -> Iterator[str]:
    metric = label_of(task)
    for file, spans in task.protected.items():
        if file not in files:
            yield f"{file} has protected lines, so it may not be deleted or moved."
            return
        for span in spans:
            if line := marks.lost(file, task.original[file], files[file], span):
                yield f"In {file}, the protected part with `{line[:200]}` was changed."
    if task.evaluation != "marked":
        return
    if changed := changed_print(task, files):
        yield f"In {changed}, a line that prints {metric} was added, changed or removed."
    original = Program(dict(_python(task)))
    inside = [
        one
        for one in original.statements
        for first, last in task.protected.get(one.scope.file, ())
        if first <= one.lines[0] <= last
    ]
    names = {
        variable(binding.path[0], one.scope)
        for one in inside
        for binding in original.bound[one]
        if binding.replaces
        and not isinstance(one.node, ast.Import | ast.ImportFrom | ast.For | ast.arg)
    }
    known = Counter(_shape(one) for one in original.statements)
    for one in program.statements:
        known[_shape(one)] -= 1
        for binding in program.bound[one] if known[_shape(one)] < 0 else ():
            if variable(binding.path[0], one.scope) in names:
                yield f"{_quote(one)} changes `{binding.path[0]}`, which protected code defines."
    functions = {variable(one.body.name, one.scope) for one in inside if one.body}
    old, new = (Slice(one, metric, functions) for one in (original, program))
    yield from _differing(metric, *((one, one.measured_by(functions)) for one in (old, new)))
    yield from _reflection(original, program)


def _shape(one: Statement) -> tuple[str, str, str]:
    return one.scope.file, one.scope.full_name, re.sub(_NUMBER, "0", one.text)


def _reflection(original: Program, program: Program) -> Iterator[str]:
    """Ways to change the evaluation that no slice can follow."""

    def reflects(one: Statement) -> bool:
        patches = [c for c in one.calls if called(c) == "setattr" and c.args]
        return (
            any(p[0] in _REFLECTION and not one.scope.home_of(p[0]).parent for p in one.reads)
            or any(b.path[:2] in _STREAMS or b.path[0] == "builtins" for b in program.bound[one])
            or any(path_of(call.args[0]) != ("self",) for call in patches)
            or one.text.endswith("import *")
        )

    known = {one.text for one in original.statements}
    for one in program.statements:
        if one.text not in known and reflects(one):
            yield f"{_quote(one)} could change the evaluation in a way that cannot be checked."


def _settings(found: Slice, files: Files) -> Iterator[tuple[str, int, str]]:
    """The lines of editable files of settings that set a name which the evaluation reads."""
    sliced = {one.scope.file for one in found.statements}
    for file, text in files.items():
        script = file.endswith(".py") and not re.search(r"(?m)^(def|class) ", text)
        if file not in sliced and (script or file.endswith((".yaml", ".yml", ".toml", ".json"))):
            for number, line in enumerate(text.split("\n"), 1):
                if (setting := _SETTING.fullmatch(line[:300])) and setting[1] in found.settings:
                    yield file, number, f"{setting[1]} = {setting[2]}"


def _quote(one: Statement) -> str:
    return f"In {one.scope.file}, `{one.text[:200]}`"


def _merged(spans: Iterable[tuple[str, Span]], files: Files) -> dict[str, tuple[Span, ...]]:
    merged: dict[str, list[Span]] = {}
    for file, (first, last) in sorted(spans):
        so_far = merged.setdefault(file, [])
        if so_far and not "".join(files[file].split("\n")[so_far[-1][1] : first - 1]).strip():
            so_far[-1] = so_far[-1][0], max(last, so_far[-1][1])
        else:
            so_far.append((first, last))
    return {file: tuple(found) for file, found in merged.items()}
