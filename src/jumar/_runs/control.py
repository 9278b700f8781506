"""A run's control lives in the same folder, and works from the same snapshot of the task."""

from pathlib import Path

from jumar._runs.folder import RunFolder


class ControlFolder(RunFolder):
    @property
    def ledger(self) -> Path:
        return self.path / "control.sqlite"

    @property
    def agent(self) -> Path:
        return self.path / "control"
