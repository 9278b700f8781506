"""Which command measures the code, where the user has named none."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from jumar._init.folder.names import HELD_OUT, has
from jumar._init.folder.questions import Choice, Keys, Question
from jumar._init.folder.repository import Repository
from jumar._init.folder.source import Source
from jumar._project.line_endings import is_notebook

_DEPTH = 2
_NOT_A_PROGRAM = re.compile(r"test_.*|.*_test|conftest|setup|noxfile|conf|__init__")
_ENTRY = re.compile(r"train|main|run|eval|bench|profil|finetun")
_SETTINGS = re.compile(r"(?:^|/)(?:conf|configs?|docs?|tests?)/")
_BUILDS = ("Cargo.toml", "CMakeLists.txt", "go.mod", "package.json")
_IN_README = re.compile(r"(?:^|\$ |`)[ \t]*(?:python3?|torchrun)( [^`#\n]+)", re.MULTILINE)
_FROM_README = 3


def choose_command(repository: Repository, metric: str | None) -> Keys | Question:
    """Only a program that has no rival, in the folder itself or in src/, is taken unasked."""
    programs = _programs(repository)
    named = [one for one in programs if metric in _printed(repository, one)]
    if not programs:
        return Question(
            "No Python program was found. Which command measures the code? (To make a task from a "
            "table, give --data FILE --target COLUMN.)",
            "eval",
        )
    only, *rivals = named if len(named) == 1 else programs
    built = any(map(repository.has, _BUILDS)) and not _printed(repository, only)
    if rivals or built or str(PurePosixPath(only.path).parent) not in (".", "src"):
        return which_command(repository, "Which command measures the code?")
    if only.needs_arguments:
        return Question(
            f"{only.path} needs arguments. What is the whole command?",
            "eval",
            [*_in_readme(repository, only)],
        )
    return {"eval": _command(only)}


def which_command(repository: Repository, text: str) -> Question:
    choices = []
    for program in _programs(repository):
        printed = ", ".join(_printed(repository, program)[:4])
        if not program.needs_arguments:
            choices.append(Choice({"eval": _command(program)}, printed and f"prints {printed}"))
        choices += _in_readme(repository, program)
    return Question(text, "eval", choices)


def _programs(repository: Repository) -> list[Source]:
    """Those that might measure something, the likeliest first."""
    sources = repository.sources(
        path
        for path in repository.files
        if path.count("/") <= _DEPTH and not _SETTINGS.search(path)
        if not _NOT_A_PROGRAM.fullmatch(PurePosixPath(path).stem)
    )
    imported = {other.path for source in sources for other in repository.imported_by(source)}

    def signs(source: Source) -> tuple[bool, ...]:
        printed = _printed(repository, source)
        return (
            source.trains and not is_notebook(source.path),
            any(has(name, HELD_OUT) for name in printed),
            bool(_ENTRY.search(PurePosixPath(source.path).stem)),
            bool(printed or source.trains or source.hydra),
        )

    scripts = [one for one in sources if one.path not in imported or "'__main__'" in one.text]
    likely = [one for one in scripts if any(signs(one))]
    return sorted(likely, key=signs, reverse=True) or scripts


def _printed(repository: Repository, program: Source) -> list[str]:
    others = (name for source in repository.imported_by(program) for name in source.printed)
    return program.printed or list(dict.fromkeys(others))


def _command(program: Source) -> str:
    return "python " * (not is_notebook(program.path)) + shlex.quote(program.path)


def _in_readme(repository: Repository, program: Source) -> Iterator[Choice]:
    text = repository.text("README.md") or repository.text("README.rst")
    lines = (" ".join(line.split()) for line in _IN_README.findall(text.replace("\\\n", " ")))
    own = [line for line in dict.fromkeys(lines) if line.startswith(f"{program.path} ")]
    for line in own[:_FROM_README]:
        yield Choice({"eval": f"python {line}"}, "from the README")
