"""What an evolve run stores about itself, and where."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jumar._kernel.budget import Limits
from jumar._project.config import StrictModel
from jumar._runs.folder import RunFolder
from jumar._runs.settings import Settings, StoredSetup

Rule = Literal["race", "argmax"]


class TaskEntry(StrictModel):
    """One of the run's tasks."""

    name: str
    family: str
    root: str
    """Relative to the folder that holds `.jumar`."""
    held_out: bool
    uninformative: float | None
    """None if it is infinite."""
    optimum: float
    log: bool = False

    @property
    def is_kernel(self) -> bool:
        """Whether it is timed alone on its public split, and in its real loop on the sealed."""
        return self.held_out and self.family == "kernel"


class EvolveOptions(StrictModel):
    """The user's choices. `settings` are the inner agent's, and `limits` each inner run's."""

    settings: Settings
    limits: Limits
    seeds: int
    pairs: int
    accept: Rule
    recursive: bool
    selection: list[str]
    held_out: list[str]
    branch: str | None = None
    """The run and candidate that it starts from, as given to --from."""
    follow_up: bool = True
    """Whether the lineage, its reward hacking and the control are measured after the verdict."""


class EvolveSetup(StoredSetup):
    kind: str = "evolve"
    method: EvolveOptions
    tasks: list[TaskEntry]
    selected_on: list[str]
    """The names and sealed hashes of its selection tasks, and of the runs that it branched from."""


@dataclass(frozen=True)
class TaskFolder(RunFolder):
    """Within an evolve run: one task's snapshot, and the ledger of its preflight."""

    source: Path

    @classmethod
    def of(cls, run: RunFolder, entry: TaskEntry) -> "TaskFolder":
        return cls(run.path / "tasks" / entry.name, (run.root / entry.root).resolve())

    @property
    def root(self) -> Path:
        return self.source
