"""Reading a task of AI4AI-Bench (arXiv 2608.20318): its phases become a task's commands."""

import json
import math
import os
from pathlib import Path
from typing import Any

from jumar._import import common
from jumar._import.common import RUNNER, Fit, ImportedTask, Importer
from jumar._import.literals import UNKNOWN, Script
from jumar._kernel.errors import InputError

_FILE, _STORE, _EXPLORATIONS = "task.toml", "AI4AI_ASSET_STORE", 8
_RESERVED_SECONDS = 600
"""Their trainers are told to stop this long before the container is."""
_ANCHORS = {
    "openr1_code_livecodebench": (0.0, 1.0),
    "ragen_sokoban_grpo": (0.0, 1.0),
    "opd_math_1p5b": (0.0, 1.0),
    "ultrafeedback_bt_rm_rewardbench": (50.0, 100.0),
    "dpo_preference_alignment": (0.0, 1.0),
    "ddpo_sd15_aesthetic": (-12.76, 23.23),
    "openunlearning_tofu_npo_llama3p2_1b": (0.0, 2.08),
    "digress_qm9_graph_diffusion": (math.inf, 0.0),
    "model_soup_clip_imagenetv2": (0.0, 1.0),
    "owl_wanda_opt6p7b_70pct": (math.inf, 1.0, "log"),
}
"""The paper's; the checkout has none."""
_TOLD = (
    "\n\nYou change the files in solution/, which are laid over /workspace. You cannot work in the "
    "container, so pass over the commands above. Each trial runs run.sh with "
    "MAX_WALL_TIME_SECONDS={seconds}, and gives its last checkpoint to fast_eval.sh. Your pick is "
    "then trained again from scratch, in full, and scored by the final evaluator."
)


def fit(root: Path) -> Fit:
    files = (_FILE, "declaration.py", "instruction.md", "solution/run.sh")
    return Fit.BY_LAUNCHER if all((root / name).is_file() for name in files) else Fit.NONE


def read(root: Path, config: Path | None) -> ImportedTask:
    settings = common.read_toml(root / _FILE)

    def need(name: str) -> Any:
        return common.setting(settings, name, _FILE)

    script = Script(root / "declaration.py")
    explore, retrain, score = (_phase(script, name) for name in ("explore", "retrain", "score"))
    store = os.environ.get(_STORE)
    assets = os.path.abspath(Path(store, root.name)) if store else "assets"
    full, limit = need("x-ai4ai.formal.retrain_budget_sec"), need("x-ai4ai.formal.artifact_limit")
    brief = min(full, need("agent.timeout_sec") // _EXPLORATIONS)
    seconds = {"public": brief, "sealed": max(full - _RESERVED_SECONDS, min(full, 600))}
    final = need("metadata.final_metric"), common.direction(need("metadata.final_direction"), _FILE)
    protocol = {
        "assets": assets,
        "seconds": seconds,
        "fast_metric": need("metadata.fast_metric"),
        "final_metric": final[0],
        "final_direction": final[1],
        "artifact_limit": limit,
        "validated": root.name if script.calls("checkpoint_validation_phase") else None,
        "explore": explore,
        "retrain": retrain,
        "score": score,
    }

    def beyond_training(phase: dict[str, Any]) -> list[str]:
        return [f"{assets}/{name}" for name in phase["assets"] if name not in retrain["assets"]]

    memory = settings["environment"].get("memory_mb") if need("environment.image") else None
    known = _ANCHORS.get(root.name) or ((0.0, 1.0) if final[1] == "max" else (math.inf, 0.0))
    notes = [
        f"Its assets must be in {'$' + _STORE + '/TASK' if store else 'its folder assets/'}, as "
        f"tools/prepare_assets.py makes them. For another place, set {_STORE} and import again.",
        "A verdict retrains both sides three times, in full. Their own score has one run.",
    ]
    if root.name not in _ANCHORS:
        notes.append("The paper has no anchors for this task. Check the guesses under [anchors].")
    return ImportedTask(
        keys={
            "goal": common.source(root / "instruction.md").strip() + _TOLD.format(seconds=brief),
            "edit": ["solution"],
            "metric": protocol["fast_metric"],
            "direction": common.direction(need("metadata.fast_direction"), _FILE),
            "container": need("environment.image"),
            "gpus": settings["environment"].get("gpus"),
            "share": [f"{assets}/{name}" for name in retrain["assets"]],
        },
        public={
            "run": f"python3 {RUNNER} train",
            "score": f"python3 {RUNNER} fast",
            "hidden": beyond_training(explore),
            "timeout": f"{max(2 * brief + _RESERVED_SECONDS, score['timeout_sec'])}s",
            "memory": memory and f"{memory}MB",
        },
        tables={
            "sealed": {
                "score": f"python3 {RUNNER} final",
                "metric": final[0],
                "direction": final[1],
                "hidden": beyond_training(score),
                "timeout": f"{max(full, 2 * limit * score['timeout_sec'])}s",
            },
            "budget": {"trials": _EXPLORATIONS},
            "verdict": {"pairs": 3},
            "anchors": dict(zip(("uninformative", "optimum", "transform"), known, strict=False)),
        },
        files={
            "run.py": common.shipped("ai4ai_run.py"),
            "protocol.json": json.dumps(protocol, indent=2) + "\n",
        },
        not_honoured={
            "agent.timeout_sec": f"It is spent as {_EXPLORATIONS} trials of equal length.",
            "environment.gpu_types": "Any GPU is used, so scores may differ from the paper's.",
            "/workspace": "Only the files of solution/ may change, not the image's other files.",
        },
        notes=notes,
    )


def _phase(script: Script, name: str) -> dict[str, Any]:
    given = next((one for one in script.calls("Phase") if one.get("name") == name), None)
    if not given:
        raise InputError(f"declaration.py has no phase `{name}`.")
    defaults = {"mounts": (), "exports": {}, "reserve_sec": 0, "checkpoint_payload": "."}
    keys = ("command", "timeout_sec", *defaults)
    phase: dict[str, Any] = {key: (defaults | given).get(key, UNKNOWN) for key in keys}
    unknown = [key for key, value in phase.items() if value is UNKNOWN]
    if unknown or UNKNOWN in phase["exports"].values():
        what = unknown[0] if unknown else "exports"
        raise InputError(f"`{what}` of the phase `{name}` cannot be read without running it.")
    mounts = [mount for mount in phase.pop("mounts") if mount[0].startswith("asset:")]
    return phase | {"assets": {mount[0].removeprefix("asset:"): mount[1] for mount in mounts}}


_SIGNS = "task.toml, declaration.py and solution/run.sh"
IMPORTER = Importer("AI4AI-Bench", _SIGNS, fit, (), read, "tasks")
