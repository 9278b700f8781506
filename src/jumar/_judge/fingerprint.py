"""Telling whether two runs judge the same change on the same task."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from jumar._kernel.ledger.database import digest
from jumar._kernel.task import Files, Version, matches
from jumar._project.config import FILE_NAME
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import file_hash, is_executable
from jumar._runs.human_attempts import task_hash
from jumar._runs.settings import Setup

_NOTES = (".md", ".rst", ".html", ".log")
_NOT_MEASURED = {
    "goal": True,
    "context": True,
    "show": True,
    "probes": True,
    "transfer": True,
    "budget": True,
    "bench": True,
    "verdict": {"pairs"},
}


@dataclass(frozen=True)
class Fingerprint:
    """Three hashes, each of more than the last."""

    snapshot: Snapshot
    setup: Setup
    original: Files
    changed: Version

    @cached_property
    def change(self) -> str:
        """The two sides' editable files, and other changed files that the source names.

        It is the same in any checkout, and equals `State.change_hash` where all are editable.
        """
        edit, sides = self.setup.config.edit, (Version(self.original), self.changed)
        paths = {*self.original, *self.changed.files}
        used = {path for path in paths if matches(path, edit)} | self._named(paths)
        return _hash(
            *(
                [
                    {path: digest(text) for path, text in side.files.items() if path in used},
                    {path: mode for path, mode in side.modes.items() if path in used},
                ]
                for side in sides
            )
        )

    @cached_property
    def question(self) -> str:
        """With the metric, the commands, and the source and data that those name."""
        setup = self.setup
        shared = {entry.path: entry.content or entry.stamp for entry in setup.layout.shared}
        task = task_hash(self.snapshot), setup.sealed_hashes, setup.variables, shared
        return _hash(self.change, task)

    @cached_property
    def conditions(self) -> str:
        """With all else that a trial could depend on. Only then are two runs' trials alike."""
        setup, folder = self.setup, self.snapshot.folder
        entries = [e for e in setup.layout.entries if e.kind != "folder" and e.path != FILE_NAME]
        base = {
            e.path: (file_hash(folder / e.path), is_executable(folder / e.path))
            if e.kind == "copy"
            else e.content or e.stamp
            for e in entries
        }
        changed = {
            path: (digest(text), self.changed.modes.get(path))
            for path, text in self.changed.files.items()
        }
        unread = dict.fromkeys([*getattr(setup, "unread", ()), *getattr(setup, "outside", ())])
        notes = self._notes({*base, *changed, *unread})
        sides = base, changed, unread
        files = [{p: v for p, v in side.items() if p not in notes} for side in sides]
        model = setup.settings.model if setup.config.models else None
        machine = setup.platform, setup.settings.sandbox, model, setup.model_urls, setup.image
        config = setup.config.model_dump(mode="json", exclude=_NOT_MEASURED)  # type: ignore[arg-type]
        gate = getattr(setup, "gate", None)
        return _hash(self.question, files, config, machine, gate and gate.model_dump())

    def _notes(self, paths: set[str]) -> set[str]:
        """Documents and logs that no source names, even by a glob."""
        source = " ".join([*self._texts, *self.snapshot.reached_from(*self._texts).values()])
        suffixes = [suffix for suffix in _NOTES if f"*{suffix}" not in source]
        notes = {path for path in paths if PurePosixPath(path).suffix in suffixes}
        return notes - self._named(notes)

    def _named(self, paths: set[str]) -> set[str]:
        return {*self.snapshot.named_by(paths, *self._texts)}

    @cached_property
    def _texts(self) -> list[str]:
        config, files = self.setup.config, [*self.original.items(), *self.changed.files.items()]
        return [*config.commands, *(text for path, text in files if matches(path, config.edit))]


def _hash(*parts: object) -> str:
    return digest(json.dumps(parts, sort_keys=True))
