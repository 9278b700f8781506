"""What `init` could not tell, with the answers that it sees."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from jumar._kernel.errors import InputError

Keys = dict[str, Any]
"""Values for a task, by the names of `init`'s keywords."""

_MOST_CHOICES = 12
_METAVARS = {"eval": '"COMMAND"', "edit": "FILE", "harness": "FILE:FUNCTION"}


@dataclass(frozen=True)
class Choice:
    keys: Keys
    about: str = ""

    def __str__(self) -> str:
        flags = " ".join(flag for key, value in self.keys.items() for flag in _flags(key, value))
        return f"{flags}    # {self.about}" if self.about else flags


@dataclass(frozen=True)
class Question:
    text: str
    key: str | None
    """What an answer of the user's own is a value of. None if only the choices will do."""
    found: Sequence[Choice] = field(default_factory=list)
    """The likeliest first."""

    @property
    def choices(self) -> Sequence[Choice]:
        return self.found[:_MOST_CHOICES]

    def __str__(self) -> str:
        own = [f"--{self.key} {_METAVARS.get(self.key, 'NAME')}"] if self.key else []
        return "\n  ".join([self.text, *map(str, self.choices), *own])


Ask = Callable[[Question], Keys]


def refuse(question: Question) -> Keys:
    """The `Ask` where nobody can answer."""
    raise InputError(f"Nothing was written. {question}")


def _flags(key: str, value: Any) -> list[str]:
    flag = f"--{key.replace('_', '-')}"
    if key == "direction":
        return [f"--{value}imize"]
    if value is True:
        return [flag]
    return [f"{flag} {shlex.quote(one)}" for one in ([value] if isinstance(value, str) else value)]
