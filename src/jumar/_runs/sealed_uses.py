"""`.jumar/looks/`: a file for each verdict that used sealed data. They outlive their runs."""

import json
import secrets
from dataclasses import dataclass
from pathlib import Path

from jumar._files import write_atomically
from jumar._kernel.ledger.records import Submitted
from jumar._kernel.stages import SealedUses
from jumar._project.config import FOLDER
from jumar._runs.folder import RunFolder


@dataclass(frozen=True)
class StoredUses(SealedUses):
    folder: RunFolder
    hashes: list[str]
    """Of the sealed files. Another verdict counts if it used any of them."""
    change: str | None = None
    """What the run's one change goes by, if not by the hash of all its files."""
    counted: bool = True
    """Whether earlier uses weigh on this run's verdict."""

    def count(self, change: str) -> int:
        if not self.counted:
            return 0
        own, changes = f"{self._identity()}.", set()
        for file in (file for file in self._place.glob("*.json") if not file.name.startswith(own)):
            try:
                stored = json.loads(file.read_text())
                same, other = {*self.hashes} & {*stored["sealed"]}, stored.get("change", file.name)
            except (OSError, ValueError, KeyError, TypeError):
                same, other = (
                    {*self.hashes},
                    file.name,
                )  # it is damaged, and may have been this data
            changes |= {other} if same else set()
        return len(changes - {self.change or change})

    def mark(self, submission: Submitted, change: str) -> None:
        if submission.candidate != submission.against:
            run, use = self._identity(), f"{self.folder.ledger.stem}-{submission.candidate}"
            self._place.mkdir(exist_ok=True)
            change = self.change or change
            stored = {"format": 1, "run": run, "sealed": self.hashes, "change": change}
            write_atomically(self._place / f"{run}.{use}.json", json.dumps(stored))

    @property
    def _place(self) -> Path:
        return self.folder.root / FOLDER / "looks"

    def _identity(self) -> str:
        """Differs between two runs even if the first was deleted and its number used again."""
        file = self.folder.path / "identity"
        if not file.exists() or not file.stat().st_size:
            file.write_text(secrets.token_hex(8))
        return file.read_text()
