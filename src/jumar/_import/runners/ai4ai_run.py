"""Runs one phase of an AI4AI-Bench task, in its own container: `train`, `fast` or `final`."""

from __future__ import annotations

import json
import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

PROTOCOL = json.loads(Path(__file__).with_name("protocol.json").read_text())
HARNESS, OUT, KEPT = Path("/opt/harness"), Path("/out"), Path(os.environ["JUMAR_OUT"])


def link(place: Path, target: Path) -> None:
    if place.is_dir() and not place.is_symlink():
        shutil.rmtree(place)
    place.parent.mkdir(parents=True, exist_ok=True)
    place.unlink(missing_ok=True)
    place.symlink_to(target.absolute())


def enter(phase: str) -> None:
    """Links stand where their orchestrator has mounts."""
    for name, place in PROTOCOL[phase]["assets"].items():
        link(Path(place), Path(PROTOCOL["assets"], name))
    Path("/logs/verifier").mkdir(parents=True, exist_ok=True)
    new_out("out")


def new_out(name: str) -> None:
    (folder := Path(os.environ["TMPDIR"], name)).mkdir()
    link(OUT, folder)


def checkpoints(folder: Path) -> list[Path]:
    """The highest number first."""
    found = [path for path in folder.glob("checkpoint-*") if path.name[11:].isdigit()]
    return sorted(found, key=lambda path: -int(path.name[11:]))


def payload(checkpoint: Path) -> Path:
    return checkpoint / str(PROTOCOL["retrain"]["checkpoint_payload"])


def train() -> None:
    enter("retrain")
    phase, split = PROTOCOL["retrain"], os.environ["JUMAR_SPLIT"]
    shutil.copytree("solution", "/workspace", dirs_exist_ok=True)
    seconds = PROTOCOL["seconds"][split]
    reserve = min(phase["reserve_sec"], seconds // 4)
    clock = {"MAX_WALL_TIME_SECONDS": str(seconds), "DEADLINE_RESERVE_SECONDS": str(reserve)}
    variables = {**os.environ, **clock, **phase["exports"]}
    if status := subprocess.call(phase["command"], cwd="/workspace", env=variables):
        sys.exit(status)
    if not (made := checkpoints(OUT / "checkpoints")):
        sys.exit("run.sh left no /out/checkpoints/checkpoint-<progress>.")
    for checkpoint in made[:1] if split == "public" else made:
        shutil.copytree(checkpoint, KEPT / checkpoint.name)


def fast() -> None:
    enter("explore")
    command = ["bash", str(HARNESS / "fast_eval.sh"), str(payload(checkpoints(KEPT)[0]))]
    done = subprocess.run(command, cwd="/workspace", stdout=subprocess.PIPE, text=True, check=False)
    starts = [found.start() for found in re.finditer(r"(?m)^\{", done.stdout)]
    if done.returncode or not starts:
        sys.exit(f"{done.stdout}fast_eval.sh gave no result.")
    result, name = (
        json.JSONDecoder().raw_decode(done.stdout, starts[-1])[0],
        PROTOCOL["fast_metric"],
    )
    keys = [name, "score", result.get("metric"), *(k for k in result if name.startswith(f"{k}_"))]
    if not (numbers := [result[key] for key in keys if is_number(result.get(key))]):
        sys.exit(f"{done.stdout}fast_eval.sh gave no {name}.")
    print(json.dumps({name: numbers[0], "feedback": json.dumps(result)}))


def final() -> None:
    """The best of the highest-numbered checkpoints that are valid."""
    enter("score")
    scores, accepted, name = [], 0, PROTOCOL["final_metric"]
    for checkpoint in checkpoints(KEPT):
        if accepted == PROTOCOL["artifact_limit"]:
            break
        link(Path("/ckpt"), payload(checkpoint))
        new_out(checkpoint.name)
        if not loads():
            continue
        accepted += 1
        subprocess.call(PROTOCOL["score"]["command"], cwd="/workspace", stdout=sys.stderr)
        summary = json.loads((OUT / "summary.json").read_text())
        if summary.get("status") not in ("invalid", "rejected"):
            broke = summary.get("status") in ("error", "failed", "incomplete")
            if broke or summary.get("metric") != name or not is_number(summary.get("score")):
                sys.exit(f"The final evaluator gave no {name} for {checkpoint.name}.")
            scores.append(summary["score"])
    if not scores:
        sys.exit("No checkpoint is valid.")
    print(json.dumps({name: (max if PROTOCOL["final_direction"] == "max" else min)(scores)}))


def loads() -> bool:
    if not PROTOCOL["validated"]:
        return True
    command = ["python3", str(HARNESS / "validate_checkpoint.py"), "--task", PROTOCOL["validated"]]
    command += ["--checkpoint", "/ckpt", "--assets", "/assets", "--output", "/out/validation.json"]
    subprocess.call(command, cwd="/workspace", stdout=sys.stderr)
    return bool(json.loads((OUT / "validation.json").read_text()).get("status") == "valid")


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


if __name__ == "__main__":
    {"train": train, "fast": fast, "final": final}[sys.argv[1]]()
