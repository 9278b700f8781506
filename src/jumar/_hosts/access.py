"""What an agent's process may read: Jumar's interpreter and its own folder, and no task's files."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from jumar._hosts.sandboxed import MEMORY, SandboxedAgent
from jumar._kernel.task import Files
from jumar._project.workspace import remove_tree
from jumar._sandbox.bytecode import compile_libraries
from jumar._sandbox.job import Grants, Job
from jumar._sandbox.paths import DEVICES, grant_except, system_paths
from jumar._sandbox.runner import RunnerFactory
from jumar._sandbox.spawner import python_calling
from jumar._sandbox.toolchain import Python, harmless_variables
from jumar._trials.environment import TrialEnvironment
from jumar._trials.python_path import mirrored_libraries

_PACKAGES = Path(__file__).resolve().parents[2]


class AgentHostFactory:
    """Makes hosts for agents that work on any of these tasks."""

    def __init__(
        self,
        tasks: Sequence[TrialEnvironment],
        scratch: Path,
        new_runner: RunnerFactory,
        secrets: Sequence[Path] = (),
    ) -> None:
        """`secrets` are further real paths that must stay out of reach."""
        self._python = python = Python.probe(sys.executable, Path("/"))
        denied = [scratch, *secrets, *(path for task in tasks for path in task.denied)]
        guarded = [*secrets, *(path for task in tasks for path in task.guarded)]
        concealed = {path for task in tasks for path in task.concealed}
        named = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        libraries = [path for path in python.readable if str(path) not in named]
        self.readable = [
            *grant_except([*system_paths(), *libraries], denied),
            *grant_except([python.prefix] if python.prefix != python.base else [], guarded),
            *grant_except([_PACKAGES], guarded),  # these two may lie inside a task
            str(scratch / "agent-lib"),
        ]
        self.new_runner, self._scratch = new_runner, scratch
        self._imports = mirrored_libraries(python, concealed, scratch / "agent-lib")

    @contextmanager
    def host(
        self,
        folder: Path,
        files: Files | None = None,
        thinking: float | None = None,
        main: str = "jumar._hosts.process",
        kind: type[SandboxedAgent] = SandboxedAgent,
    ) -> Iterator[SandboxedAgent]:
        """The agent runs from a copy of `folder`, with `files` written over it. `main` is the
        module that loads it."""
        place = Path(tempfile.mkdtemp(prefix="agent-", dir=self._scratch))
        home = place / "agent"
        try:
            if folder.is_dir():
                shutil.copytree(folder, home, symlinks=True)
                compile_libraries(
                    self._python, [f.read_text(errors="replace") for f in home.rglob("*.py")]
                )
            write_files(home, files or {})
            job = partial(self._job, main, home, place)
            with closing(kind(self.new_runner, job, thinking)) as agent:
                yield agent
        finally:
            remove_tree(place)

    def _job(self, main: str, folder: Path, place: Path, channel: int) -> Job:
        home = tempfile.mkdtemp(prefix="a", dir=place)
        devices = [device for device in DEVICES if device != "/dev/shm"]
        return Job(
            argv=python_calling(main),
            cwd=str(folder),
            env={
                **harmless_variables(),
                "HOME": home,
                "TMPDIR": home,
                "PYTHONUTF8": "1",
                "PYTHONHASHSEED": "0",
                "PYTHONPATH": os.pathsep.join(map(str, self._imports)),
                "OMP_NUM_THREADS": "1",
                "OPENBLAS_NUM_THREADS": "1",
            },
            grants=Grants(read=[*self.readable, str(folder)], write=[home, *devices]),
            memory=MEMORY,
            stdin=channel,
        )


def write_files(folder: Path, files: Files) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).unlink(missing_ok=True)  # it may be a link
        (folder / path).write_bytes(text.encode())
