"""`.jumar/`: one folder for each run."""

import fcntl
import os
import secrets
import shlex
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from jumar._kernel.errors import InputError
from jumar._project.config import FOLDER
from jumar._project.workspace import remove_tree


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def create(cls, root: Path, subfolder: str = "runs") -> "RunFolder":
        runs = root / FOLDER / subfolder
        runs.mkdir(parents=True, exist_ok=True)
        (root / FOLDER / ".gitignore").write_text("*\n")
        number = max(map(_number, runs.iterdir()), default=0)
        while True:
            number += 1
            path = runs / f"{number}-{time.strftime('%Y%m%d')}"
            try:
                path.mkdir()
            except FileExistsError:
                continue
            return cls(path)

    @classmethod
    @contextmanager
    def temporary(cls, root: Path) -> Iterator["RunFolder"]:
        """For `check`. If that is killed, `clean` removes it."""
        folder = cls.create(root, "checks")
        with folder.lock():
            try:
                yield folder
            finally:
                remove_tree(folder.path)

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def name(self) -> str:
        """What to type for this run, from the current folder."""
        if self.root == Path.cwd():
            return self.id
        latest = _latest(list_runs(self.root)) == self
        path = self.root if latest else self.path
        return shlex.quote(os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path))

    @property
    def root(self) -> Path:
        return self.path.parents[2]

    @property
    def ledger(self) -> Path:
        return self.path / "ledger.sqlite"

    @property
    def snapshot(self) -> Path:
        return self.path / "task"

    @property
    def agent(self) -> Path:
        return self.path / "agent"

    def set_aside(self) -> None:
        """It only answers a question about another run, which stays the one that commands mean."""
        (self.path / "aside").touch()

    @contextmanager
    def lock(self) -> Iterator[None]:
        """One Jumar at a time may write to a run. The lock ends with the process that holds it.

        Taking it removes the workspaces that a killed Jumar left, even if the run is finished.
        """
        with (self.path / "lock").open("w") as file:
            # A viewer takes it for an instant, to see whether the run is at work.
            if not any(_takes(file, fcntl.LOCK_EX, after) for after in (0, 0.05, 0.2)):
                raise InputError(
                    f"Another Jumar is working on run {self.id}. Wait for it, or stop it first."
                )
            self._sweep()
            yield

    @property
    def at_work(self) -> bool:
        with suppress(OSError), (self.path / "lock").open() as file:
            return not _takes(file, fcntl.LOCK_SH)
        return False

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder for workspaces. One that a killed Jumar left is removed first.

        It is outside the task, since tools such as uv and cargo look for a project in the folders
        above their own.
        """
        self._sweep()
        pointer = self.path / "scratch"
        folder = Path(tempfile.gettempdir()).resolve() / f"jumar-{secrets.token_hex(4)}"
        pointer.symlink_to(folder)
        folder.mkdir(0o700)
        try:
            (folder / "run").symlink_to(self.path)
            yield folder
        finally:
            remove_tree(folder)
            pointer.unlink(missing_ok=True)

    def _sweep(self) -> None:
        pointer = self.path / "scratch"
        if pointer.is_symlink():
            if pointer.readlink().name.startswith("jumar-") and self._owns(pointer.readlink()):
                remove_tree(pointer.readlink())
            pointer.unlink()

    def _owns(self, scratch: Path) -> bool:
        """False in a copy of a task whose run is still going on in the first place."""
        owner = scratch / "run"
        return not owner.exists() or owner.resolve() == self.path.resolve()


class ControlFolder(RunFolder):
    """A run's control lives in the same folder, and works from the same snapshot of the task."""

    @property
    def ledger(self) -> Path:
        return self.path / "control.sqlite"

    @property
    def agent(self) -> Path:
        return self.path / "control"


def _takes(file: IO[str], kind: int, after: float = 0) -> bool:
    time.sleep(after)
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def clean(root: Path) -> list[Path]:
    """Remove what killed commands left: checks, runs that never began, and workspaces.

    Returns the folders removed. No run with a ledger is touched, nor any that is at work.
    """
    removed = []
    places = (path for kind in ("checks", "runs") for path in (root / FOLDER / kind).glob("*/"))
    for folder in map(RunFolder, sorted(filter(Path.is_dir, places))):
        scratch = (folder.path / "scratch").resolve()
        left = [scratch] if scratch.is_dir() else []
        with suppress(InputError), folder.lock():
            began = any(folder.path.rglob("*.sqlite*"))
            if folder.path.parent.name == "checks" or not began:
                remove_tree(folder.path)
            removed += [gone for gone in (*left, folder.path) if not gone.exists()]
    return removed


def list_runs(root: Path) -> list[RunFolder]:
    """Oldest first."""
    ledgers = (root / FOLDER / "runs").glob("*/ledger.sqlite")
    return [RunFolder(path) for path in sorted((file.parent for file in ledgers), key=_number)]


def find_run(run: str | Path | None, root: Path) -> RunFolder:
    """By id or number; or by the path of a run, or of a task for its latest run."""
    runs = list_runs(root.resolve())
    if run is not None:
        if named := [r for r in runs if str(run) in (r.id, str(_number(r.path)))]:
            return named[-1]
        if (Path(run) / "ledger.sqlite").is_file():
            return RunFolder(Path(run).resolve())
        if not Path(run).is_dir():
            raise InputError(f"There is no run {run} in {root.resolve()}. `jumar runs` lists them.")
        return find_run(None, Path(run))
    if not (latest := _latest(runs)):
        nearby = sorted(path.parent.name for path in root.glob(f"*/{FOLDER}"))
        hint = (
            f"Name the task's folder, such as {nearby[0]}." if nearby else "Start with `jumar run`."
        )
        raise InputError(f"There are no runs in {root.resolve()}. {hint}")
    return latest


def _latest(runs: list[RunFolder]) -> RunFolder | None:
    own = [run for run in runs if not (run.path / "aside").exists()] or runs
    return own[-1] if own else None


def _number(path: Path) -> int:
    head = path.name.partition("-")[0]
    return int(head) if head.isdecimal() else 0
