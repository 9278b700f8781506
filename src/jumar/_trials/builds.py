"""`build`: once for each candidate, untimed, and starting from the original's build."""

import math
import shutil
import threading
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from jumar._kernel.ledger.database import digest
from jumar._kernel.protocols import Meter, Outcome
from jumar._kernel.task import Version
from jumar._project.snapshot import Snapshot
from jumar._project.workspace import (
    RUN_SEES,
    first_special_file,
    lay_out,
    remove_tree,
    write_candidate,
)
from jumar._trials.commands import Command, Failed, Slot

KEPT_BYTES = 4 << 30
_TIMEOUT_FACTOR, _LEAST_TIMEOUT = 10, 120.0


@dataclass(frozen=True)
class _Built:
    tree: Path
    size: int
    seconds: float
    ended: float = field(default_factory=time.time)


class Builds:
    """Builds take turns in one place, since programs such as CMake record absolute paths."""

    def __init__(self, snapshot: Snapshot, original: Version, place: Path, store: Path) -> None:
        self._snapshot, self._original, self._place, self._store = snapshot, original, place, store
        self._built: dict[str, _Built] = {}  # the least recently used comes first
        self._lock = threading.Lock()
        store.mkdir()

    def copy(self, candidate: Version, into: Path, slot: Slot, meter: Meter) -> None:
        """Put the built candidate at `into`, with its time stamps. Raises `Failed`."""
        with self._lock:
            shutil.copytree(self._get(candidate, slot, meter).tree, into, symlinks=True)

    def _get(self, candidate: Version, slot: Slot, meter: Meter) -> _Built:
        key = _key(candidate)
        built = self._built.pop(key, None) or self._build(candidate, self._store / key, slot, meter)
        self._built[key] = built
        spare = [k for k in self._built if k not in (key, _key(self._original))]
        while spare and sum(kept.size for kept in self._built.values()) > KEPT_BYTES:
            remove_tree(self._built.pop(spare.pop(0)).tree)
        return built

    def _build(self, candidate: Version, tree: Path, slot: Slot, meter: Meter) -> _Built:
        snapshot, workspace, roles = self._snapshot, self._place / "run", RUN_SEES["public"]
        files, original = candidate.files, self._original.files
        base = None if candidate == self._original else self._get(self._original, slot, meter)
        self._place.mkdir(exist_ok=True)
        try:
            if base:
                shutil.copytree(base.tree, workspace, symlinks=True)
                # Some caches, Python's among them, tell an edit only by its whole second.
                meter.sleep(math.floor(base.ended) + 1.01 - time.time())
                for path in original.keys() - files.keys():
                    (workspace / path).unlink(missing_ok=True)
            else:
                lay_out(snapshot, roles, workspace)
            changed = {
                path: text
                for path, text in files.items()
                if not base or text != original.get(path) or path in candidate.modes
            }
            write_candidate(snapshot, replace(candidate, files=changed), workspace)
            timeout = max(_LEAST_TIMEOUT, _TIMEOUT_FACTOR * base.seconds) if base else None
            # It gets no seed: what is untimed must not be able to work ahead.
            command = Command("build", snapshot.config.build or "", workspace, roles, timeout)
            seconds = slot.execute(command, meter).seconds
            if special := first_special_file(workspace, links=True):
                raise Failed(Outcome(status="bad_output", reason=f"`build` left {special}."))
            workspace.rename(tree)
        except Failed as failed:
            status = "build_failed" if failed.outcome.status == "crashed" else failed.outcome.status
            raise Failed(replace(failed.outcome, status=status, seconds=0.0)) from None
        finally:
            remove_tree(workspace)
            remove_tree(self._place / "build-own")
        return _Built(tree, sum(file.lstat().st_size for file in tree.rglob("*")), seconds)


def _key(candidate: Version) -> str:
    return digest(repr([sorted(candidate.files.items()), sorted(candidate.modes.items())]))
