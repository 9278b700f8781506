"""The logs of Inspect, as .eval or .json."""

import json
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from jumar._kernel.errors import InputError
from jumar._proxy.items.formats.logs import Log, Unfinished
from jumar._tables.numbers import BOOLEANS

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}


class NotALog(InputError):
    """The file is JSON of some other kind."""


class _Score(BaseModel):
    value: Any = None


class _Sample(BaseModel):
    id: int | str
    epoch: int
    scores: dict[str, _Score] | None = None


class _Config(BaseModel):
    epochs_reducer: list[str] | None = None


class _Eval(BaseModel):
    task: str
    model: str
    config: _Config = _Config()


class _Log(BaseModel):
    status: str = "started"
    invalidated: bool = False
    eval: _Eval
    samples: list[_Sample] | None = None


def read_inspect(path: Path) -> Log:
    log = _load(path)
    if log.status != "success" or log.invalidated:
        why = "it has invalidated samples" if log.invalidated else f"its status is {log.status!r}"
        raise _unfinished(path, why)
    # A sample that was tried again is listed again.
    samples = list({(sample.id, sample.epoch): sample for sample in log.samples or ()}.values())
    ids = [str(sample.id) for sample in samples]
    if len(set(ids)) != len({sample.id for sample in samples}):
        raise InputError(f"{path}: duplicate item: an id is there both as a number and as text.")
    metrics: dict[str, dict[int, float | str]] = defaultdict(dict)
    for at, sample in enumerate(samples):
        for name, value in _values(sample):
            if value is not None:
                metrics[name][at] = _number(value)
    notes: tuple[str, ...] = ()
    if len(ids) > len(set(ids)):
        others = [name for name in log.eval.config.epochs_reducer or () if name != "mean"]
        unlike = f", where Inspect reports {', '.join(others)}" * bool(others)
        notes = (f"The epochs of {log.eval.task} were averaged{unlike}.",)
    return Log(path, log.eval.model, log.eval.task, ids, metrics, notes=notes)


def _load(path: Path) -> _Log:
    try:
        found = _unzip(path) if path.suffix.lower() == ".eval" else json.loads(path.read_bytes())
        if not (isinstance(found, dict) and isinstance(found.get("eval"), dict)):
            raise NotALog(
                f"{path} is not a log of Inspect. For lm-eval, give the samples_*.jsonl files "
                "that --log_samples writes, or their folder."
            )
        return _Log.model_validate(found)
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not JSON, or was cut short: {error}") from None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error, ZstdError):
        raise InputError(
            f"{path} cannot be read as a log of Inspect. It may have been cut short."
        ) from None


def _unzip(path: Path) -> object:
    """The summaries have every score, without the transcripts that make a log large."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if "header.json" not in names and "_journal/start.json" in names:
            raise _unfinished(path, "its status is 'started'")
        header = json.loads(archive.read("header.json"))
        samples = json.loads(archive.read("summaries.json")) if "summaries.json" in names else []
        return {**header, "samples": samples} if isinstance(header, dict) else header


def _unfinished(path: Path, why: str) -> Unfinished:
    return Unfinished(f"{path} is unfinished: {why}. Finish it with `inspect eval-retry`.")


def _values(sample: _Sample) -> Iterator[tuple[str, object]]:
    for scorer, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            yield from ((f"{scorer},{key}", value) for key, value in score.value.items())
        else:
            yield scorer, score.value


def _number(value: object) -> float | str:
    if isinstance(value, int | float):
        return float(value)
    if not isinstance(value, str):
        return repr(value)[:80]
    try:
        return float(_GRADES.get(value, BOOLEANS.get(value.lower(), value)))
    except ValueError:
        return repr(value)[:80]
