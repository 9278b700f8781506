"""Reading an autoresearch repository. Its settings are prose, in program.md."""

import re
from pathlib import Path

from jumar._import import common
from jumar._import.common import Fit, ImportedTask, Importer
from jumar._import.gpu import needs_gpu
from jumar._import.literals import Script
from jumar._kernel.errors import InputError

_FILES = ("program.md", "train.py", "prepare.py")
_PROCEDURE = re.compile(r"## +(Setup|Logging results|The experiment loop)\s*\n", re.IGNORECASE)


def fit(root: Path) -> Fit:
    return Fit.BY_NAMES if all((root / name).is_file() for name in _FILES) else Fit.NONE


def read(root: Path, config: Path | None) -> ImportedTask:
    prose, train, prepare = (common.source(root / name) for name in _FILES)
    metric, direction = _objective(prose, train + prepare)
    sections = re.split(r"(?m)^(?=## )", prose)
    not_honoured = {
        f"program.md: {found[1]}": "Jumar runs the loop, keeps the record, and makes no commits."
        for found in map(_PROCEDURE.match, sections)
        if found
    }
    if re.search(r"(?i)simplicity|soft constraint", prose):
        not_honoured["program.md: simplicity and memory"] = (
            f"The agent is told, but only {metric} is judged. `require` can bound another metric."
        )
    limit = re.search(r"(?i)exceeds (\d+(?:\.\d+)?) (second|minute|hour)", prose)
    share, notes = [], []
    if re.search(r"\.cache\W+autoresearch\b", prepare):
        share.append("~/.cache/autoresearch")
    if re.search(r"(?m)^(?:from|import) kernels\b", train):
        share.append("~/.cache/huggingface")
        notes.append("Trials have no network: run train.py once yourself, to fetch its kernels.")
    notes.insert(0, "Jumar sets nothing up: run `uv sync` and `uv run prepare.py` first.")
    gpu = needs_gpu(Script(root / "train.py"), Script(root / "prepare.py"))
    if "cuda" in train and not gpu:
        notes.append("train.py can do without a GPU, and will see none unless you set gpus = 1.")
    notes.append("train.py keeps its own time budget and prints its own score, so read the diff.")
    return ImportedTask(
        keys={
            "goal": "".join(section for section in sections if not _PROCEDURE.match(section)),
            "edit": ["train.py"],
            "metric": metric,
            "direction": direction,
            "context": ["prepare.py"],
            "ignore": ["results.tsv", "run.log"],
            "share": share,
            "gpus": 1 if gpu else None,
            # Training is for a fixed time, so trials that share a processor would score worse.
            "exclusive": None if gpu else True,
        },
        public={"run": "python train.py", "timeout": limit[1] + limit[2][0] if limit else "10m"},
        not_honoured=not_honoured,
        notes=notes,
    )


def _objective(prose: str, code: str) -> tuple[str, str]:
    for way, name in re.findall(r"(?i)\b(lowest|highest) [`*]*(\w+)", prose):
        if re.search(rf"[\"']{name}:", code):
            return name, "min" if way.lower() == "lowest" else "max"
    if "val_bpb" in code:
        return "val_bpb", "min"
    raise InputError(
        "This looks like an autoresearch repository, but it prints no val_bpb, and program.md does "
        'not ask for the "lowest" or "highest" of a number that it prints. Give the task as flags:'
        '\n  jumar run --edit train.py --eval "python train.py" --metric NAME --minimize'
    )


IMPORTER = Importer("autoresearch", "program.md, train.py and prepare.py", fit, (), read)
