"""Jumar's side of the hook: putting it in place, telling it what to move, and reading its log."""

import os
import py_compile
import re
import shlex
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from jumar._kernel.protocols import TrialRequest
from jumar._kernel.seeds.calls import Redraw, Seeding
from jumar._kernel.task import Task
from jumar._secrets.text import Secrets

_LARGE_NUMBER = re.compile(r"(?<![\w.])(?:0[xX][\da-fA-F_]{5,20}|[1-9][\d_]{5,24})(?![\w.])")
_MOST_LITERALS, _MOST_LOGGED, _LONGEST_NAME = 500, 1 << 18, 120
_ENTRY = re.compile(r"^(\w+)\t([\w.]+)\t(.*)\t(\d{1,9})\t(-?\d{1,99})\t([01])\t([01])$", re.M)


class SeedHook:
    def __init__(self, libraries: Path) -> None:
        self.folder = libraries / "jumar-seeds"
        self.folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(__file__).with_name("hook.py"), self.folder / "sitecustomize.py")
        py_compile.compile(str(self.folder / "sitecustomize.py"))

    def kept_in(self, line: str) -> str:
        """The command, such that a PYTHONPATH of its own does not drop the hook."""
        folder = shlex.quote(str(self.folder))
        return re.sub(r"(?<![\w$\"'{])PYTHONPATH=", lambda found: f"{found[0]}{folder}:", line)


@lru_cache(maxsize=4096)  # most files are the same in every trial
def _large_numbers(text: str) -> list[str]:
    return _LARGE_NUMBER.findall(text)


def orders(task: Task, order: TrialRequest, workspace: Path, log: Path) -> str:
    """The value of JUMAR_REDRAW."""
    literals: dict[int, None] = {}
    for text in (*order.files.values(), *task.program.values()):
        for number in _large_numbers(text):
            with suppress(ValueError):
                literals[int(number, 0)] = None
    redraw = order.redraw or Redraw()
    lines = [
        f"log {log}",
        f"root {workspace.resolve()}",
        f"seed {order.seed}",
        f"literals {' '.join(map(str, [*literals][:_MOST_LITERALS]))}",
        *(["move"] if order.redraw else []),
        *(f"known {call.site}" for call in redraw.moved),
        *(f"spare {call.site}\nlike {call.via} {call.value}" for call in redraw.spared),
    ]
    return "\n".join(lines)


def read_log(log: Path, secrets: Secrets) -> list[dict[str, Any]] | None:
    """None if no Python loaded the hook. The candidate could have put anything there."""
    try:
        with open(os.open(log, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            text = (file.read(_MOST_LOGGED) or b"").decode(errors="replace")
    except OSError:
        return None
    calls = dict.fromkeys(
        Seeding(site, via, path, int(line), int(value), fixed == "1", moved == "1")
        for site, via, path, line, value, fixed, moved in _ENTRY.findall(text)
    )
    return [vars(replace(call, path=secrets.blank(call.path)[:_LONGEST_NAME])) for call in calls]
