"""Reading an OpenEvolve task."""

import json
import math
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from jumar._import import common
from jumar._import.common import Fit, ImportedTask, Importer
from jumar._import.literals import Script
from jumar._kernel.edits.regions import regions
from jumar._kernel.errors import InputError

NAME = "OpenEvolve"
_PROGRAMS = ("initial_program.py", "initial_program.*", "init_program.*")
_CALLS = {
    "OpenEvolve": ("initial_program_path", "evaluation_file", "config_path"),
    "run_evolution": ("initial_program", "evaluator", "config"),
}
_COMMAND = re.compile(r"openevolve(?:-run(?:\.py)?|\.cli)((?:.*\\\n)*.*)")
_STAND_INS = dict.fromkeys(("openevolve", "openevolve.evaluation_result"), ("EvaluationResult",))
_START_SECONDS = 30
"""For importing the evaluator, which OpenEvolve does not count against a stage."""
_REASONS = {
    "evaluator.use_llm_feedback": "No model grades the code, so scores lack that share.",
    "evaluator.max_retries": "An evaluation that raises is a failed candidate, and is not retried.",
    "evaluator.parallel_evaluations": "Give `jumar run --workers`.",
    "evaluator.memory_limit_mb": "OpenEvolve ignores it too. Set `memory` under [public].",
    "max_code_length": "Jumar does not limit a program's length.",
    "max_iterations": common.OWN_LENGTH,
    "random_seed": "Give `jumar run --seed`.",
    r"llm\..*": common.OWN_MODEL,
}


def fit(root: Path) -> Fit:
    if any(_launches(root, "*.py", "*.sh", "Makefile")):
        return Fit.BY_LAUNCHER
    if (root / "evaluator.py").is_file() and common.named(root, *_PROGRAMS):
        return Fit.BY_NAMES
    return Fit(any(_launches(root, "README*")) or bool(_evaluators(root) and _programs(root)))


def _launches(root: Path, *globs: str) -> Iterator[tuple[Path, Path, Path | None]]:
    """The program, evaluator and settings of each call or command that starts the tool."""
    for path in common.holding(root, "openevolve", *globs):
        lines = (
            re.findall(r"""[^\s"'`=\\]+""", one) for one in _COMMAND.findall(common.source(path))
        )
        calls: list[list[Any]] = list(lines)
        if path.suffix == ".py" and re.search(rf"({'|'.join(_CALLS)})\(", common.source(path)):
            script = Script(path)
            settings = [call.get("path") for call in script.calls("_yaml", "path")]
            settings += [call.get("path") for call in script.calls("load_config", "path")]
            for ending, names in _CALLS.items():
                calls += [
                    [*map(call.get, names), *settings] for call in script.calls(ending, *names)
                ]
        for words in calls:
            named = (common.ending_in(root, word) for word in words if isinstance(word, str | Path))
            files = [file for file in named if file and "openevolve_output" not in file.parts]
            code = [file for file in files if file.suffix not in common.YAML]
            if len(code) == 2 and code[1].suffix == ".py":
                yield code[0], code[1], next((file for file in files if file not in code), None)


def _evaluators(root: Path) -> list[Path]:
    defines = r"(?m)^(?:async )?def evaluate\(\s*\w*(?:path|file|program)"
    return common.named(root, "evaluator.py") or common.holding(root, defines, "*.py", "*/*.py")


def _programs(root: Path) -> list[Path]:
    others = [path for path in common.named(root, "initial*.*") if path.suffix not in common.YAML]
    return common.named(root, *_PROGRAMS) or others or common.with_markers(root)


def read(root: Path, config: Path | None) -> ImportedTask:
    notes: list[str] = []
    usual = (root / "evaluator.py").is_file() and common.named(root, *_PROGRAMS)
    launches = [*_launches(root, "*.py", "*.sh", "Makefile", *["README*"] * (not usual))]
    programs = [*dict.fromkeys(launch[0] for launch in launches)] or _programs(root)
    program = common.first(programs, notes, "Change `edit` and `run`.")
    evaluator = (
        launches[0][1] if launches else common.first(_evaluators(root), notes, "Change `run`.")
    )
    assert program and evaluator
    edit, script = (path.relative_to(root).as_posix() for path in (program, evaluator))
    configs = common.named(root, "config.yaml", "config.yml", "*config*.yaml", "*config*.yml")
    configs = [*dict.fromkeys([*(launch[2] for launch in launches if launch[2]), *configs])]
    configs = configs or common.named(root, "conf*/*.yaml", "conf*/*.yml")
    config = config or common.first(configs, notes, "To choose, import that file's path.")
    settings = common.flattened(common.read_yaml(config)) if config else {}
    if not config:
        notes.append("There is no config*.yaml here, so OpenEvolve's defaults apply.")

    def take(name: str, kind: Any, default: Any) -> Any:
        value = settings.pop(name, None)
        try:
            return default if value is None else TypeAdapter(kind).validate_python(value)
        except ValidationError as error:
            assert config
            raise InputError(f"{config.name}: `{name}`: {error.errors()[0]['msg']}.") from None

    timeout = take("evaluator.timeout", Annotated[float, Field(gt=0, allow_inf_nan=False)], 300)
    command = ["python", common.RUNNER, edit, script, f"--timeout={timeout:.10g}"]
    thresholds = take("evaluator.cascade_thresholds", list[float], [0.5, 0.75, 0.9])
    stages = 1
    if take("evaluator.cascade_evaluation", bool, True):
        command.append(f"--cascade={json.dumps(thresholds, separators=(',', ':'))}")
        stages = len({*re.findall(r"\bevaluate_stage[123]\b", common.source(evaluator))}) or 1
    features = take("database.feature_dimensions", list[str], ["complexity", "diversity"])
    command += [f"--feature={name}" for name in features]
    if (suffix := take("file_suffix", str, ".py")) not in (".py", program.suffix):
        command.append(f"--suffix={suffix}")
    if not take("prompt.include_artifacts", bool, True):
        command.append("--no-artifacts")
    goal = _goal(root, take("prompt.system_message", str, "system_message"), settings)

    files = {"run.py": common.shipped("openevolve_run.py")}
    if more := common.beyond(root, "openevolve", _STAND_INS, evaluator):
        notes.append(common.needs_the_tool(more, NAME))
    else:
        files["openevolve/evaluation_result.py"] = common.shipped("openevolve_result.py")
        files["openevolve/__init__.py"] = "from .evaluation_result import EvaluationResult\n"
    if not goal:
        notes.append("No description was found in `prompt.system_message`. Write one as `goal`.")
    if stages > 1:
        notes.append(
            "As in OpenEvolve, a program below a cascade's threshold keeps that stage's score. "
            "Unlike there, one that breaks in a later stage fails."
        )
    if regions(common.source(program)):
        notes.append("Only lines between EVOLVE-BLOCK markers may change; OpenEvolve allows any.")
    limit = math.ceil(stages * timeout) + _START_SECONDS
    alone = settings.get("evaluator.parallel_evaluations", 1) == 1
    timed = alone and common.reads_a_clock(evaluator)
    if not settings.get("evaluator.use_llm_feedback"):
        settings.pop("evaluator.use_llm_feedback", None)
    return ImportedTask(
        keys={
            "goal": goal,
            "edit": [edit],
            "metric": "combined_score",
            "direction": "max",
            "ignore": ["openevolve_output"],
            "exclusive": timed or None,
        },
        public={"run": shlex.join(command), "timeout": f"{limit}s"},
        files=files,
        not_honoured=common.reasons(settings, _REASONS),
        notes=[*notes, *common.common_notes(root, program, timed=timed)],
        comments=common.OFFERS,
    )


def _goal(root: Path, message: str, settings: dict[str, Any]) -> str:
    """A message may instead be the name of a template."""
    if not re.fullmatch(r"\w+", message):
        return message
    # The folder is relative to wherever OpenEvolve was started, so its end is looked for here.
    parts = Path(str(settings.get("prompt.template_dir") or "")).parts
    for start in range(len(parts)):
        if (template := root.joinpath(*parts[start:], f"{message}.txt")).is_file():
            return common.source(template)
    return "" if message.endswith("system_message") else message


IMPORTER = Importer(
    NAME,
    "evaluator.py and initial_program.*, or a launch script that names others",
    fit,
    common.YAML,
    read,
)
