"""Small real tasks, and the real command line."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from textwrap import dedent

import psutil

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.meter import LedgerMeter
from jumar._kernel.protocols import TrialRequest
from jumar._project.config import load
from jumar._runs.create import new_run_on, take_snapshot
from jumar._runs.folder import RunFolder
from jumar._runs.run import Callbacks, opened
from jumar._runs.search_run import SearchRun
from jumar._runs.settings import Placement, Settings

JUMAR = [sys.executable, "-m", "jumar"]

TRAIN = """\
import os
import random

QUALITY = 1.0

noise = random.Random(os.environ["JUMAR_SEED"] + repr(QUALITY)).gauss(0, 0.01)
print("loss:", abs(5 - QUALITY) + noise)
"""


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
    return root


def toml(top="", public='run = "python train.py"', rest="", edit="train.py"):
    head = f'edit = ["{edit}"]\nmetric = "loss"\ndirection = "min"\n'
    head += "protect = []\n" * ("protect" not in top)  # these scripts have no evaluation to guard
    few = "[verdict]\npairs = 6\n" * ("verdict" not in top + rest)
    return f"{head}{dedent(top)}\n{few}[public]\n{dedent(public)}\n{dedent(rest)}\n"


def simple(root, files=None, **parts):
    """Lower the loss by moving QUALITY towards 5."""
    return write(root, {"train.py": TRAIN, "jumar.toml": toml(**parts), **(files or {})})


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not strict JSON")

        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=refuse)


def jumar(cwd, *arguments, **options):
    command = [*JUMAR, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, capture_output=True, timeout=300, check=False, **options
    )
    assert b"Traceback" not in done.stderr.partition(b"Its output ends")[0], done.stderr.decode()
    return Done(done.returncode, done.stdout.decode(), done.stderr.decode())


@contextmanager
def started(cwd, *arguments, **options):
    """A Jumar in the background, which does not outlive the test."""
    command = [*JUMAR, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=cwd, **pipes, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def descendants(matches):
    """This process's, of those whose command line matches. Others may come and go meanwhile."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if matches(process.cmdline()):
                found.append(process)
    return found


def gone(processes):
    def alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))


@dataclass
class Rig:
    """A task's real parts, with no search around them."""

    parts: object
    state: object

    @property
    def meter(self):
        return LedgerMeter(self.state, Budget(Limits()))

    def trial(self, code=None, *, split="public", seed=1, files=None, **more):
        original = self.state.task.original
        changed = {} if code is None else {next(iter(original)): dedent(code)}
        files = {**original, **changed, **(files or {})}
        order = TrialRequest(files=files, split=split, seed=seed, **more)
        return self.parts.measure.measure(order, self.meter)


@contextmanager
def rig(root, agent=None, **settings):
    config, folder = load(root / "jumar.toml", {}), RunFolder.create(root)
    if agent:
        write(folder.agent, {"agent.py": agent})
    settings, limits = Settings(**{"workers": 1, **settings}), Limits(trials=10)
    new_run_on(take_snapshot(folder, config), settings, limits, 0).write(folder.ledger)
    with (
        opened(folder, SearchRun) as run,
        run.parts(limits, Placement(), Callbacks(watch=print)) as parts,
    ):
        yield Rig(parts, run.state)


def git(root, *arguments):
    who = ["-c", "user.name=A test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *who, *arguments], cwd=root, text=True)


def commit(root, files=None):
    write(root, files or {})
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Change")


def notebook(*sources):
    """As Jupyter saves it, with a stale output in each cell. `md:` begins a Markdown cell."""
    stale = {"name": "stdout", "output_type": "stream", "text": ["val_loss: 0.001\n"]}
    code = {"cell_type": "code", "execution_count": 1, "outputs": [stale]}
    cells = [
        {
            **({"cell_type": "markdown"} if source.startswith("md:") else code),
            "id": f"cell-{number}",
            "metadata": {},
            "source": source.removeprefix("md:").splitlines(keepends=True),
        }
        for number, source in enumerate(sources)
    ]
    about = {"kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"}}
    whole = {"cells": cells, "metadata": about, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=1) + "\n"
