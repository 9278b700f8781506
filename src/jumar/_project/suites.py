"""A suite is a folder of tasks that declare anchors: a bundled one by its name, or the user's."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._project.bundled import TASKS, install
from jumar._project.config import FILE_NAME, Config, load


@dataclass(frozen=True)
class SuiteTask:
    name: str
    suite: str
    source: Path
    config: Config

    @property
    def bundled(self) -> bool:
        return self.source.is_relative_to(TASKS)

    @property
    def lacks(self) -> str | None:
        """A package of the `bench` extra that this bundled task needs, if it is not installed."""
        if not self.bundled:
            return None
        needed = [*self.config.conceal, *["jax"] * (self.suite == "algorithms")]
        return next((name for name in needed if not importlib.util.find_spec(name)), None)

    def folder(self, home: Path) -> Path:
        """Where it runs: in place, or for a bundled task in a copy under `home`."""
        if not self.bundled:
            return self.source
        if self.lacks:
            raise InputError(f'{self.name} needs {self.lacks}. Install Jumar with it: ".[bench]"')
        return install(self.source, home / "tasks" / self.name).resolve()


def bundled_suites() -> list[str]:
    return sorted({file.parents[1].name for file in TASKS.glob(f"*/*/{FILE_NAME}")})


def members(suites: Sequence[str]) -> list[SuiteTask]:
    """A suite is a bundled one or one of its tasks, a task's folder, or a folder of those."""
    found = {member.source: member for suite in suites for member in _members(suite)}
    names = [member.name for member in found.values()]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two tasks are named {twice[0]}. Rename one's folder.")
    return list(found.values())


def _members(suite: str) -> list[SuiteTask]:
    bundled = suite.split("/")[0] in bundled_suites()
    if bundled and (Path(suite, FILE_NAME).is_file() or any(Path(suite).glob(f"*/{FILE_NAME}"))):
        raise InputError(
            f"{suite} is both a bundled suite and a folder of yours. For yours, write ./{suite}; "
            "for the bundled one, work in another folder."
        )
    folder = (TASKS / suite if bundled else Path(suite)).resolve()
    files = (
        [folder / FILE_NAME]
        if (folder / FILE_NAME).is_file()
        else sorted(folder.glob(f"*/{FILE_NAME}"))
    )
    if not files:
        raise InputError(
            f"There is no suite {suite!r}. Give {', '.join(bundled_suites())}, a task's folder, or "
            "a folder of tasks."
        )
    return [_member(file) for file in files]


def _member(file: Path) -> SuiteTask:
    config, folder = load(file, {}), file.parent
    anchors, sealed = config.anchors, config.sealed
    if anchors.uninformative is None or anchors.optimum is None:
        raise InputError(
            f"{file} needs `uninformative` and `optimum` for a suite, under [anchors]."
        )
    direction = (sealed and sealed.direction) or config.direction
    if (anchors.optimum > anchors.uninformative) != (direction == "max"):
        raise InputError(
            f"{file}: with direction {direction}, its two [anchors] are the wrong way round."
        )
    return SuiteTask(folder.name, folder.parent.name, folder, config)
