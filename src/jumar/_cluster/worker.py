"""One trial slot on a node: a Ray actor, around the same `LocalMeasure` that one machine uses."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from jumar._cluster.file_cache import FileCache
from jumar._cluster.manifest import TaskManifest
from jumar._cluster.sizing import SlotSize
from jumar._cluster.tunnel import Tunnel, TunnelRequest, TunnelResponse
from jumar._kernel.errors import Cancelled, InfrastructureError, InputError, JumarError
from jumar._project.snapshot import Snapshot
from jumar._project.stamps import content_hash, file_hash
from jumar._project.workspace import remove_tree
from jumar._sandbox.toolchain import Python, find_python
from jumar._secrets.commands import variables_for
from jumar._trials.environment import TrialEnvironment
from jumar._trials.measure import LocalMeasure
from jumar._trials.python_path import projects
from jumar._trials.slots import Slots, usable_memory, visible_gpus

_LISTENING_SECONDS = 1.0


def build() -> str:
    """Tells one Jumar from another."""
    return content_hash(Path(__file__).resolve().parents[1])


@dataclass
class WorkResult:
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

    def call(self, model: str, prompt: str, ceiling: float | None, **fields: Any) -> NoReturn:
        raise JumarError("Only the driver calls models.")


class Worker:
    """It gets one piece of work at a time; `cancel` and the tunnel's calls come beside that."""

    def __init__(self, size: SlotSize) -> None:
        self._size = size
        self._measures: dict[str, LocalMeasure] = {}
        self._reports: dict[int, WorkResult] = {}

    def hello(self) -> tuple[str, str, str]:
        import ray

        host = ray.util.get_node_ip_address()  # type: ignore[no-untyped-call]
        return build(), ray.get_runtime_context().get_node_id(), host

    def work(self, number: int, verb: str, *arguments: Any) -> WorkResult:
        verbs: dict[str, Callable[..., object]] = {
            "missing": lambda blobs: self._cache.missing(blobs),
            "take": lambda pieces: self._cache.take(pieces),
            "open": lambda name, manifest: self._open(name, manifest, report),
            "verify": lambda name: self._measures[name].verify(report),
            "measure": lambda name, request: self._measures[name].measure(request, report),
        }
        report = self._reports.setdefault(number, WorkResult())
        try:
            report.value = verbs[verb](*arguments)
        except JumarError as error:
            report.error = error
        except OSError as error:
            report.error = InfrastructureError(str(error))
        except Cancelled:
            pass
        return self._reports.pop(number)

    def cancel(self, number: int) -> None:
        self._reports.setdefault(number, WorkResult()).cancelled = True

    def requests(self) -> list[TunnelRequest]:
        return self._tunnel.requests(_LISTENING_SECONDS)

    def stop_listening(self) -> None:
        self._tunnel.stop_listening()

    def answer(self, number: int, response: TunnelResponse) -> None:
        self._tunnel.answer(number, response)

    def close(self) -> None:
        for measure in self._measures.values():
            measure.close()
        if "_cache" in vars(self):
            self._cache.close()

    @cached_property
    def _cache(self) -> FileCache:
        return FileCache()

    @cached_property
    def _tunnel(self) -> Tunnel:
        return Tunnel()

    def _open(self, name: str, manifest: TaskManifest, report: WorkResult) -> None:
        config, cache = manifest.config, self._cache
        for path, content in manifest.unsent.items():
            if not os.path.isfile(path) or file_hash(Path(path)) != content:
                raise InputError(
                    f"{path} is missing, or differs from the driver's. It is outside the task's "
                    "folder, so it does not travel: put the same file there on every node."
                )
        if unset := [variable for variable in manifest.withheld if variable not in os.environ]:
            raise InputError(
                f"`env` names {unset[0]}, and no key leaves the driver. Set it where Ray starts "
                "on each node; or, for a model's key, list the model in `models` instead."
            )
        try:
            for line in config.commands:
                variables_for(line, manifest.root)
        except InputError as error:
            raise InputError(f"{error}\nDo so where Ray starts on each node.") from None
        os.environ.update(manifest.variables)
        remove_tree(place := cache.scratch / name)
        (scratch := place / "s").mkdir(parents=True)
        cache.assemble(manifest.items, tree := place / "task")
        snapshot = Snapshot(manifest.root, tree, config, manifest.layout, replica=True)
        gpus = visible_gpus()[: config.gpus] if config.gpus else []
        slots = Slots([gpus], self._size.cpus, self._size.memory or usable_memory(), notes=[])
        denied = [*manifest.elsewhere, cache.home, Path.home() / ".ray"]
        python = None if config.container else _python(manifest, tree, report)
        _refuse_other_projects(python, manifest)
        environment = TrialEnvironment(snapshot, python, scratch, slots.threads, denied)
        tunnel = self._tunnel if config.models else None
        self._measures[name] = LocalMeasure(
            manifest.task, environment, scratch, slots, tunnel, manifest.new_runner
        )


def _python(manifest: TaskManifest, tree: Path, report: WorkResult) -> Python | None:
    """The driver's, by its path. Only one that came from the PATH may be the node's own instead."""
    if not manifest.python:
        return find_python(tree, None)
    if os.path.exists(manifest.python):
        folder = manifest.root if os.path.isdir(manifest.root) else tree
        return Python.probe(str(manifest.python), folder)
    if manifest.config.python or manifest.python.is_relative_to(manifest.root):
        raise InputError(
            f"The task's Python, {manifest.python}, is not there. Environments do not travel: "
            "install it at that path on every node."
        )
    report.warn(f"Some nodes lack {manifest.python}, and use the first Python on their own PATH.")
    return find_python(tree, None)


def _refuse_other_projects(python: Python | None, manifest: TaskManifest) -> None:
    """One might be another checkout of the task: with its hidden files, and without the edits."""
    known = {*manifest.projects, Path(__file__).resolve().parents[2]}
    for folder in projects(python, manifest.root) if python else ():
        if folder not in known:
            raise InputError(
                f"Python imports from {folder}, and the driver's does not. Remove that editable "
                "install or PYTHONPATH entry, or have it at the same path on the driver."
            )
