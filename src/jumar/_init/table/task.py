"""A whole sealed task, from a table and the column to predict."""

import csv
import io
import json
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from jumar._arrays import Indices
from jumar._init.files import NewTask, as_glob, template
from jumar._init.table.column import Column
from jumar._init.table.examples import ROLES, Examples, Request, make_examples
from jumar._init.templates.score import score
from jumar._kernel.errors import InputError
from jumar._kernel.task import Aggregate, Direction
from jumar._project.config import FILE_NAME
from jumar._secrets.files import is_private
from jumar._text import toml

_POSITIVE = ("1", "true", "yes", "y", "positive", "pos")
_ROWS_AT_ONCE = 20_000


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
    "auc": Metric(True, "max", "mean", 1.0, "the largest area under the ROC curve"),
    "f1": Metric(True, "max", "mean", 1.0, "the highest F1 of the likeliest class"),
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
    metric = metric and metric.lower().replace("roc_", "").replace("auroc", "auc")
    if metric and metric not in METRICS:
        raise InputError(f"With --data, --metric is one of {', '.join(METRICS)}, not {metric!r}.")
    if positive is not None and metric not in ("auc", "f1"):
        raise InputError("--positive goes with --metric auc or f1.")
    classify, roles = METRICS[metric].classify if metric else None, dict(map(_role, column or ()))
    examples = make_examples(Request(data, target, group, time, sheet, roles, classify, seed or 0))
    metric = metric or ("rmse" if examples.target.kind == "number" else "log_loss")
    if metric in ("auc", "f1"):
        positive = _positive(examples, metric, positive)
    split = (
        f"{'later ' * bool(time)}rows of other groups"
        if group
        else "later rows"
        if time
        else "other rows"
    )
    files = {
        **{name: template(name) for name in ("model.py", "run.py", "score.py")},
        **dict(_split_files(examples, positive)),
        FILE_NAME: _config(folder.resolve(), data.resolve(), examples, metric, positive, split),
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
        {c.name: c.kind for c in examples.inputs} | dict.fromkeys(examples.left_out, "ignore"),
    )


def _role(flag: str) -> tuple[str, str]:
    name, _, role = flag.rpartition("=")
    if not name or role.strip().lower() not in ROLES:
        raise InputError(
            f"--column takes NAME=ROLE, not {flag!r}. The roles are {', '.join(ROLES)}."
        )
    return name, role.strip().lower()


def _positive(examples: Examples, metric: str, named: str | None) -> str | None:
    """The class that is looked for; None to average over all of them."""
    target = examples.target
    counts = Counter(target.cells)
    if named is not None and named not in counts:
        raise InputError(f"{target.name} has no class {named!r}, only: {', '.join(counts)[:300]}.")
    if named is None and len(counts) == 2:
        usual = (label for label in counts if label.casefold() in _POSITIVE)
        named = next(usual, counts.most_common()[-1][0])
        examples.notes.append(
            f"{metric} looks for the class {named!r}. To change that: --positive."
        )
    elif named is None:
        examples.notes.append(f"{metric} is averaged over the classes. To pick one: --positive.")
    for name in ("public", "sealed"):
        found = {*target.at(examples.splits[name])}
        if len(found) < 2 or (named is not None and named not in found):
            raise InputError(
                f"The {name} rows would have only {', '.join(found)[:300]} as {target.name}, so "
                f"{metric} cannot be computed. Add data, or split it in another way."
            )
    return named


def _split_files(examples: Examples, positive: str | None) -> Iterator[tuple[str, str | bytes]]:
    target, inputs = examples.target, examples.inputs
    columns: dict[str, Any] = {"target": target.name, "inputs": {c.name: c.kind for c in inputs}}
    if target.kind == "category":
        columns["classes"] = sorted(set(target.cells))
    sought = {} if positive is None else {"positive": positive}
    yield "splits/columns.json", json.dumps(columns | sought, indent=2, ensure_ascii=False) + "\n"
    yield "splits/train.csv", _csv([*inputs, target], examples.splits["train"])
    for name in ("public", "sealed"):
        rows = examples.splits[name]
        truth: dict[str, Any] = {"labels": target.at(rows), **sought}
        # Numbered afresh, since a unit's own number is a place in the source file.
        numbers: dict[int, int] = {}
        groups = [numbers.setdefault(unit, len(numbers)) for unit in examples.units[rows].tolist()]
        if len(numbers) < len(rows):
            truth["groups"] = [f"{name}-{group}" for group in groups]
        yield f"splits/{name}.csv", _csv(inputs, rows)
        yield f"splits/{name}_labels.json", json.dumps(truth) + "\n"


def _csv(columns: list[Column], rows: Indices) -> bytes:
    with io.TextIOWrapper(data := io.BytesIO(), "utf-8", newline="") as text:
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(column.name for column in columns)
        for some in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
            writer.writerows(zip(*(column.at(some) for column in columns), strict=True))
        text.flush()
        return data.getvalue()


def _config(
    folder: Path, data: Path, examples: Examples, name: str, positive: str | None, split: str
) -> str:
    metric, splits = METRICS[name], examples.splits
    sought = "" if positive is None else f" for the class {positive}"
    goal = (
        f"Predict {examples.target.name} from the other columns, with {metric.aim}{sought}. "
        f"There are {len(splits['train']):,} rows to train on, and the score is on {split}. "
        "Any method will do, with numpy, scipy and scikit-learn. Keep the signature of "
        "`fit_predict`, and take all randomness from `seed`."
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
        uninformative=_guessing(examples, name, positive),
        optimum=metric.optimum,
    )


def _all_but(folder: Path, source: Path | None) -> Iterator[str]:
    """A copy of the table may be sorted, zipped or a spreadsheet, so no file is trusted."""
    way = [source, *source.parents] if source else [Path()]
    for place in way:
        for path in sorted((folder / place).glob("*")):
            if (inner := path.relative_to(folder)) not in way and not is_private(path.name):
                yield inner.as_posix()


def _guessing(examples: Examples, metric: str, positive: str | None) -> float:
    train, sealed = (examples.target.at(examples.splits[name]) for name in ("train", "sealed"))
    guess: Any
    if METRICS[metric].classify:
        guess = {label: count / len(train) for label, count in Counter(train).items()}
        guess = {positive: 1} if metric == "f1" and positive is not None else guess
    else:
        guess = float(np.mean(train) if metric == "rmse" else np.median(train))
    try:
        return float(score(metric, [guess] * len(sealed), sealed, positive)[metric])
    except ValueError:
        raise InputError(f"{examples.target.name} has numbers past 1e50. Rescale it.") from None
