"""For a large task: workspaces that are laid over one base, where a copy for each would be slow."""

import re
import threading
from collections.abc import Iterable
from pathlib import Path

from jumar._kernel.errors import InfrastructureError
from jumar._kernel.protocols import Meter
from jumar._project.file_roles import Role
from jumar._project.snapshot import Snapshot
from jumar._project.workspace import lay_out, remove_tree
from jumar._trials.commands import Command, Failed, Slot

MOST_ENTRIES, MOST_BYTES = 100, 16 << 20
"""Up to these, copying takes a few milliseconds."""
_PLAIN_PATH = re.compile(r"[^,:\\]+")  # any other would be misread among the mount's options

Roles = tuple[Role, ...]


class Overlays:
    """One for each set of roles. Where the system cannot mount an overlay, there are none."""

    def __init__(self, snapshot: Snapshot, store: Path) -> None:
        self._snapshot, self._store = snapshot, store
        self._made: dict[Roles, Path] = {}
        self._possible: bool | None = None
        self._lock = threading.Lock()

    def get(self, roles: Roles) -> Path | None:
        return self._made.get(roles)

    def make(self, wanted: Iterable[Roles], slot: Slot, meter: Meter) -> None:
        with self._lock:
            if self._possible is None:
                self._possible = self._large() and self._works(slot, meter)
            for roles in wanted if self._possible else ():
                if roles not in self._made:
                    base = self._store / "+".join(roles)
                    remove_tree(base)  # a full disk may have left half of one
                    lay_out(self._snapshot, roles, base)
                    self._made[roles] = base

    def _large(self) -> bool:
        snapshot, entries = self._snapshot, self._snapshot.layout.entries
        copies = (snapshot.source(entry) for entry in entries if entry.kind == "copy")
        return len(entries) > MOST_ENTRIES or sum(c.stat().st_size for c in copies) > MOST_BYTES

    def _works(self, slot: Slot, meter: Meter) -> bool:
        """Found by trying: it depends on the kernel, and on the file system beneath."""
        if not slot.runner.confines or not _PLAIN_PATH.fullmatch(str(self._store)):
            return False
        base, place = self._store / "probe", slot.folder / "layers"
        (base / "seen").mkdir(parents=True, exist_ok=True)
        (workspace := place / "probe").mkdir(parents=True)
        probe = Command("probe", "rmdir seen && mkdir seen", workspace, roles=(), base=base)
        try:
            slot.execute(probe, meter)
        except (Failed, InfrastructureError):
            return False
        finally:
            remove_tree(place)
        return True
