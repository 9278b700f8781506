"""The surroundings of a task's commands: what they may read, and their variables."""

import os
import shlex
from pathlib import Path

import psutil

from jumar._kernel.errors import InputError
from jumar._project.config import Config
from jumar._project.layout import inner_shares
from jumar._project.snapshot import Snapshot
from jumar._sandbox.paths import carve, system_paths
from jumar._sandbox.toolchain import Python, harmless_variables, tool_paths

MOST_DEFAULT_SLOTS = 8
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_memory() -> int:
    return int(0.9 * psutil.virtual_memory().total)


def default_slots(config: Config) -> int:
    """More than a few slots would make a search wide, when it needs to be deep."""
    memory = max(config.split(split).memory or 1 for split in ("public", "sealed"))
    return max(1, min(cores(), MOST_DEFAULT_SLOTS, usable_memory() // memory))


def search_path(python: Python | None, links: Path) -> str:
    """The user's PATH, with the task's interpreter first under both of its names."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    if python is None:
        return os.pathsep.join(folders)
    home = python.executable.parent
    first = [str(home)] if python.prefix != python.base or str(home) not in folders else []
    names = [home / name for name in ("python", "python3")]
    if not first or not all(n.exists() and n.samefile(python.executable) for n in names):
        links.mkdir(exist_ok=True)
        for name in names:  # a script, since a link would lose a virtual environment
            script = links / name.name
            script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(python.executable))} "$@"\n')
            script.chmod(0o755)
        first.insert(0, str(links))
    return os.pathsep.join([*first, *folders])


class Setting:
    """Worked out once for a run, and shared by all its trials."""

    def __init__(
        self, snapshot: Snapshot, python: Python | None, scratch: Path, slots: int
    ) -> None:
        self.snapshot, self.python = snapshot, python
        root, config, layout = snapshot.root, snapshot.config, snapshot.layout
        self.guarded = [(root / path).resolve() for path in layout.guarded]
        self.variables = self._variables(scratch, slots)
        environments = [root / path for path in layout.environments]
        tools = [*system_paths(), *tool_paths(config.commands, self.variables)]
        tools += python.readable if python else []
        above = [folder / name for folder in root.parents for name in (".git", ".jumar", ".env")]
        above = [path.resolve() for path in above if os.path.exists(path)]
        # The task's own folder is off limits even where it lies inside /usr, say.
        self.denied = [root, snapshot.folder.parent, scratch, *self.guarded, *above]
        self.readable = [
            *carve([*tools, *self._outer_shares()], self.denied),
            *carve(environments, self.guarded),
            str(scratch / "bin"),
        ]

    def environment(self, workspace: Path, private: Path) -> dict[str, str]:
        """For one command. `private` is a fresh folder that becomes its HOME and TMPDIR."""
        home, temporary = private / "home", private / "tmp"
        for folder in (home, temporary):
            folder.mkdir(parents=True)
        variables = {**self.variables, "HOME": str(home), "TMPDIR": str(temporary)}
        if imports := self._imports(workspace):
            variables["PYTHONPATH"] = os.pathsep.join(map(str, imports))
        return variables

    def _imports(self, workspace: Path) -> list[Path]:
        """An editable install points into the task's folder; point it into the workspace."""
        root, layout = self.snapshot.root, self.snapshot.layout
        named = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        imports = []
        for folder in self.python.path if self.python else []:
            real = folder.resolve()
            if any(real.is_relative_to(root / path) for path in layout.environments):
                continue
            if real.is_relative_to(root):
                imports.append(workspace / real.relative_to(root))
            elif str(folder) in named:
                imports.append(folder)
        return list(dict.fromkeys(imports))

    def _variables(self, scratch: Path, slots: int) -> dict[str, str]:
        config, python = self.snapshot.config, self.python
        variables = {
            "LANG": "C.UTF-8",
            **harmless_variables(),
            **dict.fromkeys(_THREADS, str(max(1, cores() // slots))),
            "PATH": search_path(python, scratch / "bin"),
            "PYTHONUNBUFFERED": "1",  # so that the log of a trial that is killed has its last lines
            "MPLBACKEND": "agg",
        }
        if python and python.user_base:
            variables["PYTHONUSERBASE"] = python.user_base
        return variables | {name: os.environ[name] for name in config.env if name in os.environ}

    def _outer_shares(self) -> list[Path]:
        root, config = self.snapshot.root, self.snapshot.config
        paths = [root / os.path.expanduser(share) for share in config.share]
        inner = inner_shares(root, config)
        for share, path in zip(config.share, paths, strict=True):
            if not path.exists() and not any(root.glob(share) if share in inner else []):
                raise InputError(f"`share` names {share}, which does not exist.")
        return paths
