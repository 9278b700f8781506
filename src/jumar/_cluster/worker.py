"""One trial slot on a node: a Ray actor, around the same `LocalMeasure` that one machine uses."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from jumar._cluster.depot import Depot
from jumar._cluster.parcel import Parcel
from jumar._cluster.shape import Shape
from jumar._cluster.tunnel import Request, Response, Tunnel
from jumar._kernel.errors import Cancelled, InputError, JumarError, Outage
from jumar._project.command_secrets import variables_for
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import content_hash, file_hash
from jumar._project.workspace import remove_tree
from jumar._sandbox.toolchain import Python, find_python
from jumar._workers.blanking import BlankedMeasure
from jumar._workers.imports import projects
from jumar._workers.local import LocalMeasure
from jumar._workers.setting import Setting
from jumar._workers.slots import Slots, usable_memory, visible_gpus

_LISTENING_SECONDS = 1.0


def build() -> str:
    """Tells one Jumar from another."""
    return content_hash(Path(__file__).resolve().parents[1])


@dataclass
class Report:
    """What a piece of work gave. It is also that work's meter: the bills are on the driver."""

    value: Any = None
    error: JumarError | None = None
    warnings: list[str] = field(default_factory=list)
    cancelled: bool = False

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def sleep(self, seconds: float) -> None:
        time.sleep(max(seconds, 0))

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def affordable(self) -> float:
        return 0.0

    def call(self, model: str, prompt: str, ceiling: float | None) -> NoReturn:
        raise JumarError("Only the driver calls models.")


class Worker:
    """It gets one piece of work at a time; `cancel` and the tunnel's calls come beside that."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._measures: dict[str, LocalMeasure] = {}
        self._reports: dict[int, Report] = {}

    def hello(self) -> tuple[str, str, str]:
        import ray

        host = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
        return build(), ray.get_runtime_context().get_node_id(), host

    def work(self, number: int, verb: str, *arguments: Any) -> Report:
        verbs: dict[str, Callable[..., object]] = {
            "missing": lambda blobs: self._depot.missing(blobs),
            "take": lambda pieces: self._depot.take(pieces),
            "open": lambda name, parcel: self._open(name, parcel, report),
            "inspect": lambda name: self._measures[name].inspect(report),
            "measure": lambda name, order: self._measures[name].measure(order, report),
        }
        report = self._reports.setdefault(number, Report())
        try:
            report.value = verbs[verb](*arguments)
        except JumarError as error:
            report.error = error
        except OSError as error:
            report.error = Outage(str(error))
        except Cancelled:
            pass
        return self._reports.pop(number)

    def cancel(self, number: int) -> None:
        self._reports.setdefault(number, Report()).cancelled = True

    def requests(self) -> list[Request]:
        return self._tunnel.requests(_LISTENING_SECONDS)

    def stop_listening(self) -> None:
        self._tunnel.stop_listening()

    def answer(self, number: int, response: Response) -> None:
        self._tunnel.answer(number, response)

    def close(self) -> None:
        for measure in self._measures.values():
            measure.close()
        if "_depot" in vars(self):
            self._depot.close()

    @cached_property
    def _depot(self) -> Depot:
        return Depot()

    @cached_property
    def _tunnel(self) -> Tunnel:
        return Tunnel()

    def _open(self, name: str, parcel: Parcel, report: Report) -> None:
        config, depot = parcel.config, self._depot
        for path, content in parcel.unsent.items():
            if not os.path.isfile(path) or file_hash(Path(path)) != content:
                raise InputError(
                    f"{path} is missing, or differs from the driver's. It is outside the task's "
                    "folder, so it does not travel: put the same file there on every node."
                )
        if unset := [variable for variable in parcel.withheld if variable not in os.environ]:
            raise InputError(
                f"`env` names {unset[0]}, and no key leaves the driver. Set it where Ray starts "
                "on each node; or, for a model's key, list the model in `models` instead."
            )
        try:
            for line in config.commands:
                variables_for(line, parcel.root)
        except InputError as error:
            raise InputError(f"{error}\nDo so where Ray starts on each node.") from None
        os.environ.update(parcel.variables)
        remove_tree(place := depot.scratch / name)
        (scratch := place / "s").mkdir(parents=True)
        depot.assemble(parcel.items, tree := place / "task")
        snapshot = Snapshot(parcel.root, tree, config, parcel.layout, replica=True)
        slots = Slots(
            [visible_gpus()[: config.gpus] if config.gpus else []],
            self._shape.cpus,
            self._shape.memory or usable_memory(),
            [],
        )
        denied = [*parcel.elsewhere, depot.home, Path.home() / ".ray"]
        python = _python(parcel, tree, report)
        _refuse_other_projects(python, parcel)
        setting = Setting(snapshot, python, scratch, slots.threads, denied)
        tunnel = self._tunnel if config.models else None
        self._measures[name] = BlankedMeasure(
            parcel.task, setting, scratch, slots, tunnel, sandbox=parcel.sandbox
        )


def _python(parcel: Parcel, tree: Path, report: Report) -> Python | None:
    """The driver's, by its path. Only one that came from the PATH may be the node's own instead."""
    if not parcel.python:
        return find_python(tree, None)
    if os.path.exists(parcel.python):
        return Python.probe(str(parcel.python), parcel.root if os.path.isdir(parcel.root) else tree)
    if parcel.config.python or parcel.python.is_relative_to(parcel.root):
        raise InputError(
            f"The task's Python, {parcel.python}, is not there. Environments do not travel: "
            "install it at that path on every node."
        )
    report.warn(f"Some nodes lack {parcel.python}, and use the first Python on their own PATH.")
    return find_python(tree, None)


def _refuse_other_projects(python: Python | None, parcel: Parcel) -> None:
    """One might be another checkout of the task: with its hidden files, and without the edits."""
    known = {*parcel.projects, Path(__file__).resolve().parents[2]}
    for folder in projects(python, parcel.root) if python else ():
        if folder not in known:
            raise InputError(
                f"Python imports from {folder}, and the driver's does not. Remove that editable "
                "install or PYTHONPATH entry, or have it at the same path on the driver."
            )
