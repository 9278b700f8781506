"""Which constants look as if they had no effect, from the command and the source alone.

This is a reading, not a proof: the search tests these constants too, but late and all at once.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from jumar._kernel.constants.literals import (
    CONFIGS,
    FUNCTIONS,
    NUMBER,
    PYTHON,
    YAML,
    Constant,
    last_name,
    named,
    parse,
)

GLOBAL = "# @package _global_"
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Program:
    """A command, and all the files that are known to go with it."""

    def __init__(self, command: str, files: Mapping[str, str]) -> None:
        self.code = {path: re.sub(r"(?m)(^|\s)#.*", "", text) for path, text in files.items()}
        scripts = [text for path, text in self.code.items() if path.endswith(".sh")]
        self.command, self.files = " ".join([command, *scripts]), files
        self.trees = {path: parse(text) for path, text in files.items() if path.endswith(PYTHON)}
        self.constants = [one for path, text in files.items() for one in named(path, text)]
        options = re.findall(
            r"""(?<![^\s"'])([-+]*[A-Za-z_][\w./-]*)(=|\s+|$)(?=(\S*))""", self.command
        )
        self.options = {
            _plain(name): value.strip("\"'")
            for name, sign, value in options
            if sign == "=" or name[0] == "-"
        }
        """What the command sets, such as `--lr 0.1` or `model.lr=0.1`."""
        self.loaded = {path for path in files if self._is_loaded(path)}
        self.later = [self._dotted(c) for c in self.constants if self._is_global(c.path)]
        self.nodes, self.words = self._reached()
        self.skipped = {path: list(self._skipped(path)) for path in self.trees}
        self.calls = [node for node in self.nodes if isinstance(node, ast.Call)]

    def is_overridden(self, one: Constant) -> bool:
        """By the command, or by a configuration file that it names."""
        if one.role in ("argument", "inline") or (one.role == "variable" and one.within):
            return False
        if one.role == "setting":
            ours = self._dotted(one)
            given = [*self.options, *([] if self._is_global(one.path) else self.later)]
            return any(f".{ours}".endswith(f".{name}") for name in given)
        names = {one.word, *map(_plain, one.aliases)}
        return bool(names & self.options.keys()) or any(
            other.word == one.word and self._is_chosen(other.path) and not self._is_config(one.path)
            for other in self.constants
        )

    def is_unused(self, one: Constant) -> bool:
        line = self.files[one.path].count("\n", 0, one.start) + 1
        if one.path not in self.loaded or any(line in s for s in self.skipped.get(one.path, ())):
            return True
        if one.role in ("parameter", "field") and self._is_always_given(one):
            return True
        by_name = one.role in ("variable", "field", "flag") and "[" not in one.name
        as_a_whole = one.role != "variable" and self.words & {"vars", "asdict", "__dict__"}
        ours = one.role != "variable" or "." not in one.name.removeprefix("self.")
        return by_name and ours and not as_a_whole and one.word not in self.words

    def may_be_set(self, one: Constant) -> bool:
        """Whether it is a default that a configuration file, or some call, has a value for; or one
        of several arguments of one name, as in a table of presets."""
        if one.role == "argument":
            alike = (one.path, one.within, one.name)
            several = sum((c.path, c.within, c.name) == alike for c in self.constants) > 2
            return several and one.name != "dropout"
        return one.role in ("parameter", "field", "flag") and (
            any(
                other.word == one.word and other.path in self.loaded and other.role == "setting"
                for other in self.constants
            )
            or any(call.keywords and call.keywords[-1].arg is None for call in self._callers(one))
        )

    def value_of(self, word: str) -> float | None:
        """If the command gives it."""
        given = [value for name, value in self.options.items() if name.split(".")[-1] == word]
        return float(given[-1]) if given and re.fullmatch(NUMBER, given[-1]) else None

    def _is_loaded(self, path: str) -> bool:
        """Whether anything names it; in Hydra, whether it is its group's choice."""
        pure = PurePosixPath(path)
        others = {PurePosixPath(p): text for p, text in self.code.items() if p != path}
        text, group = "\n".join([self.command, *others.values()]), pure.parent.name
        choices = re.findall(rf"(?m)^\s*- (?:\w+ )?/?{re.escape(group)}: *(.*)", text)
        if path.endswith(YAML) and (choices or group in self.options):
            text = self.options.get(group) or " ".join(choices)
            chosen = [p for p in others if p.parent == pure.parent and _mentions(text, p.stem)]
            text += "".join(
                re.findall(r"(?m)^ *- [\w.]+ *$", "\n".join(map(others.__getitem__, chosen)))
            )
        elif path.endswith(YAML) and not self.files[path].startswith(GLOBAL):
            # Unless something names one of its neighbours, a file that is out of sight may name it.
            near = [p for p in others if p.parent == pure.parent and p.suffix == pure.suffix]
            text += "" if any(_mentions(text, p.name) for p in near) else f" {pure.stem}"
        return not self.command or pure.stem.startswith("__") or _mentions(text, pure.stem)

    def _is_config(self, path: str) -> bool:
        """A Python file is one if it only assigns."""
        nodes = ast.walk(self.trees.get(path, ast.Pass()))
        return path.endswith((*PYTHON, *CONFIGS)) and not any(
            isinstance(node, (ast.Call, *DEFINITIONS)) for node in nodes
        )

    def _is_chosen(self, path: str) -> bool:
        return _mentions(self.command, PurePosixPath(path).name) and self._is_config(path)

    def _is_global(self, path: str) -> bool:
        """Such a file, like Hydra's experiments, overrides the other groups."""
        return path in self.loaded and self.files[path].startswith(GLOBAL)

    def _dotted(self, one: Constant) -> str:
        folders = () if self._is_global(one.path) else PurePosixPath(one.path).parent.parts
        return _plain(".".join([*folders, *one.within, one.name]))

    def _reached(self) -> tuple[list[ast.AST], set[str]]:
        """The code that may run, and the names that it reads."""
        texts = [text for path, text in self.files.items() if path not in self.trees]
        words, nodes = set(re.findall(r"\w+", " ".join(texts))), list[ast.AST]()
        words |= set(re.findall(r"\w+", re.sub(r"(?<!\S)--\S+", "", self.command)))
        waiting = [
            (p, node) for p in self.loaded & self.trees.keys() for node in self.trees[p].body
        ]
        while ready := [(p, node) for p, node in waiting if not _is_idle(node, words)]:
            waiting = [pair for pair in waiting if pair not in ready]
            for node in (inner for _, outer in ready for inner in ast.walk(outer)):
                nodes.append(node)
                if isinstance(getattr(node, "ctx", None), ast.Load):
                    words.add(last_name(node))
                elif isinstance(node, ast.alias):
                    words.add(node.name)
                elif isinstance(node, ast.Constant) and re.fullmatch(r"[\w.:]+", str(node.value)):
                    words.update(re.findall(r"\w+", str(node.value)))
        return nodes, words

    def _skipped(self, path: str) -> Iterator[range]:
        """The lines that never run, and assignments that the same block repeats before any use."""
        tree = self.trees[path]
        yield from (_lines(node) for node in tree.body if _is_idle(node, self.words))
        for node in ast.walk(tree):
            if isinstance(node, ast.If) and (truth := self._truth(node.test, path)) is not None:
                yield from map(_lines, node.orelse if truth else node.body)
            if isinstance(node, ast.ClassDef) and {*map(last_name, node.bases)} <= {"Module"}:
                own = (n for n in node.body if not re.match("__|forward", getattr(n, "name", "")))
                yield from (_lines(method) for method in own if _is_idle(method, self.words))
            unread: dict[str, ast.stmt] = {}
            for statement in body if isinstance(body := getattr(node, "body", None), list) else ():
                match statement:
                    case ast.Assign([ast.Name(name)], ast.Constant()):
                        yield from [_lines(unread[name])] if name in unread else []
                        unread[name] = statement
                    case _ if not isinstance(statement, DEFINITIONS):
                        unread.clear()

    def _truth(self, test: ast.expr, path: str) -> bool | None:
        """Of `if False`, of a switch that is set once, and of a test for being the main file."""
        if self.command and ast.unparse(test) == "__name__ == '__main__'":
            stem = PurePosixPath(path).stem
            others = [p for p in self.trees if _mentions(self.command, PurePosixPath(p).name)]
            run = _mentions(self.command, stem) or self.words & {"subprocess", "runpy"}
            return False if others and not run else None
        if isinstance(test, ast.Name) and not self.words & {"exec", "globals", "setattr"}:
            uses = [n for n in self.nodes if test.id in (last_name(n), getattr(n, "arg", None))]
            stores = [n for n in uses if not isinstance(getattr(n, "ctx", None), ast.Load)]
            assigned = (n for n in self.trees[path].body if isinstance(n, ast.Assign))
            test = next((n.value for n in assigned if n.targets == stores), test)
        return test.value if isinstance(test, ast.Constant) and type(test.value) is bool else None

    def _callers(self, one: Constant) -> list[ast.Call]:
        owners = [name for name in one.within if name != "__init__"][-1:]
        return [call for call in self.calls if [last_name(call.func)] == owners]

    def _is_always_given(self, one: Constant) -> bool:
        owner: ast.AST = self.trees[one.path]
        for name in one.within:
            inner = (n for n in ast.walk(owner) if isinstance(n, DEFINITIONS) and n is not owner)
            owner = next((node for node in inner if node.name == name), owner)
        order = _parameters(owner) if isinstance(owner, DEFINITIONS) else []
        calls = self._callers(one) if one.word in order else []
        return bool(calls) and all(
            one.word in [k.arg for k in call.keywords] or len(call.args) > order.index(one.word)
            for call in calls
        )


def _parameters(node: Definition) -> list[str]:
    if isinstance(node, ast.ClassDef):
        return [last_name(one.target) for one in node.body if isinstance(one, ast.AnnAssign)]
    args = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
    return [arg.arg for arg in args if arg.arg not in ("self", "cls")]


def _is_idle(node: ast.stmt, words: set[str]) -> bool:
    """A definition that nothing names. An unknown decorator may register it."""
    if not isinstance(node, DEFINITIONS) or node.name in words or node.name.startswith("test"):
        return False
    return all(re.search("dataclass|no_grad|method$", ast.unparse(d)) for d in node.decorator_list)


def _lines(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or 0) + 1)


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))


def _plain(option: str) -> str:
    """A single dash stays, so that `python -m` is not taken to set `m`."""
    return re.sub(r"^(--|\++)", "", option).replace("-", "_")
