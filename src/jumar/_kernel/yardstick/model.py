"""Telling what is being measured, the model and its training, from what measures it."""

import ast
import re
from collections.abc import Iterator

from jumar._kernel.yardstick.program import Function, Program, Scope, Statement, called, path_of

Variable = tuple[str, str, str]
"""Its file, its scope and its name."""

MEASURE = re.compile(
    r"loss|nll|score|metric|eval|result|history|perplex|criterion"
    r"|(^|_)(acc|accuracy|err|error|r?mse|mae|auc|f1|ppl|bpb|stats|reward)(_|$)",
    re.I,
)
MODEL = re.compile(
    r"(\w+_)?(model|net|network|clf|classifier|regressor|estimator|policy|agent)\d*|theta", re.I
)
PREDICTS = re.compile(r"(predict|forward|infer|classify)\w*|(\w+_)?model")
FEATURES = re.compile(r"featuri[sz]e\w*|(\w+_)?features")
_TRAINS = re.compile(
    r"(?!.*(split|eval|data|load|set|batch|test|valid|transform))"
    r"((train|fit|solve|optimi[sz]e|minimize|learn)(_\w+)?|lstsq|polyfit|curve_fit)"
)
_MODEL_METHODS = ("fit", "partial_fit", "parameters", "predict", "predict_proba", "state_dict")
_STEPS = re.compile(r"(\.(backward|fit|partial_fit|zero_grad|apply_gradients)|\bopt\w*\.step)\(")
_LEARNS = re.compile(r"grad|(\b|_)(lr|rate|eta|step_size)(\b|_)", re.I)


def variable(name: str, scope: Scope) -> Variable:
    home = scope.home_of(name)
    return home.file, home.full_name, name


def trains(call: ast.Call) -> bool:
    return bool(_TRAINS.fullmatch(called(call)))


def is_model_class(scope: Scope | None) -> bool:
    is_class = scope and isinstance(scope.node, ast.ClassDef)
    return bool(scope and is_class and {"forward", "predict"} & {*scope.bindings})


class Training:
    """The variables that hold a model, and the blocks in which it learns."""

    def __init__(self, program: Program) -> None:
        self._program = program
        updates = {s: names for s in program.statements if (names := self._updated(s))}
        self.models = {variable(n, s.scope) for s, names in updates.items() for n in names}
        self.models |= {variable(n, s.scope) for s in program.statements for n in self._held(s)}
        steps = {*updates} | {s for s in program.statements if _STEPS.search(s.text)}
        seen: set[str] = set()
        while more := {s.scope.name for s in steps if isinstance(s.scope.node, Function)} - seen:
            seen |= more
            steps |= {s for s in program.statements if any(called(c) in more for c in s.calls)}
        steps |= {s for s in program.statements if any(map(trains, s.calls))}
        self.blocks = {header for step in steps for header, _ in step.within}

    def _held(self, statement: Statement) -> Iterator[str]:
        for call in statement.calls:
            if len(path := path_of(call.func)) == 2 and path[1] in _MODEL_METHODS:
                yield path[0]
        value = statement.value
        while isinstance(value, ast.Subscript):
            value = value.value
        made = isinstance(value, ast.Call) and trains(value)
        for call in statement.calls if value else ():
            made |= is_model_class(self._program.definition((called(call),), statement.scope))
        for binding in self._program.bound[statement]:
            name = binding.path[0]
            imported = isinstance(statement.node, ast.Import | ast.ImportFrom)
            if MODEL.fullmatch(name) or (made and binding.replaces and not MEASURE.search(name)):
                yield from [name] * (not imported)

    def _updated(self, statement: Statement) -> list[str]:
        """Weights that are stepped with no library, as in `w -= lr * gradient`."""
        steps = [
            node.right
            for node in statement.nodes
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)
        ]
        changed = {binding.path[0] for binding in self._program.bound[statement]}
        if isinstance(statement.node, ast.AugAssign):
            steps = [statement.node.value] * isinstance(statement.node.op, ast.Add | ast.Sub)
        else:
            changed &= {path[0] for path in statement.reads}
        if not statement.value or not changed or not steps:
            return []
        learns = any(_LEARNS.search(ast.unparse(step)) for step in steps)
        descends = isinstance(getattr(statement.node, "op", None), ast.Sub) and any(
            isinstance(node, ast.Mult) for node in statement.nodes
        )
        stepped = learns or (descends and len(statement.loops) > 0)
        return [name for name in changed if stepped and not MEASURE.search(name)]
