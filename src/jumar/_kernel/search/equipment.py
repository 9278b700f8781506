"""What a search gives its agent to work with."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from jumar._kernel.protocols import Model
from jumar._kernel.search.looking import Project
from jumar._kernel.task import Files, Task

Audit = Callable[[Task, Files], Iterable[str]]
"""The signs of cheating that a candidate's files show."""


@dataclass(frozen=True)
class Equipment:
    model: Model | None
    models: int
    """How many stand behind `model`."""
    project: Project
    audit: Audit
