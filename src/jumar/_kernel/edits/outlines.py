"""The names that a source file defines and uses."""

import ast
import builtins
import re
import warnings
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

_WORD = re.compile(r"[A-Za-z_]\w*")
_FUNCTION = re.compile(
    r"^[ \t]{0,4}(?:(?:pub|export|default|async|local) )*"
    r"(?:def|function|fn|func|class|struct) (\w+)"
    r"|^(?:export )?(?:const|let|var|#define) (\w+)"
    r"|^[A-Za-z_][\w:<>,*& ]{0,120}[ *&](\w+) ?\([^;(){}]{0,400}\)[ \w]{0,20}\s{0,3}\{",
    re.MULTILINE,
)
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Outline:
    defined: frozenset[str]
    """At the top level, and not by an import."""
    bound: frozenset[str]
    """Anywhere, in any way."""
    used: frozenset[str]
    offered: frozenset[str]
    """Public, and unused in the file, so there for other files."""
    runs: bool
    """Whether it does something when it is run, besides defining."""
    imported: frozenset[str] = frozenset()
    """Names that imports bind, and attributes of `self` as `self.name`."""
    modules: frozenset[str] = frozenset()


@lru_cache(maxsize=16)  # a parent has many children
def python_outline(text: str) -> Outline | None:
    """None if the text is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    bound, used, imported, modules, attributes = (set[str]() for _ in range(5))
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.Attribute):
            attributes.add(node.attr)
            if isinstance(node.value, ast.Name) and node.value.id == "self":
                (used if isinstance(node.ctx, ast.Load) else imported).add(f"self.{node.attr}")
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            imported |= {alias.asname or alias.name.partition(".")[0] for alias in node.names}
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif node.module and not node.level:
                modules.add(node.module)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            bound.add(f"self.{node.value[:80]}")  # `register_buffer("mask", ...)`
        elif isinstance(name := getattr(node, "name", None), str):
            bound |= {name, f"self.{name}"}
    defined = {name for node in tree.body for name in _names(node)}
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    members = {(c, name) for c in classes for node in c.body for name in _names(node)}
    bound |= {f"self.{name}" for _, name in members}
    offered = (defined - used) | {
        f"{c.name}.{name}" for c, name in members if name not in attributes and name[0] != "_"
    }
    own = {f"self.{name}" for c, name in members if not c.bases or name[0] == "_"}
    return Outline(
        frozenset(defined),
        frozenset(bound | imported | set(dir(builtins))),
        frozenset(used),
        frozenset(name for name in offered if name[0] != "_"),
        any(map(_runs, tree.body)),
        frozenset(imported | own),
        frozenset(modules),
    )


def code_outline(text: str) -> Outline:
    """A rough outline for other languages."""
    found = Counter(a or b or c for a, b, c in _FUNCTION.findall(text))
    words, defined = Counter(_WORD.findall(text)), frozenset(found)
    called = frozenset(re.findall(r"(?<![\w.:>])(\w++)\(", text))
    declared = re.findall(r"\b(?!return|else|new|await)\w++[ *&]++(\w++)\(|(?<!\w)(\w++) *+=", text)
    imports = re.findall(r"^(?:import|use|using)\b.*|^.{0,200}require\(", text, re.MULTILINE)
    bound = {*defined, *(a or b for a, b in declared), *_WORD.findall(" ".join(imports))}
    offered = frozenset(name for name in defined if words[name] == found[name])
    return Outline(defined, frozenset(bound), called, offered, "main" in defined)


def _names(node: ast.stmt) -> list[str]:
    if isinstance(node, _Definition):
        return [node.name]
    if isinstance(node, ast.Assign):
        targets = node.targets
    else:
        targets = [node.target] if isinstance(node, ast.AnnAssign) else []
    names = [part for x in targets for part in ast.walk(x) if isinstance(part, ast.Name)]
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _runs(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Call)
    if isinstance(node, ast.If | ast.Try):
        return any(map(_runs, node.body))
    return isinstance(node, ast.For | ast.While | ast.With | ast.Raise)
