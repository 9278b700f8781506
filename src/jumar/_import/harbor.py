"""Reading a task of Harbor, with AutoLab's `[optimization]` table if it has one."""

import math
import posixpath
import re
import shlex
from pathlib import Path
from typing import Any

from jumar._import import common
from jumar._import.common import FOLDER, Fit, ImportedTask, Importer
from jumar._import.dockerfile import destinations
from jumar._kernel.errors import InputError
from jumar._kernel.usage import names_speed

_FILE, _DOCKERFILE, _OWN_SCRIPT = "task.toml", "environment/Dockerfile", "solve.sh"
_HEREDOC = re.compile(r"(?ms)(<<-?\s*['\"]?(\w+)['\"]?[^\n]*\n).*?^\s*\2\s*$")
_WRITES = re.compile(r"\s*(?:\w+=|(?:cp|mv|install|cat|tee|sed|patch)\s)")
_STEP = re.compile(r"(?m)^(?:bash|sh|python3?) +(/\S+) *$")


def fit(root: Path) -> Fit:
    files = (_FILE, "instruction.md", "tests/test.sh")
    steps = (root / _FILE).is_file() and (root / "steps").is_dir()
    return Fit.BY_LAUNCHER if steps or all((root / f).is_file() for f in files) else Fit.NONE


def read(root: Path, config: Path | None) -> ImportedTask:
    settings = common.read_toml(root / _FILE)
    flat = common.flattened(settings)
    built = (root / _DOCKERFILE).is_file()
    if settings.get("steps") or (root / "steps").is_dir():
        raise InputError("It has several steps, and a task of Jumar's has one.")
    for file in common.named(root, "environment/*compose.y*ml"):
        if len(common.read_yaml(file).get("services") or ()) > 1:
            raise InputError(
                f"Its {file.name} has several services, and a trial has one container."
            )
    if not (container := flat.get("environment.docker_image") or (built and _DOCKERFILE)):
        raise InputError(f"It has no {_DOCKERFILE}, and {_FILE} names no `docker_image`.")
    shipped = destinations(root / _DOCKERFILE) if built else {}
    answer = root / "solution/solve.sh"
    script = _HEREDOC.sub(r"\1", common.source(answer)) if answer.is_file() else ""
    places = {f"environment/{path}": shipped[path] for path in _written_by(script, shipped)}
    steps = [found[0] for found in _STEP.finditer(script) if found[1] in shipped.values()]
    beside, notes = (
        {},
        ["The verifier runs the candidate's code, which can read it. Read the diff."],
    )
    if places:
        told = "".join(f"\n- {path} is {place}" for path, place in places.items())
        told = f"You change files, and cannot work in the container. In there:{told}"
    else:
        places, steps = {_OWN_SCRIPT: f"/tmp/{_OWN_SCRIPT}"}, [f"bash /tmp/{_OWN_SCRIPT}"]
        beside[_OWN_SCRIPT] = "#!/bin/bash\n"
        told = f"You cannot work in the container. Write {_OWN_SCRIPT}, which is run there."
        notes.append(f"The reference changes no shipped file, so a candidate is a {_OWN_SCRIPT}.")
    keys, anchors, reading = _objective(settings, gpus=bool(flat.get("environment.gpus")))
    limits = ["verifier.timeout_sec", *["agent.timeout_sec"] * bool(steps)]
    memory = flat.get("environment.memory_mb")
    return ImportedTask(
        keys={
            "goal": f"{common.source(root / 'instruction.md').strip()}\n\n{told}",
            "edit": [*places],
            **keys,
            "container": container,
            "gpus": flat.get("environment.gpus"),
            "ignore": ["solution", _FILE],  # AutoLab's describes the reference's method
        },
        public={
            "run": " && ".join(
                f'cp {shlex.quote(path)} "$JUMAR_OUT/{number}"'
                for number, path in enumerate(places)
            ),
            "score": f"sh {FOLDER}/score.sh",
            "hidden": ["tests"],
            "timeout": f"{sum(flat.get(limit) or 600 for limit in limits):.0f}s",
            "memory": memory and f"{memory}MB",
        },
        tables={"anchors": anchors, "bench": {"family": flat.get("metadata.domain")}},
        files={
            "score.sh": _scorer(places, steps, reading),
            "reward.awk": common.shipped("harbor_reward.awk"),
        },
        beside=beside,
        left_behind=("solution",),
        not_honoured={name: why for name, why in _NOT_HONOURED.items() if flat.get(name)},
        notes=notes,
    )


_NOT_HONOURED = {
    "agent.timeout_sec": "Give `jumar run --time`.",
    "environment.cpus": "A trial has its slot's cores; see --workers.",
    "environment.allow_internet": "Trials have no network, unless you set network = true.",
    "environment.network_mode": "Trials have no network, unless you set network = true.",
    "environment.env": "Name variables in `env`.",
    "verifier.env": "Name variables in `env`.",
    "verifier.user": "Commands run as the container's root.",
    "verifier.environment_mode": "The verifier runs where the candidate's files are.",
}


def _written_by(script: str, shipped: dict[str, str]) -> list[str]:
    """The shipped files that the reference solution replaces or edits."""
    lines = "\n".join(filter(_WRITES.match, script.replace("\\\n", " ").split("\n")))
    lines = re.sub(r"(?i)\S*solution\S*/\S+", "", lines)
    return [
        path
        for path, place in shipped.items()
        if re.search(rf"[/\s]{re.escape(posixpath.basename(place))}(?![\w.])", lines)
    ]


def _objective(
    settings: dict[str, Any], *, gpus: bool
) -> tuple[dict[str, Any], dict[str, Any], dict[str, object]]:
    """The task's keys, its anchors, and how to read its score.

    AutoLab clips `reward`, so that every start scores 0. The raw number guides a search better.
    """
    if "optimization" not in settings:
        keys = {"metric": "reward", "direction": "max", "exact": True}
        return keys, {"uninformative": -1.0, "optimum": 1.0}, {"name": "reward"}
    metric, word, start, best = (
        common.setting(settings, f"optimization.{name}", _FILE)
        for name in ("metric", "direction", "baseline.score", "reference.score")
    )
    if not all(isinstance(score, int | float) for score in (start, best)):
        raise InputError(f"The scores in {_FILE} must be numbers.")
    way = common.direction(word, _FILE)
    timed = names_speed(str(metric), way)
    keys = {"metric": metric, "direction": way, "exclusive": timed}
    keys |= {"noise": "reruns"} if timed or gpus else {"exact": True}
    worst = math.inf if way == "min" else 0.0 if start > 0 else start - abs(best - start)
    reading = {"name": metric, "sign": 1 if way == "max" else -1, "baseline": start}
    return keys, {"uninformative": float(worst), "optimum": float(best), "beatable": True}, reading


def _scorer(places: dict[str, str], steps: list[str], reading: dict[str, object]) -> str:
    lines = ["set -e", 'here="$PWD"']
    for number, place in enumerate(places.values()):
        lines.append(f'cat "$JUMAR_OUT/{number}" > {shlex.quote(place)}')
    lines += ['cd "$JUMAR_WORKDIR"', *(f"{step} >&2" for step in steps)]
    given = " ".join(f"-v {shlex.quote(f'{name}={value}')}" for name, value in reading.items())
    return "\n".join(
        [
            "# Puts a candidate's files in their places, and runs the task's verifier.",
            *lines,
            "rm -rf /tests /logs/verifier && mkdir -p /logs/verifier",
            'cp -RL "$here/tests" /tests',
            "bash /tests/test.sh >&2 || true",
            f'awk {given} -f "$here/{FOLDER}/reward.awk"\n',
        ]
    )


IMPORTER = Importer("Harbor", "task.toml, instruction.md and tests/test.sh", fit, (), read, "tasks")
