"""The sample logs of lm-evaluation-harness."""

import glob
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from jumar._kernel.errors import InputError
from jumar._proxy.items.formats.cells import score_in
from jumar._proxy.items.formats.logs import Log
from jumar._tables.records import read_records

_FILE_NAME = re.compile(r"(?:samples_)?(?P<task>.+?)(?:_(?P<date>\d{4}-\d\d-\d\dT[\d.:-]+))?")
_NO_METRIC = re.compile(r"doc|target|arguments|(filtered_)?resps|\w+_hash")
_REVISION = re.compile(r"(?:^|,)revision=([^,]+)")


class _LmEvalSample(BaseModel):
    model_config = ConfigDict(extra="allow")

    doc_id: int
    filter: str = "none"
    metrics: list[str] | None = None
    """Earlier releases give neither this nor the filter."""
    doc_hash: str = ""


class _LmEvalConfig(BaseModel):
    model_args: str | dict[str, Any] | None = None


class _Results(BaseModel):
    model_name: str | None = None
    config: _LmEvalConfig = _LmEvalConfig()


def read_lm_eval(path: Path) -> Log:
    name = _FILE_NAME.fullmatch(path.stem)
    if name is None:
        raise InputError(f"{path} does not name its task. Call it samples_TASK.jsonl.")
    places: dict[int, int] = {}
    orders: dict[str, dict[int, None]] = defaultdict(dict)
    metrics: dict[tuple[str, str], dict[int, float | str]] = defaultdict(dict)
    fingerprints = {}
    for number, sample in _samples(path):
        if sample.doc_id in orders[sample.filter]:
            raise InputError(
                f"{path}, line {number}: duplicate item: doc_id {sample.doc_id} was already "
                "scored. Give each run a file of its own."
            )
        orders[sample.filter][sample.doc_id] = None
        fingerprints[str(sample.doc_id)] = sample.doc_hash
        at = places.setdefault(sample.doc_id, len(places))
        values = sample.model_extra or {}
        for metric in sample.metrics or [name for name in values if not _NO_METRIC.fullmatch(name)]:
            if (value := values.get(metric)) is not None:
                metrics[metric, sample.filter][at] = _score(value)
    if not _in_order(list(places)):
        raise InputError(
            f"{path}: its doc_ids are out of order. Given --samples in any but ascending order, "
            "lm-eval logs each document under another's id. Run it again with them sorted, as "
            "`jumar proxy export` gives them."
        )
    model, notes = _model(path, name["date"])
    named = {",".join(pair): values for pair, values in metrics.items()}
    return Log(path, model, name["task"], list(map(str, places)), named, fingerprints, notes)


def _score(value: object) -> float | str:
    """Some releases write numpy's numbers and booleans as text."""
    if isinstance(value, int | float):
        return float(value)
    found = score_in(value) if isinstance(value, str) and "%" not in value else None
    return repr(value)[:80] if found is None else found


def _samples(path: Path) -> Iterator[tuple[int, _LmEvalSample]]:
    for number, record in read_records(path):
        try:
            yield number, _LmEvalSample.model_validate(record)
        except ValidationError:
            raise InputError(
                f"{path}, line {number}: this is not a sample of lm-eval, which has a doc_id. "
                "Give a file that --log_samples wrote."
            ) from None


def _in_order(ids: Sequence[int]) -> bool:
    """With n processes, each logs every nth document, and their logs are joined end to end."""
    processes = 1 + sum(a > b for a, b in pairwise(ids))
    ordered = sorted(ids)
    return list(ids) == [i for rank in range(processes) for i in ordered[rank::processes]]


def _model(path: Path, date: str | None) -> tuple[str, tuple[str, ...]]:
    """The run's results file has the name in full. The folder has it with __ for each slash."""
    for file in sorted(path.parent.glob(f"*_{glob.escape(date)}.json")) if date else ():
        try:
            results = _Results.model_validate(json.loads(file.read_bytes()))
        except ValueError:
            raise InputError(f"{file} is not a results file of lm-eval. Remove it.") from None
        if results.model_name:
            revision = _revision(results.config.model_args)
            return results.model_name + f"@{revision}" * (revision not in (None, "main")), ()
    name = path.absolute().parent.name.replace("__", "/")
    return name, ("Where lm-eval's results file is absent, a model is named after its folder.",)


def _revision(arguments: str | dict[str, Any] | None) -> object:
    if isinstance(arguments, dict):
        return arguments.get("revision")
    found = _REVISION.search(arguments or "")
    return found[1] if found else None
