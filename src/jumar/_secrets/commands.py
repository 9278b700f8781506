"""A secret that is written in a command is moved to a variable, so that the command can be stored.

`TOKEN=abc run` becomes `TOKEN="${JUMAR_SECRET_TOKEN}" run`. The value stays in memory.
"""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from jumar._kernel.errors import InputError
from jumar._secrets import text as secrets

_PREFIX = "JUMAR_SECRET_"
_USED = re.compile(rf"\$\{{({_PREFIX}\w+)\}}")
_NAMED = re.compile(r"(?<![\w-])(?:(--?[A-Za-z][\w-]{0,80})[ \t]+(?!-)|([\w.-]{1,80})=)")
_LOGIN = re.compile(r"""(?<!\S)(?:-u|--user)[ =]["']?[\w.@-]+:(?=[^\s\d])""")
_EXPANDS = re.compile(r"`|\$[\w({]")
_COMMANDS = ("prepare", "build", "test", "run", "score")
_held: dict[str, dict[Path | None, dict[str, str]]] = {}
"""By the command as it is stored, and by the task's folder if that is known."""


def lift(line: str, root: Path | None = None, taken: dict[str, str] | None = None) -> str:
    """The line with variables for its secrets. `taken` are those of the task's other commands."""
    taken, own, parts, at = {} if taken is None else taken, {}, [], 0
    quotes = _quotes(line)
    for start, end, name, value in sorted(_found(line, quotes), key=lambda f: (f[0], -f[1])):
        if start < at:
            continue
        stem = _PREFIX + re.sub(r"\W+", "_", name).strip("_").upper()
        names = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 3)))
        variable = next(one for one in names if taken.get(one, value) == value)
        taken[variable] = own[variable] = value
        form = {"": '"${%s}"', '"': "${%s}", "'": """'"${%s}"'"""}[quotes[start]]
        parts += [line[at:start], form % variable]
        at = end
    lifted = "".join([*parts, line[at:]])
    if own:
        _held.setdefault(lifted, {})[root] = own
    return lifted


def lift_table(table: dict[str, Any], root: Path | None) -> dict[str, Any]:
    """A task's keys, with each command lifted."""
    taken: dict[str, str] = {}

    def lifted(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        lines = {key: part[key] for key in _COMMANDS if isinstance(part.get(key), str)}
        return part | {key: lift(line.strip(), root, taken) for key, line in lines.items()}

    splits: dict[str, Any] = {
        key: lifted(table[key]) for key in ("public", "sealed") if key in table
    }
    if isinstance(settings := table.get("transfer"), dict):
        splits["transfer"] = {name: lifted(one) for name, one in settings.items()}
    return {**lifted(table), **splits}


def variables_for(line: str, root: Path) -> dict[str, str]:
    """The values that a lifted line needs. A later process has to find them again."""
    if not (names := _USED.findall(line)):
        return {}
    if root not in _held.get(line, {}):
        for file in sorted(root.glob("*.toml")):
            with suppress(OSError, ValueError):
                lift_table(tomllib.loads(file.read_text("utf-8-sig")), root)
    held, values = _held.get(line, {}), {}
    known = held.get(root) or next(reversed(held.values()), {})
    for name in names:
        assigned = re.search(rf"""(?<![\w.-])([A-Z_][A-Z\d_]*)=["']*\$\{{{name}\}}""", line)
        own = assigned[1] if assigned else name
        if not (value := known.get(name) or os.environ.get(name) or os.environ.get(own)):
            raise InputError(
                f"The command `{line}` had a secret in it, which Jumar does not store. Give it "
                f"again: export {own}=..."
            )
        values[name] = value
    return values


def held_for(line: str) -> list[str]:
    """The secrets that this process has lifted from a line."""
    return [value for values in _held.get(line, {}).values() for value in values.values()]


def secrets_in_table(value: object) -> Iterator[str]:
    """As they are written in any of its strings, if those are read as commands."""
    if isinstance(value, str):
        yield from (
            value[start:end].strip("\"'") for start, end, *_ in _found(value, _quotes(value))
        )
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from secrets_in_table(inner)


def _found(line: str, quotes: list[str]) -> Iterator[tuple[int, int, str, str]]:
    """Each secret's place, a name for it, and its value as the shell would pass it."""
    starts = [(found.end(), found[1] or found[2]) for found in _NAMED.finditer(line)]
    for start, name in [*starts, *((found.end(), "password") for found in _LOGIN.finditer(line))]:
        if not secrets.may_name_secret(name):
            continue
        end, value, literal = _word(line, start, quotes)
        if literal and secrets.is_secret(name, value):
            yield start, end, name, value
    for start, end in secrets.keys_in(line):
        text = line[start:end]
        if quotes[start] == "'" or not (_EXPANDS.search(text) or quotes[start] != quotes[end]):
            name = "password" if line[end : end + 1] == "@" else "key"
            yield start, end, name, text if quotes[start] else re.sub(r"\\(.)", r"\1", text)


def _word(line: str, start: int, quotes: list[str]) -> tuple[int, str, bool]:
    """The end of the word at `start`, its value, and whether the shell expands nothing in it."""
    if quote := quotes[start]:  # in a command inside the command
        word = re.match(r"""[^\s"';&|<>()\\]*""", line[start:])
        text = word[0] if word else ""
        return start + len(text), text, quote == "'" or not _EXPANDS.search(text)
    pieces = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)"|\\(.)|([^\s"';&|<>()\\]+)""")
    end, value, literal = start, "", True
    while piece := pieces.match(line, end):
        single, double, escaped, bare = (group or "" for group in piece.groups())
        literal &= not _EXPANDS.search(re.sub(r"\\.", "", double) + bare) and bare[-1:] != "$"
        value += single + re.sub(r'\\([\\"$`])', r"\1", double) + escaped + bare
        end = piece.end()
    return end, value, literal


def _quotes(line: str) -> list[str]:
    """For each place in the line, the quote that is open there."""
    quotes, quote, escaped = [], "", False
    for character in line:
        quotes.append(quote)
        if not escaped and character in "\"'" and quote in ("", character):
            quote = "" if quote else character
        escaped = character == "\\" and not escaped and quote != "'"
    return [*quotes, quote]
