"""Whether a script that mentions CUDA can do without it."""

import ast
import re

from jumar._import.literals import Script

_ASKS = r"cuda\.(?:is_available|device_count)"
_ABSENT = re.compile(
    r"^not\b| and not\b|!= 'cuda|== 'cpu'|== 0|< 1|(?:is|==) (?:False|None)|not in"
)


def needs_gpu(train: Script, *others: Script) -> bool:
    """Unless it asks for one, and goes on with the CPU if there is none."""
    nodes = [node for script in (train, *others) for node in script.nodes]
    code = "\n".join(ast.unparse(script.nodes[0]) for script in (train, *others))
    if "cuda" not in ast.unparse(train.nodes[0]) and not re.search(_ASKS, code):
        return False
    if not re.search(_ASKS, code) or "'cpu'" not in code:
        return True
    answers = "|".join([_ASKS, *(rf"\b{re.escape(name)}\b" for name in _answers(nodes))])
    return any(
        _stops_without(node)
        for node in nodes
        if isinstance(node, ast.If | ast.Assert) and re.search(answers, ast.unparse(node.test))
    )


def _answers(nodes: list[ast.AST]) -> set[str]:
    """The variables that say whether there is one."""
    return {
        ast.unparse(node.targets[0])
        for node in nodes
        if isinstance(node, ast.Assign) and re.search(rf"{_ASKS}|'cpu'", ast.unparse(node.value))
    }


def _stops_without(node: ast.If | ast.Assert) -> bool:
    test = ast.unparse(node.test)
    if isinstance(node, ast.Assert):
        return bool(re.search(r"(?i)cuda|gpu|!= 'cpu'", test))
    if not re.search(r"(?i)cuda|gpu|'cpu'", test):
        return False
    absent = _ABSENT.search(test)
    branch = node.body if absent else node.orelse
    while not absent and len(branch) == 1 and isinstance(branch[0], ast.If):
        branch = branch[0].orelse
    return any(
        re.match(r"raise\b|assert False|(?:sys\.|os\._)?(?:exit|quit)\(", ast.unparse(line))
        for line in branch
    )
