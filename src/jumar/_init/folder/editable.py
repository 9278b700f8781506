"""Which files may change. An evaluator never does unasked: a candidate could then score itself."""

import re
from collections import Counter
from pathlib import PurePosixPath

from jumar._init.files import as_glob
from jumar._init.folder.hydra import composed
from jumar._init.folder.questions import Choice, Keys, Question
from jumar._init.folder.repository import Repository
from jumar._init.folder.source import Source
from jumar._project.line_endings import is_notebook

_EVALUATOR = re.compile(r"eval|score|scoring|bench|grade|measure|profil|metric|(?<![a-z])test")
_DATA = re.compile(r"data|prep|download|util|helper|plot")
_MODEL = re.compile(r"(?:^|[/_])(?:model|modeling|net|network|arch|architecture|layer)s?[/_.]")
_SETTINGS = re.compile(r"(?:^|[/_])(?:conf|config|cfg|h?param|setting)s?[/_.]|\.(?:ya?ml|gin)$")
_TEXT_SETTINGS = (".py", ".yaml", ".yml", ".json", ".toml", ".gin", ".cfg", ".ini")
_CODE = re.compile(r".*\.(?:py|c|cc|cpp|cu|h|hpp|rs|go|js|ts|java|jl|[rR]|rb|lua)")
_ASIDE = re.compile(r"(?:^|/)(?:example|doc|fuzz|script|vendor|third.party|setup\.py)")


def choose_editable(repository: Repository, command: str, *, timed: bool) -> Keys | Question:
    named = repository.named_by(command)
    programs, settings = programs_of(repository, command), settings_of(repository, command)
    own = [one for one in programs if not _is_evaluator(one.path)]
    own = own if len(programs) == 1 else [one for one in own if not _is_about_data(one.path)]
    local = [one.path for one in repository.reached_from(programs)]
    local = [path for path in local if not _is_evaluator(path)]
    if any(one.hydra is not None for one in own) and settings:
        found = settings
    elif timed:
        found = [*(one.path for one in own), *local] if len(own) <= 1 else []
    elif own:
        found = [one.path for one in own] + [path for path in local if _MODEL.search(path)]
        found += settings
    else:
        alone = len(local) == 1 and not _is_about_data(local[0])
        found = (local if alone else []) + settings * (alone or not local)
    if found:
        return {"edit": [*map(as_glob, dict.fromkeys(found))]}
    others = [path for path in (*named, *local) if not _is_evaluator(path)]
    globs = [*map(as_glob, others), *_code_globs(repository)]
    why = f"{programs[0].path} looks like the evaluator. " if programs and not own else ""
    choices = [Choice({"edit": [glob]}) for glob in dict.fromkeys(globs)]
    return Question(f"{why}Which files may change? Give one or more.", "edit", choices)


def programs_of(repository: Repository, command: str) -> list[Source]:
    """A second notebook is where a tool such as papermill writes."""
    named = repository.sources(repository.named_by(command))
    named = named[:1] + [one for one in named[1:] if not _SETTINGS.search(one.path)]
    return [one for one in named if not is_notebook(one.path) or one is named[0]]


def settings_of(repository: Repository, command: str) -> list[str]:
    programs = programs_of(repository, command)
    named = [path for path in repository.named_by(command) if path.endswith(_TEXT_SETTINGS)]
    named = [path for path in named if all(path != one.path for one in programs)]
    hydra = (path for program in programs for path in composed(repository, program, command))
    return [*filter(_SETTINGS.search, named), *hydra]


def _is_evaluator(path: str) -> bool:
    pure = PurePosixPath(path.lower())
    return bool(_EVALUATOR.search(pure.stem) or any(map(_EVALUATOR.match, pure.parts)))


def _is_about_data(path: str) -> bool:
    return bool(_DATA.search(PurePosixPath(path.lower()).stem))


def _code_globs(repository: Repository) -> list[str]:
    """By top folder and language, the largest first. Files at the top are named one by one."""
    sizes: Counter[str] = Counter()
    for path in filter(_CODE.fullmatch, repository.files):
        if not _is_evaluator(path) and not _ASIDE.search(path) and repository.has(path):
            top, below, _ = as_glob(path).partition("/")
            glob = f"{top}/**/*{PurePosixPath(path).suffix}" if below else top
            sizes[glob] += (repository.root / path).stat().st_size
    return [glob for glob, _ in sizes.most_common()]
