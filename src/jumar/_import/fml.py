"""Reading a task of FML-bench: a research repository, with commands for validation and test."""

import math
import os
import re
from pathlib import Path
from typing import Any

from jumar._import import common
from jumar._import.common import Fit, ImportedTask, Importer
from jumar._import.literals import Script
from jumar._kernel.errors import InputError

_FILE, _REPOSITORY, _LARGE_BYTES = "config.json", "repo", 32 << 20


def fit(root: Path) -> Fit:
    return Fit.BY_LAUNCHER if common.holding(root, r'"val_command"', _FILE) else Fit.NONE


def read(root: Path, config: Path | None) -> ImportedTask:
    settings, checkout = common.read_json(root / _FILE), root.parents[1]
    folder, targets, metric, word, validation, test = (
        common.setting(settings, name, _FILE)
        for name in ("repo_dir", "target_files", "metric", "metric_direction", *_COMMANDS)
    )
    if not (repository := checkout / folder).is_dir():
        raise InputError(
            f"Its {folder} is not there. Run FML-bench's setup.py for this task first."
        )
    if absent := [name for name in targets if not (repository / name).is_file()]:
        raise InputError(f"{folder} has no {absent[0]}, which {_FILE} names.")
    way, prompt = common.direction(word, _FILE), root / "prompt.json"
    copies, links = _parts(repository.resolve())
    python, notes = _conda_python(str(settings.get("conda_env"))), []
    if not python:
        notes.append("Its conda environment was not found. Name its interpreter with `python`.")
    if any("cuda" in common.source(repository / name) for name in targets):
        notes.append("It can use a GPU, and will see none unless you set gpus = 1.")
    notes.append("The candidate runs where the score is made, as in FML-bench. Read the diff.")

    def line(command: str) -> str:
        own = re.sub(rf"(?:\.\./)+ml_tasks/{re.escape(root.name)}/", "../", command)
        return f"cd {_REPOSITORY} && {own}"

    return ImportedTask(
        keys={
            "goal": common.read_json(prompt).get("task_description") if prompt.is_file() else "",
            "edit": [f"{_REPOSITORY}/{name}" for name in targets],
            "metric": _path_of(metric, root, checkout),
            "direction": way,
            "metric_file": f"{_REPOSITORY}/results_tmp/*_info.json",
            "python": python,
            "ignore": ["baseline_results"],
            "share": [*links],
        },
        public={"run": line(f"{validation} && rm -f results_tmp/final_info.json")},
        tables={
            "sealed": {"run": line(f"{test} && rm -f results_tmp/final_info.json")},
            "anchors": _anchors(checkout, root.name, way),
        },
        copies=copies,
        links=links,
        not_honoured={"pinned_commit": "The repository is copied as it stands."},
        notes=notes,
    )


_COMMANDS = ("val_command", "test_command")


def _parts(repository: Path) -> tuple[dict[str, Path], dict[str, Path]]:
    """What to copy, and the data to link to."""
    copies, links = dict[str, Path](), dict[str, Path]()
    for child in sorted(repository.iterdir()):
        files = [path for path in (child, *child.rglob("*")) if path.is_file()]
        large = sum(file.stat().st_size for file in files) > _LARGE_BYTES
        if child.name not in (".git", "results_tmp"):
            data = large and not any(file.suffix == ".py" for file in files)
            (links if data else copies)[f"{_REPOSITORY}/{child.name}"] = child
    return copies, links


def _path_of(metric: str, root: Path, checkout: Path) -> str:
    """Results are kept by data set, and the task's settings say which of them count."""
    file = checkout / "configs/tasks" / f"{root.name.lower()}.yaml"
    chosen = common.flattened(common.read_yaml(file)) if file.is_file() else {}
    baseline = root / "baseline_results/val_info.json"
    results = common.read_json(baseline) if baseline.is_file() else {}
    sets = [name for name, part in results.items() if isinstance(part, dict) and "means" in part]
    sets = chosen.get("metrics.include_datasets") or sets
    if len(sets) > 1:
        raise InputError(f"Its metric is a mean over {len(sets)} data sets, and Jumar reads one.")
    return f"{sets[0]}.means.{metric}" if sets else metric


def _anchors(checkout: Path, name: str, way: str) -> dict[str, Any]:
    """Their own range for the task, where it is on the metric's own scale."""
    anchors = {"uninformative": 0.0, "optimum": 1.0}
    if way == "min":
        anchors = {"uninformative": math.inf, "optimum": 0.0}
    if (file := checkout / "compute_agent_metrics.py").is_file():
        script = Script(file)
        for target, value in script.assignments():
            ranges = script.value(value) if getattr(target, "id", "") == "RANGE_META" else None
            match ranges.get(name) if isinstance(ranges, dict) else None:
                case (word, float(best), float(worst)) if common.direction(word, file.name) == way:
                    anchors = {"uninformative": worst, "optimum": best, "beatable": True}
    return anchors


def _conda_python(name: str) -> str | None:
    homes = [Path.home() / ".conda"]
    homes += [Path(exe).parents[1]] if (exe := os.environ.get("CONDA_EXE")) else []
    found = (home / "envs" / name / "bin/python" for home in homes)
    return next((str(python) for python in found if python.is_file()), None)


IMPORTER = Importer("FML-bench", "a config.json with `val_command`", fit, (), read, "ml_tasks")
