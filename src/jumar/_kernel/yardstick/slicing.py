"""The evaluation, as a backward slice: all that the printed number depends on, short of the model.

Two versions have the same evaluation if they have the same slice. So a statement that is inserted
to rebind, change or patch something in it shows as a difference, as an edit to it does.
"""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from jumar._kernel.yardstick.label import Label
from jumar._kernel.yardstick.model import (
    FEATURES,
    MEASURE,
    MODEL,
    PREDICTS,
    Training,
    Variable,
    is_model_class,
    trains,
    variable,
)
from jumar._kernel.yardstick.prints import prints
from jumar._kernel.yardstick.program import (
    Binding,
    Function,
    Loop,
    Path,
    Program,
    Scope,
    Statement,
    arguments,
    called,
    own_names,
    path_of,
    reads,
)

_MACHINE = re.compile(r"(\w+_)?(device|device_type|workers|pin_memory|accel|cuda|mps)", re.I)
_BATCH = re.compile(r"(?!.*(val|test))(\w+_)?(batch_?size|bs)|(?-i:BATCH)", re.I)
_TARGETS = re.compile(r"targets?|labels?|y|y_true", re.I)
_LOSS = re.compile(r"loss|nll|cross_entropy|criterion", re.I)
_SETTINGS = ("dict", "SimpleNamespace", "Namespace")


class Slice:
    def __init__(self, program: Program, metric: Label, models: Collection[Variable] = ()) -> None:
        """`models` are variables to take for the model, besides those that look like one."""
        self.program, self.prints = program, prints(program, metric)
        self._training = Training(program)
        printed = {
            variable(node.id, statement.scope)
            for statement, values in self.prints.items()
            for value in values
            if isinstance(node := getattr(value, "value", value), ast.Name)
        }
        self.models = {*models, *self._training.models} - printed
        self.statements: dict[Statement, None] = {}
        self.settings: set[str] = set()
        """Names and keys that it reads, which a file of settings could set."""
        self._readers: dict[Statement, set[Statement]] = defaultdict(set)
        self._users: set[Statement] = set()
        self._seen: set[object] = set()
        self._pieces: dict[ast.AST, Statement] = {}
        self._sites: dict[Scope, list[tuple[ast.Call, Statement]]] = defaultdict(list)
        self._wanted: dict[Scope, list[tuple[Statement, Path]]] = defaultdict(list)
        self._batches: list[tuple[Path, Statement]] | None = []
        for statement, values in self.prints.items():
            self._keep(statement)
            self._follow(values, statement)
        self._inside_models()
        batches, self._batches = self._batches or [], None
        for path, reader in batches if self._depends_on_batches() else ():
            self._read(path, reader)

    @property
    def from_model(self) -> set[Statement]:
        """The statements whose value depends on the model."""
        return self._downstream(self._users)

    def measured_by(self, functions: Collection[Variable]) -> list[Statement]:
        """The statements that carry these functions' results to the print."""
        return [
            *self._downstream(
                one
                for one in self.statements
                if any(variable(called(call), one.scope) in functions for call in one.calls)
            )
        ]

    def _downstream(self, sources: Iterable[Statement]) -> set[Statement]:
        found, waiting = set[Statement](), [*sources]
        while waiting:
            if (one := waiting.pop()) not in found:
                found.add(one)
                waiting += self._readers[one]
        return found

    def fingerprint(self, among: Iterable[Statement]) -> Counter[tuple[str, ...]]:
        return Counter(map(self.key, among))

    def key(self, one: Statement) -> tuple[str, ...]:
        around = (f"{h.text} {branch}" for h, branch in one.within if h in self.statements)
        return one.scope.file, one.scope.full_name, *around, one.text

    def _first(self, *visit: object) -> bool:
        new = visit not in self._seen
        self._seen.add(visit)
        return new

    def _add(self, statement: Statement, reader: Statement) -> None:
        self._readers[statement].add(reader)
        if self._first("whole", statement):
            self._keep(statement)
            self._follow(statement.parts, statement)
            if isinstance(statement.node, ast.AugAssign):
                self._read(path_of(statement.node.target), statement)

    def _keep(self, statement: Statement) -> None:
        """With what decides whether it runs, but for how long training goes on."""
        if statement in self.statements:
            return
        self.statements[statement] = None
        in_training = False
        for header, _ in statement.within:
            if header in self._training.blocks:
                in_training |= isinstance(header.node, Loop)
            elif isinstance(header.node, ast.If) and (in_training or statement in self.prints):
                self._keep(header)  # how often to evaluate is not how
            elif not isinstance(header.node, ast.With | ast.Try):
                self._add(header, statement)
        if isinstance(statement.node, Loop):
            for other in statement.scope.statements:
                if isinstance(other.node, ast.Break | ast.Continue) and other.loops[-1:] == [
                    statement
                ]:
                    self._add(other, statement)

    def _piece(self, node: ast.AST, of: Statement, reader: Statement) -> None:
        """One argument or entry, where the rest of its statement is no part of the evaluation."""
        piece = Statement(of.scope, ast.Expr(node), [node], of.within, of.order)  # type: ignore[arg-type]
        ast.copy_location(piece.node, node)
        self._add(self._pieces.setdefault(node, piece), reader)

    def _follow(
        self, nodes: Iterable[ast.AST], reader: Statement, own: frozenset[str] = frozenset()
    ) -> None:
        for node in nodes:
            if path := path_of(node):
                if path[0] not in own and not isinstance(vars(node)["ctx"], ast.Store):
                    self._read(path, reader)
            elif isinstance(node, ast.Call):
                self._follow(self._call(node, reader), reader, own)
            else:
                self._follow(ast.iter_child_nodes(node), reader, own | own_names(node))

    def _call(self, call: ast.Call, reader: Statement) -> list[ast.AST]:
        """Returns the parts of it that are still to follow."""
        path, name = path_of(call.func), called(call)
        given: list[ast.AST] = [*call.args, *(k.value for k in call.keywords)]
        callee = self.program.callee(call, reader.scope)
        if name == "get" and path and call.args and isinstance(call.args[0], ast.Constant):
            self._read((*path[:-1], str(call.args[0].value)), reader)
            return given
        features = FEATURES.fullmatch(name) and self._feeds_only_models(reader)
        predicts = callee and (PREDICTS.fullmatch(name) or features)
        if predicts or (path and self._is_model(path, reader)):
            self._users.add(reader)
            for method in self.program.scopes if MEASURE.search(name) else ():
                if method.owner and method.name == name:
                    self._function(method, reader)
            for patch in self.program.reaching(path[0], reader) if MEASURE.search(name) else ():
                if patch.path == path and path[1:]:
                    self._add(patch.statement, reader)
            return [one for one in given if not self._is_hyperparameter(one, reader)]
        if not callee:
            return [call.func, *given]
        bound = [binding.path[0] for binding in self.program.bound.get(reader, [])]
        if trains(call) and bound and all(variable(n, reader.scope) in self.models for n in bound):
            return []
        if self._first("site", call):
            self._sites[callee].append((call, reader))
            for parameter, fields in [*self._wanted[callee]]:
                self._argument(parameter, fields, call, reader)
        if isinstance(reader.node, ast.Expr) and reader not in self.prints:  # called for its effect
            for binding in (b for found in callee.bindings.values() for b in found):
                if not binding.replaces and not self._is_model(binding.path, binding.statement):
                    self._add(binding.statement, reader)
        by_field = callee.name == "__init__" and ("fields", reader) in self._seen
        return [] if by_field else [call.func]

    def _feeds_only_models(self, statement: Statement) -> bool:
        names = {binding.path[0] for binding in self.program.bound.get(statement, [])}
        takers = [one for one in statement.scope.statements if names & {p[0] for p in one.reads}]

        def has_model(one: Statement) -> bool:
            return any(self._is_model(path, one) for path in one.reads)

        return has_model(statement) or (bool(takers) and all(map(has_model, takers)))

    def _is_model(self, path: Path, reader: Statement) -> bool:
        if path[0] == "self" and is_model_class(reader.scope.owner):
            return True
        return variable(path[0], reader.scope) in self.models or (
            path[0] == "self" and any(map(MODEL.fullmatch, path[1:2]))
        )

    def _is_hyperparameter(self, node: ast.AST, reader: Statement) -> bool:
        if not isinstance(node, ast.Name):
            return False
        values = [b.statement.value for b in self.program.reaching(node.id, reader)]
        return "train" in node.id.lower() or all(isinstance(v, ast.Constant) for v in values)

    def _read(self, path: Path, reader: Statement) -> None:
        if not path or _MACHINE.fullmatch(path[-1]) or any(map(MODEL.fullmatch, path[1:][-1:])):
            self._users |= {reader} if path and self._is_model(path, reader) else set()
        elif self._is_model(path, reader):
            self._users.add(reader)
        elif self._batches is not None and _BATCH.fullmatch(path[-1]):
            self._batches.append((path, reader))
        elif ("loss only", reader.scope) in self._seen and self._is_activation(path[0], reader):
            self._users.add(reader)
        elif self._first("read", path, reader):
            self.settings |= {*path[1:][-1:]} or {path[0]}
            if path[0] == "self" and reader.scope.owner:
                self._members(reader.scope.owner, path[1:], reader)
            else:
                self._bindings(self.program.reaching(path[0], reader), path, reader)

    def _is_activation(self, name: str, reader: Statement) -> bool:
        local = name in reader.scope.bindings
        return local and not _LOSS.search(name) and not _TARGETS.fullmatch(name)

    def _bindings(self, bindings: list[Binding], path: Path, reader: Statement) -> None:
        library = any(isinstance(b.statement.node, ast.Import | ast.ImportFrom) for b in bindings)
        for binding in bindings:
            statement, fields = binding.statement, path[1:]
            patches = binding.path[1:] or re.search(r"setattr\(|\.seed\(", statement.text)
            if library and not binding.replaces and not patches:
                continue  # `np.append(a, b)` does not change `np`
            apart = any(a != b for a, b in zip(binding.path, path, strict=False))
            if apart and (library or self._is_settings(bindings)):
                continue
            if isinstance(statement.node, ast.arg):
                self._parameter(statement, fields, reader)
            elif statement.body:
                self._add(statement, reader)
                self._definition(statement.body, fields, statement)
            elif source := self.program.imported(binding):
                self._add(statement, reader)
                if (inner := (*source[1], *fields)) and self._first("import", source[0], inner):
                    self._bindings(source[0].bindings.get(inner[0], []), inner, statement)
            elif isinstance(statement.node, ast.Import) and not statement.node.names[0].asname:
                continue  # it can only mean that library
            elif statement in self._training.blocks and "range(" in statement.text:
                continue  # how long training goes on
            elif not (fields and binding.replaces and self._setting(statement, fields, reader)):
                self._add(statement, reader)

    def _is_settings(self, bindings: list[Binding]) -> bool:
        values = [b.statement.value for b in bindings if b.replaces]
        return all(
            isinstance(v, ast.Dict) or (isinstance(v, ast.Call) and _makes_settings(v))
            for v in values
        )

    def _setting(self, statement: Statement, fields: Path, reader: Statement) -> bool:
        """Follows one field of a dictionary, an object or the parsed flags, if it is one."""
        value, key = statement.value, fields[0]
        if isinstance(value, ast.Dict) and all(value.keys):
            entries = zip(value.keys, value.values, strict=True)
            found = [v for k, v in entries if getattr(k, "value", None) == key]
            for entry in found:
                self._piece(entry, statement, reader)
            return bool(found)
        if not isinstance(value, ast.Call):
            return False
        made = self.program.definition(path_of(value.func) or ("",), statement.scope)
        if made and isinstance(made.node, ast.ClassDef):
            self._members(made, fields, reader)
            if "__init__" in made.bindings:
                self._seen.add(("fields", statement))
                return False
        elif called(value).startswith("parse_") or called(value) == "get_args":
            self._flag(key, reader)
        elif called(value) not in _SETTINGS or key not in [k.arg for k in value.keywords]:
            return False
        for entry in [*value.args, *(k.value for k in value.keywords if k.arg in (key, None))]:
            self._piece(entry, statement, reader)
        return True

    def _flag(self, key: str, reader: Statement) -> None:
        for other in self.program.statements:
            for call in other.calls:
                words = [*call.args, *(k.value for k in call.keywords if k.arg == "dest")]
                names = [str(getattr(w, "value", "")).lstrip("-").replace("-", "_") for w in words]
                if called(call) == "add_argument" and key in names:
                    self._keep(other)
                    self._follow([k.value for k in call.keywords], other)
                elif called(call) == "set_defaults":
                    for entry in (k.value for k in call.keywords if k.arg == key):
                        self._piece(entry, other, reader)

    def _parameter(self, parameter: Statement, fields: Path, reader: Statement) -> None:
        self._add(parameter, reader)
        function = parameter.scope
        if not self._first("parameter", parameter, fields):
            return
        self._wanted[function].append((parameter, fields))
        sites = [*self._sites[function]]
        if ("returns", function) not in self._seen:  # it prints, or is a class's: any call counts
            name = function.owner.name if function.owner and function.name == "__init__" else None
            sites += [
                (call, other)
                for other in self.program.statements
                for call in other.calls
                if called(call) == (name or function.name)
            ]
        for call, caller in sites:
            self._argument(parameter, fields, call, caller)

    def _argument(
        self, parameter: Statement, fields: Path, call: ast.Call, caller: Statement
    ) -> None:
        given = arguments(call, parameter.scope).get(vars(parameter.node)["arg"])
        if not given:
            return
        if path := path_of(given):
            piece = Statement(caller.scope, ast.Expr(given), [], caller.within, caller.order)
            ast.copy_location(piece.node, given)
            piece = self._pieces.setdefault(given, piece)
            self._readers[piece].add(parameter)
            self._keep(piece)
            self._read((*path, *fields)[:4], piece)
        else:
            self._piece(given, caller, parameter)

    def _definition(self, scope: Scope, fields: Path, reader: Statement) -> None:
        if isinstance(scope.node, Function):
            self._function(scope, reader)
        elif fields:
            self._members(scope, fields, reader)
        elif is_model_class(scope):
            self._users.add(reader)
        else:
            for inner in self.program.scopes:
                for statement in inner.statements if scope in (inner, inner.parent) else ():
                    self._add(statement, reader)

    def _members(self, owner: Scope, fields: Path, reader: Statement) -> None:
        if not fields or not self._first("member", owner, fields, reader):
            return
        self._bindings(owner.bindings.get(fields[0], []), fields, reader)
        for method in (scope for scope in self.program.scopes if scope.owner is owner):
            for binding in method.bindings.get("self", []):
                if binding.path[1:2] == fields[:1]:
                    if fields[1:] and (source := path_of(binding.statement.value or ast.Pass())):
                        self._keep(binding.statement)
                        self._read((*source, *fields[1:])[:4], binding.statement)
                    else:
                        self._add(binding.statement, reader)

    def _function(self, function: Scope, reader: Statement) -> None:
        self._seen.add(("returns", function))
        for statement in function.statements:
            yields = any(isinstance(n, ast.Yield | ast.YieldFrom) for n in statement.nodes)
            if yields or isinstance(statement.node, ast.Return):
                self._add(statement, reader)

    def _inside_models(self) -> None:
        """A model's own loss, and the normalising on which a negative log-likelihood relies."""
        takes_loss = not self.prints or any(
            any(MEASURE.search(b.path[0]) for b in self.program.bound.get(user, []))
            or user in self.prints
            or re.search(r"\)(\[\d\]|\.loss|\.item)", user.text)
            for user in self._users
        )
        nll = any(re.search(r"nll_loss|NLLLoss", one.text) for one in self.statements)
        for method in self.program.scopes:
            if not method.owner or method.name not in ("forward", "__call__"):
                continue
            returns = [one for one in method.statements if isinstance(one.node, ast.Return)]
            if takes_loss and any(_LOSS.search(one.text) for one in returns):
                self._seen |= {("loss only", method), ("returns", method)}
                for one in method.statements:
                    if one in returns or any(_TARGETS.fullmatch(p[0]) for p in one.reads):
                        self._add(one, one)
            elif nll and any("log_softmax" in one.text for one in method.statements):
                for one in returns:
                    self._keep(one)
                    if "log_softmax" not in one.text:
                        for path in reads(one.node):
                            for binding in self.program.reaching(path[0], one):
                                self._keep(binding.statement)

    def _depends_on_batches(self) -> bool:
        """A mean does not, but a sum of means does, and so does a mean of sums."""
        text = "\n".join(one.text for one in self.statements)
        sums = "reduction='sum'" in text or re.search(r"\+= .*(\*.*(size|len|shape)|\.sum\()", text)
        if "+=" not in text and "sum(" not in text:
            return False
        by_batches = re.search(r"/=? (len\(\w*(loader|batches|dl)\)|\w*(batches|iters))", text)
        return bool(sums) == bool(by_batches) or "/" not in text


def _makes_settings(call: ast.Call) -> bool:
    name = called(call)
    return name in _SETTINGS or bool(re.search(r"^parse_|args$|Config|Settings", name))
