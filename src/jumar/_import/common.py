"""What the readers of other tools' tasks share. They read files, and never run one."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import Any

import yaml

from jumar._kernel.edits.regions import regions
from jumar._kernel.errors import InputError

FOLDER = "jumar_import"
RUNNER = f"{FOLDER}/run.py"
YAML = (".yaml", ".yml")
OWN_SEARCH = "Jumar's agents search in their own way."
OWN_MODEL = "Choose the model with `jumar run --model`."
OWN_LENGTH = "Give `jumar run --trials`."
OFFERS = """
# If the score is the objective itself, and not a sample of it:
# exact = true
# If the score varies from timing, and not from a seed:
# noise = "reruns"
"""
_LARGEST_SOURCE = 1_000_000
_CLOCK = re.compile(r"\b(?:perf_counter|process_time|monotonic|timeit|time\.time)(?:_ns)?\b")


@dataclass
class ImportedTask:
    """A task that is not yet written."""

    keys: dict[str, Any]
    """The top of jumar.toml."""
    public: dict[str, Any]
    files: dict[str, str] = field(default_factory=dict)
    """By their paths in `FOLDER`."""
    not_honoured: dict[str, str] = field(default_factory=dict)
    """Why not, by the setting's name. Values are left out, since one may be a key."""
    notes: list[str] = field(default_factory=list)
    comments: str = ""
    """For jumar.toml, below `keys`."""
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Those that follow [public], by name."""
    beside: dict[str, str] = field(default_factory=dict)
    """New files at the top of the task, such as a program to start from."""
    copies: dict[str, Path] = field(default_factory=dict)
    """Files and folders from elsewhere, by their paths in the task."""
    links: dict[str, Path] = field(default_factory=dict)
    """The same, for data that is too large to copy."""
    left_behind: tuple[str, ...] = ()
    """Names at the top of its folder that a copy of the task does not get."""


class Fit(IntEnum):
    """How surely a folder is in a tool's format."""

    NONE = 0
    BY_CONTENT = 1
    BY_NAMES = 2
    BY_LAUNCHER = 3


@dataclass(frozen=True)
class Importer:
    name: str
    signs: str
    """What `fit` looks for, in words."""
    fit: Callable[[Path], Fit]
    settings: tuple[str, ...]
    """The suffixes of the files of settings that a user may name."""
    read: Callable[[Path, Path | None], ImportedTask]
    """From the folder, and that file if one was named."""
    within: str | None = None
    """For a benchmark: the folder of its checkout that holds the tasks."""


def shipped(name: str) -> str:
    return (Path(__file__).parent / "runners" / name).read_text("utf-8")


def source(path: Path) -> str:
    return path.read_text("utf-8-sig", "replace")


def named(root: Path, *globs: str) -> list[Path]:
    """The files that match, in the order of the globs and then of their names."""
    return [*dict.fromkeys(p for glob in globs for p in sorted(root.glob(glob)) if p.is_file())]


def holding(root: Path, pattern: str, *globs: str) -> list[Path]:
    """Those of the files whose text matches. Hidden folders and large files are passed over."""
    return [
        path
        for path in named(root, *globs)
        if not path.relative_to(root).parts[0].startswith((".", FOLDER))
        and path.stat().st_size < _LARGEST_SOURCE
        and re.search(pattern, source(path))
    ]


def with_markers(root: Path) -> list[Path]:
    """The programs that are marked for evolving."""
    marked = holding(root, r"(?m)^[^\w\n]*EVOLVE-BLOCK-START", "*.*", "*/*.*")
    own = (p for p in marked if not re.match(r"best|evolved|gen_", p.relative_to(root).parts[0]))
    return [path for path in own if path.suffix not in (".md", ".rst", *YAML)]


def ending_in(root: Path, path: str | Path) -> Path | None:
    """Scripts name files from wherever they are started, so the path's end is looked for here."""
    parts = Path(path).parts
    ends = (Path(os.path.normpath(root.joinpath(*parts[n:]))) for n in range(len(parts)))
    return next((p for p in ends if p.is_relative_to(root) and os.path.isfile(p)), None)


def first(found: list[Path], notes: list[str], remedy: str) -> Path | None:
    if len(found) > 1:
        others = ", ".join(path.name for path in found[1:])
        notes.append(f"Took {found[0].name}, and not {others}. {remedy}")
    return found[0] if found else None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(source(path))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise InputError(f"{path.name} is not plain YAML{where}. Mend it first.") from None
    if not isinstance(content, dict | None):
        raise InputError(f"{path.name} must hold settings, as `name: value`.")
    return content or {}


def read_json(path: Path) -> dict[str, Any]:
    return _settings(path, json.loads, "JSON")


def read_toml(path: Path) -> dict[str, Any]:
    return _settings(path, tomllib.loads, "TOML")


def _settings(path: Path, parse: Callable[[str], Any], kind: str) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no {path}. Import from a whole checkout.")
    try:
        content = parse(source(path))
    except ValueError as error:
        raise InputError(f"{path.name} is not valid {kind}: {error}.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path.name} must hold settings, by name.")
    return content


def setting(settings: Mapping[str, Any], dotted: str, file: str) -> Any:
    """One that the task cannot do without."""
    found: Any = settings
    for name in dotted.split("."):
        if not isinstance(found, Mapping) or name not in found:
            raise InputError(f"{file} has no `{dotted}`.")
        found = found[name]
    return found


def direction(word: object, file: str) -> str:
    ways = {"lower": "min", "min": "min", "higher": "max", "max": "max"}
    if str(word).lower() not in ways:
        raise InputError(f"{file} gives the direction {word!r}, and not lower or higher.")
    return ways[str(word).lower()]


def flattened(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Each section's settings, as `section.name`."""
    found: dict[str, Any] = {}
    for section, content in settings.items():
        if isinstance(content, dict):
            found |= {f"{section}.{name}": value for name, value in content.items()}
        else:
            found[str(section)] = content
    return found


def reasons(settings: Iterable[str], known: Mapping[str, str]) -> dict[str, str]:
    """Why each is not honoured, by the first of the `known` patterns that fits its name."""
    return {
        name: next((why for names, why in known.items() if re.fullmatch(names, name)), OWN_SEARCH)
        for name in settings
    }


def beyond(
    root: Path, package: str, provided: Mapping[str, Iterable[str]], start: Path
) -> list[str]:
    """What the evaluator, or a file that it imports, takes from `package` that is not provided."""
    waiting, seen, wanted = [start], {start}, set()
    while waiting:
        text = source(waiting.pop())
        for module, names in re.findall(
            r"(?m)^[ \t]*(?:from|import) +([\w.]+)(?: +import +(\([^)]*\)|.*))?", text
        ):
            file = f"{module.replace('.', '/')}.py"
            local = start.parent / file if (start.parent / file).is_file() else root / file
            if module.partition(".")[0] == package:
                words = re.findall(r"\w+", re.sub(r"#.*|\bas +\w+", "", names))
                if module not in provided or set(words) - set(provided[module]):
                    wanted.add(module)
            elif local not in seen and local.is_file():
                seen.add(local)
                waiting.append(local)
    return sorted(wanted)


def needs_the_tool(modules: list[str], tool: str) -> str:
    return (
        f"The evaluator uses more of {', '.join(modules)} than Jumar has a stand-in for, so {tool} "
        "must be installed for the task's Python."
    )


def reads_a_clock(evaluator: Path) -> bool:
    return bool(_CLOCK.search(source(evaluator)))


def common_notes(root: Path, program: Path, *, timed: bool) -> Iterator[str]:
    if regions(source(program)) is None:
        yield f"The EVOLVE-BLOCK markers of {program.name} are not in pairs. Mend them first."
    if (root / "requirements.txt").is_file():
        yield "Jumar installs nothing: put requirements.txt in a .venv here, or your own Python."
    if timed:
        yield (
            "The evaluator reads a clock, so trials run one at a time. If the score is a timing, "
            'set noise = "reruns"; if time plays no part in it, remove `exclusive`.'
        )
    yield (
        "If the score is the objective itself, such as a packing's density, set exact = true. "
        "Until then, a gain that repeats exactly is at best `better_here`."
    )
