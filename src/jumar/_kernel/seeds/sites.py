"""What the source around a seeding call says of its purpose."""

import ast
import re
from collections.abc import Iterator

from jumar._kernel.seeds.calls import Seeding
from jumar._kernel.task import Files, Task

_DATA_MODULES = ("sklearn.model_selection._split", "sklearn.datasets.")
_OWN_GENERATORS = ("numpy.random.default_rng", "numpy.random.RandomState", "random.Random")
_DATA_NAME = re.compile(r"data|split|problem|instance|examples|cases", re.I)
_SHUFFLES = re.compile(r"permutation|shuffle|randperm|split|\.sample\(|\.choice\(")
_HELD_OUT = re.compile(r"split|test|(?<![a-z])val(?:id|(?![a-z]))|held|hold|sealed", re.I)
_LOADS_WEIGHTS = re.compile(
    r"\b(?:torch|joblib|pickle|np|numpy)\.load\(|from_pretrained|load_(?:state_dict|model|weights)"
)
_NEARBY_LINES = 5


def is_anchored(task: Task) -> bool:
    """Whether anything outside the program's one run may rest on how it splits its data."""
    sources = (*task.original.values(), *task.program.values())
    return task.scored_apart or bool(task.sealed) or any(map(_LOADS_WEIGHTS.search, sources))


def may_split(call: Seeding, task: Task) -> bool:
    """A moved split can leak held-out rows into training and hardly change the score."""
    lines = {**task.program, **task.original}.get(call.path, "").split("\n")
    nearby = "\n".join(lines[max(call.line - 1, 0) :][:_NEARBY_LINES])
    by_hand = not call.via.startswith("sklearn.") and _SHUFFLES.search(nearby)
    return only_data(call, task, task.original) or bool(by_hand and _HELD_OUT.search(nearby))


def only_data(call: Seeding, task: Task, files: Files) -> bool:
    """Whether this seed is known to make or split data, and to reach no training."""
    if call.via.startswith(_DATA_MODULES):
        return True
    source = {**task.program, **files}.get(call.path, "")
    if call.via not in _OWN_GENERATORS or not (found := _draws(source, call)):
        return False
    function, draws = found
    if len(draws) == 1 and _SHUFFLES.search(draws[0]) and _HELD_OUT.search(draws[0]):
        return True
    return call.path not in files and bool(_DATA_NAME.search(f"{call.path} {function}"))


def _draws(source: str, call: Seeding) -> tuple[str, list[str]] | None:
    """The function that makes the generator, and each statement that draws from it, with the one
    after. None unless the generator stays there: one that is handed on could feed anything."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None
    parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}

    def above(node: ast.AST) -> Iterator[ast.AST]:
        while node in parents:
            yield (node := parents[node])

    maker = call.via.rpartition(".")[2]
    made = [
        node
        for node in parents
        if isinstance(node, ast.Call)
        and node.lineno <= call.line <= (node.end_lineno or 0)
        and ast.unparse(node.func).endswith(maker)
    ]
    if len(made) != 1:
        return None
    scope = next((node for node in above(made[0]) if isinstance(node, ast.FunctionDef)), tree)
    uses: list[ast.AST] = [*made]
    match parents[made[0]]:
        case ast.Assign(targets=[ast.Name(id=name)]):
            names = (node for node in ast.walk(scope) if isinstance(node, ast.Name))
            uses = [node for node in names if node.id == name and isinstance(node.ctx, ast.Load)]
    loops = (ast.For, ast.While)
    if not all(isinstance(parents[use], ast.Attribute) for use in uses) or (
        len(uses) == 1 and any(isinstance(node, loops) for node in above(uses[0]))
    ):
        return None
    starts = [next(n for n in above(use) if isinstance(n, ast.stmt)).lineno - 1 for use in uses]
    lines = source.split("\n")
    return getattr(scope, "name", ""), ["\n".join(lines[at : at + 2]) for at in starts]
