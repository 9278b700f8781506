"""Reading a task of AlgoTune: make a function faster than its reference."""

import ast
import re
import sys
from contextlib import suppress
from pathlib import Path

from jumar._import import common
from jumar._import.common import RUNNER, Fit, ImportedTask, Importer
from jumar._kernel.errors import InputError

_LEAST_OPTIMUM = 1.5
"""The original scores about 1, and the scale needs room above its noise."""
_GOAL = """Make `Solver.solve` in solver.py faster. The score is its speed-up over the reference \
in {file}, on new problems from `generate_problem` with n = {n}. Every answer must pass \
`is_solution` there.

Importing solver.py, making the Solver and one warm-up call are not timed. Handing over the \
problem and the answer is. An answer must be plain data: numbers, text, bytes, lists, tuples, \
sets, dictionaries, numpy arrays and sparse matrices.

"""


def fit(root: Path) -> Fit:
    program = common.holding(root, r"AlgoTuneTasks\.base", f"{root.name}.py") if root.name else []
    return Fit.BY_LAUNCHER if program and (root / "description.txt").is_file() else Fit.NONE


def read(root: Path, config: Path | None) -> ImportedTask:
    name, reports = root.name, root.parents[1] / "reports"
    file, text = f"{name}.py", common.source(root / f"{name}.py")
    size = common.setting(
        common.read_json(reports / "generation.json"), f"{name}.n", "generation.json"
    )
    if not isinstance(size, int):
        raise InputError(f"generation.json gives no size for {name}.")
    try:
        tree = ast.parse(text)
    except SyntaxError as error:
        raise InputError(f"{file} is not valid Python: {error}.") from None
    notes = ["Jumar installs nothing: each task's imports must be there for your Python."]
    if libraries := sorted(_libraries(tree) - {"numpy", "scipy"}):
        notes.append(f"Beyond numpy and scipy, it imports {', '.join(libraries)}.")
    return ImportedTask(
        keys={
            "goal": _GOAL.format(file=file, n=size) + common.source(root / "description.txt"),
            "edit": ["solver.py"],
            "metric": "speedup",
            "direction": "max",
            "context": [file],
            "noise": "reruns",
            "exclusive": True,
        },
        public={
            # With no shell left above it, a solver cannot read the seed, or outlive the clock.
            "run": f"exec python {RUNNER} {file} --size {size} --problems 2",
            "score": 'cat "$JUMAR_OUT/result.json"',
        },
        tables={
            "anchors": {
                "uninformative": 0.0,
                "optimum": _best_published(reports, name),
                "beatable": True,
            },
            "bench": {"family": "speed"},
        },
        files={"run.py": common.shipped("algotune_run.py")},
        beside={"solver.py": _solver(text, tree, file)},
        left_behind=("__init__.py",),
        not_honoured={
            "setup.py": "A solver is one Python file. For Cython, add `build` and widen `edit`.",
            "dataset_size": "Each trial draws new problems, and the verdict takes many trials.",
        },
        notes=notes,
    )


def _best_published(reports: Path, name: str) -> float:
    summary, found = reports / "agent_summary.json", [_LEAST_OPTIMUM]
    for entry in (common.read_json(summary).get(name, {}) if summary.is_file() else {}).values():
        with suppress(KeyError, TypeError, ValueError):  # a failed solver has "N/A"
            found.append(float(entry["final_speedup"]))
    return max(found)


def _libraries(tree: ast.Module) -> set[str]:
    nodes = list(ast.walk(tree))
    names = [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names} - {*sys.stdlib_module_names, "AlgoTuneTasks"}


def _solver(text: str, tree: ast.Module, file: str) -> str:
    """The task's own source, less the methods that `solve` does not use."""
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    task = next((one for one in classes if "Task" in map(ast.unparse, one.bases)), None)
    methods = {m.name: m for m in (task.body if task else ()) if isinstance(m, ast.FunctionDef)}
    if not task or "solve" not in methods:
        raise InputError(f"{file} has no subclass of Task with a method `solve`.")
    used = [name for name in methods if name == "solve" or name.startswith("__")]
    for name in used:
        called = {node.attr for node in ast.walk(methods[name]) if isinstance(node, ast.Attribute)}
        used += sorted((called & methods.keys()) - {*used})
    dropped: list[ast.stmt | ast.expr] = [m for name, m in methods.items() if name not in used]
    dropped += [line for m in dropped for line in getattr(m, "decorator_list", ())]
    dropped += task.decorator_list
    dropped += [node for node in tree.body if ast.unparse(node).startswith("from AlgoTuneTasks")]
    gone = {at for node in dropped for at in range(node.lineno, (node.end_lineno or 0) + 1)}
    kept = "\n".join(line for at, line in enumerate(text.split("\n"), 1) if at not in gone)
    if re.search(r"(?m)import Solver\s*(#.*)?$", kept):  # a library's class of that name
        kept = re.sub(r"\bSolver\b(?=\()", "LibrarySolver", kept)
        kept = re.sub(r"(?m)import Solver(?=\s*(#.*)?$)", "import Solver as LibrarySolver", kept)
    kept = re.sub(rf"\bclass {task.name}\s*\(.*?\)", "class Solver", kept)
    kept = re.sub(rf"\b{task.name}\b(?=[.,])", "Solver", kept)
    return re.sub(r"\n{4,}", "\n\n\n", kept).rstrip() + "\n"


IMPORTER = Importer("AlgoTune", "NAME.py and description.txt", fit, (), read, "AlgoTuneTasks")
