"""`jumar import`: recognise another tool's task, or a benchmark's, and add what Jumar needs."""

import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from jumar._import.common import Fit, Importer
from jumar._import.writing import write_task
from jumar._kernel.errors import InputError
from jumar._project.config import FILE_NAME

_TOOLS = ("openevolve", "shinka", "autoresearch")
_BENCHMARKS = ("algotune", "harbor", "ai4ai", "fml", "mle")
IMPORTERS: list[Importer] = [
    import_module(f"jumar._import.{name}").IMPORTER for name in (*_TOOLS, *_BENCHMARKS)
]


@dataclass(frozen=True)
class Imported:
    tool: str
    task: Path
    written: list[str]
    not_honoured: dict[str, str]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": self.tool.lower(),
            "task": str(self.task),
            "written": self.written,
            "not_honoured": [{"setting": k, "reason": v} for k, v in self.not_honoured.items()],
            "notes": self.notes,
        }


@dataclass(frozen=True)
class ImportedSuite:
    tool: str
    suite: Path
    tasks: list[Imported]
    skipped: dict[str, str]
    """Why not, by the task's name."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": self.tool.lower(),
            "suite": str(self.suite),
            "tasks": [{"name": one.task.name, **one.to_dict()} for one in self.tasks],
            "skipped": [{"name": name, "reason": why} for name, why in self.skipped.items()],
        }


def import_path(path: Path, output: Path | None = None) -> Imported | ImportedSuite:
    """`path` is a task's folder, the file in it that holds the settings to use, or a checkout."""
    if not path.exists():
        raise InputError(f"There is no {path}. Give the folder of the task to import.")
    root = (path if path.is_dir() else path.parent).resolve()
    output = output and output.resolve()
    if output and (output.is_relative_to(root) or output.is_file()):
        raise InputError(f"-o must name a folder outside {root}.")
    if path.is_dir() and not any(one.within and one.fit(root) for one in IMPORTERS):
        for one in IMPORTERS:
            if folders := _tasks_in(root, one):
                return _import_suite(one, folders, output)
    return _import_task(root, None if path.is_dir() else root / path.name, output or root)


def _tasks_in(root: Path, importer: Importer) -> list[Path]:
    """`root` is a checkout, or its folder of tasks."""
    if importer.within is None:
        return []
    holder = root / importer.within if (root / importer.within).is_dir() else root
    return [child for child in sorted(holder.iterdir()) if child.is_dir() and importer.fit(child)]


def _import_suite(importer: Importer, folders: list[Path], output: Path | None) -> ImportedSuite:
    done = ImportedSuite(importer.name, output or folders[0].parent, [], {})
    for folder in folders:
        try:
            done.tasks.append(_import_task(folder.resolve(), None, done.suite / folder.name))
        except InputError as error:
            done.skipped[folder.name] = str(error)
    if not done.tasks:
        reasons = "".join(f"\n  {name}: {why}" for name, why in done.skipped.items())
        raise InputError(f"None of these {importer.name} tasks can be imported:{reasons}")
    return done


def _import_task(root: Path, config: Path | None, target: Path) -> Imported:
    if os.path.lexists(target / FILE_NAME):
        raise InputError(f"{target / FILE_NAME} exists already. To import afresh, remove it first.")
    fits = sorted(((one.fit(root), one) for one in IMPORTERS), key=lambda pair: -pair[0])
    found = [one for fit, one in fits if fit and fit >= min(fits[0][0], Fit.BY_NAMES)]
    if not found:
        signs = "".join(f"\n  {one.name}: {one.signs}" for one in IMPORTERS)
        raise InputError(
            f"{root} is in no format that Jumar knows. It looked for:{signs}\n"
            "To make a task of any other folder, use `jumar init`."
        )
    reader = found[0]
    if config and config.suffix not in reader.settings:
        raise InputError(f"{config} is not a file of settings. Import its folder, {root}.")
    draft = reader.read(root, config)
    others = [f"It also has the files of {one.name}, which were not read." for one in found[1:]]
    written = write_task(draft, reader.name, root, target.resolve())
    return Imported(reader.name, target, written, draft.not_honoured, [*others, *draft.notes])
