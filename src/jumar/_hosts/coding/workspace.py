"""Where a coding agent works: a confined copy of the task, with the network and nothing hidden."""

import copy
import json
import os
import re
import shlex
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict

from jumar._hosts.coding.presets import COST
from jumar._kernel.edits.apply import MAX_FILE_BYTES
from jumar._kernel.errors import InputError, LabError
from jumar._kernel.task import Task, Version
from jumar._project.line_endings import decode, encode_like, is_notebook
from jumar._project.workspace import RUN_SEES, lay_out, remove_tree, write_candidate
from jumar._sandbox import toolchain
from jumar._sandbox.bytecode import compile_libraries
from jumar._sandbox.job import Grants, Job, JobResult
from jumar._sandbox.paths import DEVICES, grant_except, mirror
from jumar._sandbox.runner import RunnerFactory
from jumar._secrets.files import STORES, credentials_below, masked, values_in
from jumar._trials.environment import TrialEnvironment
from jumar._trials.slots import usable_memory

SECONDS = 3600.0
TRY = "jumar-try"
_LARGEST_REPORT = 256 << 20
_BUILT_IN = ("cd", "exec", "export", "for", "if", "set", "while", ".")
# Jumar reads only the names in `asked`, and the agent cannot write where the answers go.
_SCRIPT = """#!/bin/sh
printf %s "$*" > '{place}/own/idea'
name=$(mktemp '{place}/asked/XXXXXXXX'); answer='{place}/answers/'"${{name##*/}}"
while [ ! -e "$answer" ]; do sleep 0.1; done
cat "$answer"
"""


class _TimeIsUp(Exception):
    pass


class Changes(TypedDict):
    files: dict[str, str | None]
    """None deletes one."""
    executable: dict[str, bool]


class CodingWorkspaces:
    """What all of one run's workspaces have in common."""

    def __init__(
        self,
        task: Task,
        environment: TrialEnvironment,
        scratch: Path,
        new_runner: RunnerFactory,
        line: str,
        variables: Sequence[str],
        paths: Sequence[str],
    ) -> None:
        """`paths` are readable."""
        self.new_runner = new_runner
        self.task, self.environment, self.scratch = task, environment, scratch
        self.variables = {name: os.environ[name] for name in variables if name in os.environ}
        self.variables |= environment.command_variables(line)
        self.paths = [Path(path) for path in paths]
        self.secrets = copy.copy(environment.secrets)
        self.secrets.add_variables(self.variables)
        for path in self.paths:  # its own login may be there
            found = credentials_below(path, depth=1) if path.is_dir() else [(path, None)]
            self.secrets.add(
                v for file, _ in found if file.name not in STORES for v in values_in(file)
            )
        programs = list(toolchain.program_paths([line], environment.variables))
        for python in _interpreters(programs):
            programs += python.readable
        self.readable = [
            *environment.readable,
            *environment.in_place(RUN_SEES["public"]),
            *grant_except([*programs, *self.paths], environment.denied),
        ]

    @contextmanager
    def open(self, candidate: Version) -> Iterator["CodingWorkspace"]:
        place, snapshot = Path(tempfile.mkdtemp(dir=self.scratch)), self.environment.snapshot
        try:
            lay_out(snapshot, RUN_SEES["public"], place / "work")
            write_candidate(snapshot, candidate, place / "work")
            for path in filter(is_notebook, candidate.files):  # without its outputs and pictures
                (place / "work" / path).write_bytes(encode_like(candidate.files[path], b"", path))
            for entry in (e for e in snapshot.layout.entries if e.keys == "source"):
                (place / "work" / entry.path).unlink()
                (place / "work" / entry.path).write_bytes(masked(snapshot.source(entry)))
            for name in ("asked", "answers", "bin"):
                (place / name).mkdir()
            (place / "bin" / TRY).write_text(_SCRIPT.format(place=place))
            (place / "bin" / TRY).chmod(0o755)
            yield CodingWorkspace(self, place, candidate)
        finally:
            remove_tree(place)


@dataclass(frozen=True)
class CodingWorkspace:
    shared: CodingWorkspaces
    place: Path
    before: Version

    def run(
        self, line: str, prompt: str, attempt: Callable[[], str], check: Callable[[], None]
    ) -> JobResult:
        """`attempt` answers each `jumar-try`."""
        shared, place, environment = self.shared, self.place, self.shared.environment
        own = environment.prepare_command(place / "work", place / "own")
        search = own["PATH"]
        for name in (*environment.snapshot.config.env, "PYTHONPATH"):
            own.pop(name, None)  # they are the task's, and not named for the agent
        for path in shared.paths:
            if path.is_relative_to(Path.home()) and path != Path.home():
                mirror(path, Path(own["HOME"], path.relative_to(Path.home())), environment.denied)
        search = f"{place / 'bin'}{os.pathsep}{search}"
        for name in (".profile", ".zprofile"):  # Codex starts login shells, which reset PATH
            if not os.path.lexists(profile := Path(own["HOME"], name)):
                profile.write_text(f"export PATH={shlex.quote(search)}\n")
        (place / "bin/prompt").write_text(prompt, "utf-8")
        grants = Grants(
            read=[*shared.readable, str(place / "bin"), str(place / "answers")],
            write=[*(str(place / name) for name in ("work", "own", "asked")), *DEVICES],
            network=True,
        )
        job = Job(
            argv=["/bin/sh", "-c", f"exec <'{place}/bin/prompt'\n{line}"],
            cwd=str(place / "work"),
            env={
                **own,
                **shared.variables,
                "PATH": search,
                "CUDA_VISIBLE_DEVICES": "",
                "JUMAR_PROMPT": prompt,
                "JUMAR_REPORT": str(place / "own/report.json"),
            },
            grants=grants,
            memory=usable_memory() // 2,
            watch=[COST],
        )

        deadline = time.monotonic() + SECONDS

        def attend() -> None:
            """The time that its trials take is not its own."""
            nonlocal deadline
            check()
            if (began := time.monotonic()) > deadline:
                raise _TimeIsUp
            for name in sorted({*os.listdir(place / "asked")} - {*os.listdir(place / "answers")}):
                (place / "answer").write_text(attempt() + "\n", "utf-8")
                (place / "answer").rename(place / "answers" / name)
            deadline += time.monotonic() - began

        finished = JobResult(ending="timeout", code=1, seconds=SECONDS, log="")
        with closing(shared.new_runner()) as runner, suppress(_TimeIsUp):
            finished = runner.run(job, attend)
        log = finished.log.replace(f"{place}/work/", "")
        return replace(finished, log=shared.secrets.blank(log))

    def changes(self) -> Changes:
        """The editable files that differ now. The agent may be at work, so no link is followed."""
        found: dict[str, str] = {}
        executable, task, before = {}, self.shared.task, self.before.files
        for top, folders, names, descriptor in os.fwalk(self.place / "work"):
            folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
            for name in names:
                path = os.path.relpath(Path(top, name), self.place / "work")
                if not task.may_write(path):
                    continue
                if (text := _text(name, descriptor)) is not None:
                    found[path] = text
                    with suppress(OSError):
                        on = bool(os.lstat(name, dir_fd=descriptor).st_mode & stat.S_IXUSR)
                        if on != self.before.modes.get(path, path in task.executable):
                            executable[path] = on
                elif path in before:  # a new file that is no text is some program's litter
                    raise LabError(f"{path} is not a plain file of UTF-8 text under 1 MB.")
        if leaks := [
            p for p, text in found.items() if self.shared.secrets.blank_code(text) != text
        ]:
            raise LabError(f"{leaks[0]} holds the agent's key.")
        paths = (path for path in sorted({*found, *before}) if found.get(path) != before.get(path))
        return {"files": {path: found.get(path) for path in paths}, "executable": executable}

    def report(self) -> Any:
        with suppress(ValueError, RecursionError):
            return json.loads(_read(self.place / "own/report.json", None, _LARGEST_REPORT) or b"")
        return None

    def idea(self) -> str:
        """What it last told `jumar-try`."""
        said = _read(self.place / "own/idea", None, MAX_FILE_BYTES) or b""
        return self.shared.secrets.blank(said.decode(errors="replace"))


def _read(name: str | Path, folder: int | None, most: int) -> bytes | None:
    """None unless it is a plain file of at most that size."""
    with suppress(OSError):
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(name, flags, dir_fd=folder), "rb") as file:
            about = os.fstat(file.fileno())
            if stat.S_ISREG(about.st_mode) and about.st_size <= most:
                return file.read(most)
    return None


def _text(name: str, folder: int) -> str | None:
    with suppress(InputError):
        if (data := _read(name, folder, MAX_FILE_BYTES)) is not None:
            return decode(data, name)
    return None


def _interpreters(programs: Sequence[Path]) -> Iterator[toolchain.Python]:
    """Of those that are Python scripts, as pipx and uv install them: each has its own."""
    for program in filter(Path.is_file, programs):
        with program.open("rb") as file:
            head = file.read(2000).decode(errors="replace")
        if found := re.match(r"#!(?:/bin/sh\n'''exec' ')?(/[^\n']*/python[\d.]*)\b", head):
            yield (python := toolchain.Python.probe(found[1], Path("/")))
            compile_libraries(python, [head])


def require_program(line: str) -> None:
    """The first word that is no assignment must be there to run."""
    word = next((word for word in line.split() if "=" not in word), "")
    if re.fullmatch(r"[\w.+-]+", word) and word not in _BUILT_IN and not shutil.which(word):
        raise InputError(f"--agent-command needs `{word}`, which is not on the PATH.")
