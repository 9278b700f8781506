"""The run that belongs to each cell of a grid, for as long as nothing that it read has changed."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from jumar._bench import inputs
from jumar._bench.plan import Cell
from jumar._files import write_atomically
from jumar._project.file_roles import survey
from jumar._project.snapshot import Snapshot
from jumar._runs.create import prepare
from jumar._runs.folder import RunFolder
from jumar._runs.parts import find_agent, make_routes, with_address
from jumar._runs.run import Callbacks, opened, resume
from jumar._runs.search_run import SearchRun, start
from jumar._runs.settings import Placement, Settings

FORMAT = 1
_SCORES_DEPEND_ON = ("agent", "model", "base_url", "price", "effort", "max_tokens", "sandbox")


class Cells:
    """`outputs` are the files that the command writes. They may lie in a task's folder."""

    def __init__(self, home: Path, outputs: Iterable[Path], say: Callable[[str], None]) -> None:
        self._home, self._say = home.resolve(), say
        self._tasks: dict[Path, tuple[Snapshot, inputs.Marks]] = {}
        (home / "cells").mkdir(parents=True, exist_ok=True)
        file = home / "cells" / "outputs.json"
        known = json.loads(file.read_text()) if file.exists() else []
        written = {os.path.relpath(path.resolve(), self._home) for path in outputs}
        self._outputs = sorted({*known, *written})
        write_atomically(file, json.dumps(self._outputs))

    def folder(self, cell: Cell) -> RunFolder:
        run = json.loads(cell.pointer(self._home).read_text())["run"]
        return RunFolder((self._home / run).resolve())

    def finish(self, cell: Cell, user: Callbacks) -> RunFolder:
        if cell.pointer(self._home).exists() and (folder := self.folder(cell)).ledger.exists():
            with opened(folder, SearchRun) as run:
                changed = self._change(cell, run)
            if not changed:
                resume(folder, SearchRun, Placement(1, cell.settings.ray or ""), user)
                return folder
            self._say(f"{cell.member.name} is measured again, since {changed} has changed.")

        def point(folder: RunFolder) -> None:
            with opened(folder, SearchRun) as run:
                self._point(cell, folder, inputs.in_place(run.snapshot))

        began = replace(user, began=point)
        alone = cell.settings.model_copy(update={"workers": 1})
        return start(cell.root, cell.config, alone, cell.seed, began)

    def _point(self, cell: Cell, folder: RunFolder, marks: inputs.Marks) -> None:
        run = os.path.relpath(folder.path, self._home)
        pointer = {"format": FORMAT, "run": run, "in_place": marks}
        write_atomically(cell.pointer(self._home), json.dumps(pointer))

    def _change(self, cell: Cell, run: SearchRun) -> str | None:
        """One thing that is not as it was when the run began."""
        setup, settings, pointer = run.setup, with_address(cell.settings), cell.pointer(self._home)
        # The key has these too, but a deleted run's number may have been used again.
        if (setup.config, run.state.started.seed) != (cell.config, cell.seed):
            return "its run"
        if _essence(setup.settings) != _essence(settings):
            return "a setting"
        routes = make_routes(cell.config, settings)
        if setup.model_urls != tuple(route.address.url for route in routes):
            return "a model's address"
        task, in_place = self.task(cell)
        skip = self._own_files(cell.root)
        was = inputs.kept(run.snapshot, run.folder.agent)
        now = inputs.kept(task, find_agent(settings.agent or "", settings))
        if changed := inputs.difference(was, now, skip):
            return changed
        if (marks := json.loads(pointer.read_text()).get("in_place")) is not None:
            return inputs.difference(marks, in_place, skip)
        if not (changed := inputs.touched_since(task, pointer.stat().st_mtime)):
            self._point(cell, run.folder, in_place)
        return changed

    def task(self, cell: Cell) -> tuple[Snapshot, inputs.Marks]:
        """The task as a new run would find it: `prepare` may make its data from other files."""
        if cell.root not in self._tasks:
            prepare(cell.root, cell.config)
            task = Snapshot(cell.root, cell.root, cell.config, survey(cell.root, cell.config))
            self._tasks[cell.root] = task, inputs.in_place(task)
        return self._tasks[cell.root]

    def _own_files(self, root: Path) -> list[str]:
        paths = (os.path.normpath(self._home / name) for name in ("cells", "tasks", *self._outputs))
        return [os.path.relpath(path, root) for path in paths]


def redirected(folder: Path) -> list[Path]:
    """The files in `folder` to which a shell sends this process's output."""
    found = []
    for file in folder.iterdir():
        with suppress(OSError):
            found += [file] * any(os.path.samestat(file.stat(), os.fstat(fd)) for fd in (1, 2))
    return found


def _essence(settings: Settings) -> list[object]:
    return [getattr(settings, name) for name in _SCORES_DEPEND_ON]
