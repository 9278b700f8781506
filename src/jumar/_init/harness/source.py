"""What a harness's source says: which models it calls, and which function answers an example."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from jumar._init.folder.source import Source

CLIENTS = ("openai", "anthropic", "langchain", "dspy", "litellm", "llama_index", "pydantic_ai")
_MODEL_NAME = re.compile(r"(?i)(?:^|_)(?:model|llm|embedder|embeddings?)(?:_name|_id)?$")
_TAKES_A_MODEL = re.compile(r"\b(?:LM|Embedder|init_chat_model|init_embeddings|Agent|Chat\w+)$")
_PREFIX = re.compile(r"(openai|anthropic)[:/](.+)")


@dataclass(frozen=True)
class Function:
    path: str
    name: str
    inputs: tuple[str, ...]
    """Its parameters that have no default."""

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"


def calls_a_model(source: Source) -> bool:
    return any(name.startswith(CLIENTS) for name in source.imports)


def functions(source: Source) -> list[Function]:
    found = []
    for node in ast.parse(source.text).body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            names = [one.arg for one in (*node.args.posonlyargs, *node.args.args)]
            found.append(
                Function(
                    source.path, node.name, tuple(names[: len(names) - len(node.args.defaults)])
                )
            )
    return found


def entry_points(sources: Sequence[Source], keys: Collection[str]) -> list[Function]:
    """Public functions that an example could be given to, and that no other such function calls."""
    fitting = [
        one
        for source in sources
        for one in functions(source)
        if not one.name.startswith("_") and one.name != "main"
        if len(one.inputs) == 1 or (one.inputs and {*one.inputs} <= {*keys})
    ]
    names = {one.name for one in fitting}
    used = {
        ast.unparse(call.func).rpartition(".")[2]
        for source in sources
        for node in ast.parse(source.text).body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name in names
        for call in ast.walk(node)
        if isinstance(call, ast.Call) and ast.unparse(call.func) != node.name
    }
    outermost = [one for one in fitting if one.name not in used]
    return [one for one in outermost if {*one.inputs} <= {*keys}] or outermost


def models(sources: Sequence[Source]) -> list[str]:
    """As `models` names them."""
    found = []
    for source in sources:
        anthropic = [name for name in source.imports if name.startswith(CLIENTS)]
        only_anthropic = bool(anthropic) and all("anthropic" in name.lower() for name in anthropic)
        for name in _model_names(ast.parse(source.text)):
            if prefixed := _PREFIX.fullmatch(name):
                found.append(f"{prefixed[1]}:{prefixed[2]}")
            elif re.fullmatch(r"[\w.:/-]*\d[\w.:/-]*", name):
                claude = name.startswith("claude") or only_anthropic
                found.append(f"{'anthropic' if claude else 'openai'}:{name}")
    return [*dict.fromkeys(found)]


def _model_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        values: list[ast.expr] = []
        if (isinstance(node, ast.keyword) and _MODEL_NAME.search(node.arg or "")) or (
            isinstance(node, ast.Assign) and _MODEL_NAME.search(ast.unparse(node.targets[0]))
        ):
            values = [node.value]
        elif isinstance(node, ast.Call) and _TAKES_A_MODEL.search(ast.unparse(node.func)):
            values = node.args[:1]
        elif isinstance(node, ast.arguments):
            pairs = zip(node.args[::-1], node.defaults[::-1], strict=False)
            values = [value for name, value in pairs if _MODEL_NAME.search(name.arg)]
        for value in values:
            if isinstance(value, ast.Call) and re.search("environ|getenv", ast.unparse(value.func)):
                value = value.args[-1] if value.args[1:] else value
            if isinstance(value, ast.Constant) and isinstance(value.value, str):
                yield value.value
