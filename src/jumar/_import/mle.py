"""Reading a prepared competition of MLE-bench, with its own grader and leaderboard."""

import csv
import hashlib
import io
import math
import os
import shlex
import sys
from pathlib import Path

from jumar._import import common
from jumar._import.common import FOLDER, Fit, ImportedTask, Importer
from jumar._kernel.errors import InputError

_FILE, _PUBLIC_SHARE, _DATA = "config.yaml", 0.3, "MLEBENCH_DATA_DIR"
_HELPERS = ("grade_helpers.py", "metrics.py", "competitions/utils.py")
_START = '''"""Reads the competition's files from data/, and writes submission.csv."""

import shutil

shutil.copy({sample!r}, "submission.csv")
'''
_TOLD = """

Write solution.py, which reads the competition's files from data/ and writes submission.csv in \
the current folder. You see its score on {share:.0%} of the test rows; the others decide."""


def fit(root: Path) -> Fit:
    return Fit.BY_LAUNCHER if common.holding(root, r"(?m)^\s+grade_fn:", _FILE) else Fit.NONE


def read(root: Path, config: Path | None) -> ImportedTask:
    settings, package = common.read_yaml(root / _FILE), root.parents[1]
    metric, grader, *files = (
        str(common.setting(settings, name, _FILE))
        for name in (
            "grader.name",
            "grader.grade_fn",
            "dataset.answers",
            "dataset.sample_submission",
        )
    )
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    stores = [*map(Path, filter(None, [os.environ.get(_DATA)])), cache / "mle-bench/data"]
    stores += [root.parent, package.parent / "data"]
    if not (store := next((one.resolve() for one in stores if (one / files[0]).is_file()), None)):
        raise InputError(
            f"It is not prepared. Run `mlebench prepare` for it, and set {_DATA} if you give that "
            "a --data-dir."
        )
    answers, sample = (store / name for name in files)
    public = store / str(settings.get("id", root.name)) / "prepared/public"
    if answers.suffix != ".csv" or not sample.is_file() or not sample.is_relative_to(public):
        raise InputError("Jumar needs its answers as CSV, and a public sample submission.")
    scores = _leaderboard(root / "leaderboard.csv")
    way = "min" if scores[0] < scores[-1] else "max"
    key, seen, unseen = _split(answers, sample)
    worst = math.inf if way == "min" else min(*scores, 0.0) - abs(scores[0])
    own = {f"competitions/{root.name}/{file.name}": file for file in root.glob("*.py")}
    own |= {name: package / name for name in _HELPERS if (package / name).is_file()}
    name = metric.replace("-", "_")

    def grading(split: str) -> str:
        words = f"{FOLDER}/grade.py", grader, name, key, f"answers/{split}.csv"
        return shlex.join(["python", *words])

    return ImportedTask(
        keys={
            "goal": common.source(root / "description.md").strip()
            + _TOLD.format(share=_PUBLIC_SHARE),
            "edit": ["solution.py"],
            "metric": name,
            "direction": way,
            "track": ["medal"],
            "share": ["data"],
            "ignore": ["submission.csv", "prepared", "kernels.txt"],
        },
        public={
            "run": 'python solution.py && cp submission.csv "$JUMAR_OUT"',
            "score": grading("public"),
            "hidden": ["answers/public.csv"],
            "timeout": "1h",
        },
        tables={
            "sealed": {"score": grading("sealed"), "hidden": ["answers/sealed.csv"]},
            "anchors": {"uninformative": worst, "optimum": scores[0], "beatable": True},
        },
        files={
            "grade.py": common.shipped("mle_grade.py"),
            "mlebench/__init__.py": "",
            "mlebench/utils.py": common.shipped("mle_utils.py"),
        },
        beside={
            "solution.py": _START.format(sample=f"data/{sample.relative_to(public)}"),
            "answers/public.csv": seen,
            "answers/sealed.csv": unseen,
        },
        copies={f"{FOLDER}/mlebench/{path}": file for path, file in own.items()},
        links={"data": public},
        left_behind=("prepared", "kernels.txt"),
        notes=[
            f"The search sees a score on {_PUBLIC_SHARE:.0%} of the test rows, and the verdict is "
            "on the others. MLE-bench shows its agents none, so do not compare the medals.",
            "`medal` is 3 for gold, 2 for silver, 1 for bronze, and else 0. Your Python needs "
            "pandas, and whatever the grader imports.",
        ],
    )


def _rows(file: Path) -> list[list[str]]:
    csv.field_size_limit(sys.maxsize)  # a mask or a document may be one cell
    return [row for row in csv.reader(io.StringIO(common.source(file), newline="")) if row]


def _leaderboard(file: Path) -> list[float]:
    heads, *rows = (_rows(file) if file.is_file() else []) or [[]]
    if "score" not in heads or len(rows) < 2:
        raise InputError("Its leaderboard.csv has no scores. Run `git lfs pull` in the checkout.")
    try:
        return [float(row[heads.index("score")]) for row in rows]
    except (ValueError, IndexError):
        raise InputError("Its leaderboard.csv has a score that is no number.") from None


def _split(answers: Path, sample: Path) -> tuple[str, str, str]:
    """The column that names a row; and the answers' public and sealed rows, as CSV."""
    (heads, *rows), (asked, *examples) = _rows(answers) or [[]], _rows(sample) or [[]]
    for key in (head for head in asked if head in heads):
        names = [row[heads.index(key)] for row in rows]
        if len({*names}) > len(rows) / 2 and {*names} == {r[asked.index(key)] for r in examples}:
            break
    else:
        raise InputError("No column names the rows of both its answers and its sample submission.")
    order = sorted({*names}, key=lambda name: hashlib.sha256(name.encode()).digest())
    public, texts = {*order[: math.ceil(_PUBLIC_SHARE * len(order))]}, []
    for wanted in (True, False):
        kept = (row for name, row in zip(names, rows, strict=True) if (name in public) == wanted)
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows([heads, *kept])
        texts.append(text.getvalue())
    return key, texts[0], texts[1]


_SIGNS = "a config.yaml with `grade_fn`"
IMPORTER = Importer("MLE-bench", _SIGNS, fit, (), read, "mlebench/competitions")
