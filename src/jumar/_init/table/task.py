"""A whole sealed task, from a table and the column to predict."""

import csv
import io
import json
import statistics
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jumar._init.files import NewTask, as_glob, template
from jumar._init.table.columns import Column
from jumar._init.table.examples import Examples, make_examples
from jumar._init.templates.score import score
from jumar._kernel.errors import InputError
from jumar._kernel.task import Aggregate, Direction
from jumar._project.config import FILE_NAME
from jumar._secrets.files import is_private
from jumar._text import toml


@dataclass(frozen=True)
class Metric:
    classify: bool
    direction: Direction
    aggregate: Aggregate
    optimum: float
    aim: str


METRICS = {
    "rmse": Metric(False, "min", "root_mean", 0.0, "the lowest root mean squared error"),
    "mae": Metric(False, "min", "mean", 0.0, "the lowest mean absolute error"),
    "log_loss": Metric(True, "min", "mean", 0.0, "the lowest log loss"),
    "accuracy": Metric(True, "max", "mean", 1.0, "the highest accuracy of the likeliest class"),
}


def draft_table(
    folder: Path,
    data: Path,
    target: str,
    *,
    group: str | None = None,
    time: str | None = None,
    metric: str | None = None,
    column: list[str] | None = None,
    positive: str | None = None,
    sheet: str | None = None,
    seed: int | None = None,
) -> NewTask:
    if group and time:
        raise InputError("Give --group or --time, not both.")
    if metric and metric not in METRICS:
        raise InputError(
            f"With --data, --metric is one of {', '.join(METRICS)}, not {metric!r}. Each of those "
            "scores every row, which the verdict needs; AUC and F1 do not."
        )
    classify = METRICS[metric].classify if metric else None
    examples = make_examples(data, target, group, time, classify, seed or 0)
    metric = metric or ("rmse" if examples.target.kind == "number" else "log_loss")
    split = "later rows" if time else "rows of other groups" if group else "other rows"
    files = {
        **{name: template(name) for name in ("model.py", "run.py", "score.py")},
        **dict(_split_files(examples)),
        FILE_NAME: _config(folder.resolve(), data.resolve(), examples, metric, split),
    }
    rows = {name: len(rows) for name, rows in examples.splits.items()}
    return NewTask(
        files,
        ["model.py"],
        "python run.py splits/public.csv",
        metric,
        METRICS[metric].direction,
        examples.notes,
        {**rows, "dropped": examples.dropped},
        examples.left_out,
    )


def _split_files(examples: Examples) -> Iterator[tuple[str, str]]:
    target, inputs = examples.target, examples.inputs
    columns: dict[str, Any] = {"target": target.name, "inputs": {c.name: c.kind for c in inputs}}
    if target.kind == "category":
        columns["classes"] = sorted(set(target.values))
    yield "splits/columns.json", json.dumps(columns, indent=2, ensure_ascii=False) + "\n"
    yield "splits/train.csv", _csv([*inputs, target], examples.splits["train"])
    for name in ("public", "sealed"):
        rows = examples.splits[name]
        truth: dict[str, Any] = {"labels": [target.values[row] for row in rows]}
        # Numbered afresh, since a unit's own number is a place in the source file.
        numbers: dict[int, int] = {}
        groups = [numbers.setdefault(examples.units[row], len(numbers)) for row in rows]
        if len(numbers) < len(rows):
            truth["groups"] = [f"{name}-{group}" for group in groups]
        yield f"splits/{name}.csv", _csv(inputs, rows)
        yield f"splits/{name}_labels.json", json.dumps(truth) + "\n"


def _csv(columns: list[Column], rows: list[int]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(column.name for column in columns)
    writer.writerows([column.values[row] for column in columns] for row in rows)
    return text.getvalue()


def _config(folder: Path, data: Path, examples: Examples, name: str, split: str) -> str:
    metric, splits = METRICS[name], examples.splits
    goal = (
        f"Predict {examples.target.name} from the other columns, with {metric.aim}. There are "
        f"{len(splits['train']):,} rows to train on, and the score is on {split}. Any method will "
        "do, with numpy, scipy and scikit-learn. Keep the signature of `fit_predict`, and take "
        "all randomness from `seed`."
    )
    # Hidden rather than ignored, so that Jumar tests the seal on it and refuses later copies.
    inner = data.relative_to(folder) if data.is_relative_to(folder) else None
    source = inner if inner and not any(map(is_private, inner.parts)) else None
    hidden = ["splits/sealed_labels.json", *([as_glob(source.as_posix())] if source else [])]
    return template("table.toml.txt").format(
        goal=toml(goal),
        metric=name,
        direction=metric.direction,
        aggregate=metric.aggregate,
        python=toml(sys.executable),
        ignore=toml([as_glob(path) for path in _all_but(folder, source)]),
        public=len(splits["public"]),
        sealed=len(splits["sealed"]),
        hidden=toml(hidden),
        uninformative=_guessing(examples, name),
        optimum=metric.optimum,
    )


def _all_but(folder: Path, source: Path | None) -> Iterator[str]:
    """A copy of the table may be sorted, zipped or a spreadsheet, so no file is trusted."""
    way = [source, *source.parents] if source else [Path()]
    for place in way:
        for path in sorted((folder / place).glob("*")):
            if (inner := path.relative_to(folder)) not in way and not is_private(path.name):
                yield inner.as_posix()


def _guessing(examples: Examples, metric: str) -> float:
    train, sealed = (
        [examples.target.values[row] for row in examples.splits[name]]
        for name in ("train", "sealed")
    )
    guess: Any
    if METRICS[metric].classify:
        guess = {label: count / len(train) for label, count in Counter(train).items()}
    else:
        guess = statistics.fmean(train) if metric == "rmse" else statistics.median(train)
    try:
        return float(score(metric, [guess] * len(sealed), sealed)[metric])
    except ValueError:
        raise InputError(f"{examples.target.name} has numbers past 1e50. Rescale it.") from None
