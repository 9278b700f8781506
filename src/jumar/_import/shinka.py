"""Reading a ShinkaEvolve task. Its settings are in a launch script, a YAML file, or both."""

import ast
import re
import shlex
from pathlib import Path
from typing import Any

from jumar._import import common
from jumar._import.common import Fit, ImportedTask, Importer
from jumar._import.literals import UNKNOWN, Script
from jumar._kernel.errors import InputError

NAME = "ShinkaEvolve"
_PROGRAMS = ("initial.py", "initial.*")
_HELPERS = ("run_shinka_eval", "load_program", "save_json_results")
_STAND_INS = dict.fromkeys(("shinka.core", "shinka.core.wrap_eval"), _HELPERS)
_SECTIONS = {"EvolutionConfig": "evo", "JobConfig": "job", "DatabaseConfig": "db", "Runner": ""}
_OWN_PYTHON = "Name that environment's interpreter as `python` in jumar.toml."
_REASONS = {
    r"evo\.num_generations": common.OWN_LENGTH,
    r"evo\.max_api_costs": "Give `jumar run --cost`.",
    r"evo\.(\w*llm_\w*|embedding_model)": common.OWN_MODEL,
    r"max_evaluation_jobs": "Give `jumar run --workers`.",
    r"job\.(conda_env|activate_script|python_executable)": _OWN_PYTHON,
    r"job\..*|evo\.job_type": "Trials run on this machine, with the limits in jumar.toml.",
}
_HELPER_REASONS = {
    "early_stop_method": "Every run is made, so a score may differ from one that stopped early.",
    "run_workers": "The runs are made one after another, in one process.",
    "plotting_fn": "No plots are drawn.",
}


def fit(root: Path) -> Fit:
    if _launchers(root) or _files_of_settings(root):
        return Fit.BY_LAUNCHER
    if not common.named(root, *_PROGRAMS):
        return Fit.NONE
    return Fit.BY_NAMES if (root / "evaluate.py").is_file() else Fit(bool(_evaluators(root)))


def _launchers(root: Path) -> list[Path]:
    here = common.holding(root, r"EvolutionConfig\(", "run_evo.py", "*.py")
    below = [] if here else common.holding(root, r"EvolutionConfig\(", "*/*.py")
    return here or below * (len(below) == 1)  # several are several tasks


def _files_of_settings(root: Path) -> list[Path]:
    sections = r"(?m)^(?:evo|(?:evo|job|db)_config):"
    here = common.holding(root, sections, "*.yaml", "*.yml")
    return here or common.holding(root, sections, "conf*/*.y*ml", "conf*/task/*.y*ml")


def _evaluators(root: Path) -> list[Path]:
    return common.holding(root, r"""["']--program_path["']""", "*.py", "*/*.py")


def read(root: Path, config: Path | None) -> ImportedTask:
    notes: list[str] = []
    settings = _settings(root, config, notes)
    not_honoured: dict[str, str] = {}

    def take(name: str, kind: Any, remedy: str) -> Any:
        value = settings.pop(name, None)
        parts = value.values() if isinstance(value, dict) else ()
        if value is None or (isinstance(value, kind) and UNKNOWN not in parts):
            return value
        not_honoured[name] = f"Its value cannot be read without running code. {remedy}"
        return None

    def file(name: str) -> Path | None:
        path = take(name, str | Path, "Check `edit` and `run`.")
        if not (found := common.ending_in(root, path or "")) and path:
            not_honoured[name] = "There is no such file in this folder. Check `edit` and `run`."
        return found

    program = file("evo.init_program_path") or common.first(
        common.named(root, *_PROGRAMS) or common.with_markers(root),
        notes,
        "Change `edit` and `run`.",
    )
    # Under Hydra, the settings name a function, and Shinka's own script calls that.
    module, _, function = str(settings.pop("evaluate_function._target_", "")).rpartition(".")
    if called := common.ending_in(root, f"{module.replace('.', '/')}.py"):
        for name in ("program_path", "results_dir"):
            settings.pop(f"evaluate_function.{name}", None)
        settings.pop("job.eval_program_path", None)
    evaluator = (
        called
        or file("job.eval_program_path")
        or common.first(
            common.named(root, "evaluate.py") or _evaluators(root), notes, "Change `run`."
        )
    )
    if not program or not evaluator:
        what, key = ("evaluator", "eval") if program else ("program", "init")
        raise InputError(
            f"This looks like a task of {NAME}, but its {what} was not found in {root}. Set "
            f"`{key}_program_path` to a file in this folder, as plain text."
        )
    edit, script = (path.relative_to(root).as_posix() for path in (program, evaluator))
    command = ["python", common.RUNNER]
    if take("evo.use_text_feedback", bool, "Text feedback is shown.") is False:
        command.append("--no-text-feedback")
    command += [*[f"--function={function}"] * bool(called), edit, script]
    extra = take("job.extra_cmd_args", dict, "Add them to `run`, or scores may be wrong.") or {}
    for name in [name for name in settings if called and name.startswith("evaluate_function.")]:
        not_honoured[name] = "The function gets only its two paths, so scores may be wrong."
        del settings[name]
    command += [word for name, value in extra.items() for word in (f"--{name}", str(value))]
    goal = take("evo.task_sys_msg", str, "Write it as `goal`.")
    if not goal:
        notes.append("No description was found in `task_sys_msg`. Write one as `goal`.")
    timeout = _timeout(take("job.time", str | int, "Set `timeout` under [public]."))

    files = {"run.py": common.shipped("shinka_run.py")}
    if more := common.beyond(root, "shinka", _STAND_INS, evaluator):
        notes.append(common.needs_the_tool(more, NAME))
    else:
        files["shinka/__init__.py"] = ""
        files["shinka/core/__init__.py"] = f"from .wrap_eval import {', '.join(_HELPERS)}\n"
        files["shinka/core/wrap_eval.py"] = common.shipped("shinka_core.py")
        for name, reason in _HELPER_REASONS.items():
            if re.search(rf"\b{name}\s*=(?!\s*None)", common.source(evaluator)):
                not_honoured[f"run_shinka_eval.{name}"] = reason
    timed = common.reads_a_clock(evaluator)
    # The results of ShinkaEvolve's own runs hold private metrics.
    runs = {p.parent for depth in ("*", "*/*", "*/*/*") for p in root.glob(f"{depth}/gen_0")}
    return ImportedTask(
        keys={
            "goal": goal,
            "edit": [edit],
            "metric": "combined_score",
            "direction": "max",
            "ignore": sorted(run.relative_to(root).as_posix() for run in runs),
            "exclusive": timed or None,
        },
        public={"run": shlex.join(command), "timeout": timeout},
        files=files,
        not_honoured=not_honoured | common.reasons(settings, _REASONS),
        notes=[*notes, *common.common_notes(root, program, timed=timed)],
        comments=common.OFFERS,
    )


def _settings(root: Path, config: Path | None, notes: list[str]) -> dict[str, Any]:
    """By `evo.NAME`, `job.NAME` and `db.NAME`. The script's override the YAML file's."""
    remedy = "To choose, import that file's path."
    scripts = _launchers(root)
    if config and config.suffix == ".py":
        scripts, config = [config], None
    launcher = common.first(scripts, notes, remedy)
    text = common.source(launcher) if launcher else ""
    if not config and (not launcher or re.search("(?i)ya?ml", text)):
        files = common.holding(root, r"(?m)^(?:evo|job|db)(?:_config)?:", "*.yaml", "*.yml")
        files = files or _files_of_settings(root)
        config = common.first(sorted(files, key=lambda path: path.name not in text), notes, remedy)
    settings = common.flattened(common.read_yaml(config)) if config else {}
    settings = {
        re.sub(r"^(?:distributed_)?(evo|job|db)_config\.", r"\1.", k): v
        for k, v in settings.items()
    }
    if launcher:
        for name, value in _in_script(Script(launcher)).items():
            if name.endswith("**"):
                if not config:
                    notes.append(f"{launcher.name} passes settings with **, which were not read.")
            else:
                settings[name] = value
    return settings


def _in_script(script: Script) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for ending, section in _SECTIONS.items():
        for call in script.calls(ending, *["eval_program_path"] * (section == "job")):
            for name, value in call.items():
                dotted = f"{section}.{name}".lstrip(".")
                if not name.endswith("_config"):  # of two that differ, either might hold
                    found[dotted] = value if found.get(dotted, value) == value else UNKNOWN
    for target, value in script.assignments():
        # As in config["evo_config"]["task_sys_msg"] = text, or job_config.time = limit.
        place = re.search(r"\b(evo|job|db)(?:_config)?\W+(\w+)\W*$", ast.unparse(target))
        if place:
            found[f"{place[1]}.{place[2]}"] = script.value(value)
    return found


def _timeout(time: str | int | None) -> str | None:
    """YAML reads an unquoted 1:30:00 as that many seconds."""
    if not isinstance(time, str):
        return f"{time}s" if time else None
    if not (clock := re.fullmatch(r"(\d+):(\d+):(\d+)", time)):
        raise InputError(f"The job's `time` is {time!r}. ShinkaEvolve needs it as hh:mm:ss.")
    return f"{3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3])}s"


IMPORTER = Importer(
    NAME,
    "evaluate.py and initial.*, or a launch script that names others",
    fit,
    (*common.YAML, ".py"),
    read,
)
