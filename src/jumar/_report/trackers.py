"""A run as one run of an experiment tracker. Each library reads its own settings."""

import importlib
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jumar._kernel.errors import InputError, JumarError
from jumar._report import exports
from jumar._report.page import page
from jumar._runs.run import Run


@dataclass(frozen=True)
class Exported:
    name: str
    settings: dict[str, str]
    words: dict[str, str]
    """The verdict, which must stand beside its numbers."""
    numbers: dict[str, float]
    candidates: dict[int, dict[str, float]]
    """By id: public scores, which no verdict has confirmed."""
    files: Path


def export(run: Run, tracker: str, project: str) -> str:
    """Returns the tracker's id for it."""
    if tracker not in _TRACKERS:
        raise InputError(f"There is no tracker {tracker!r}. Use {' or '.join(_TRACKERS)}.")
    try:
        library = importlib.import_module(tracker)
    except ModuleNotFoundError:
        raise InputError(f"This needs an extra: pip install 'jumar[{tracker}]'") from None
    with tempfile.TemporaryDirectory() as folder:
        found = _gathered(run, Path(folder))
        try:
            return _TRACKERS[tracker](library, found, project)
        except Exception as error:
            raise JumarError(f"{tracker} could not take the run: {error}") from error


def _gathered(run: Run, folder: Path) -> Exported:
    result, settings = run.result(), run.stored_setup.settings
    written = {"report.html": page(run), "summary.md": exports.markdown(result, run.diff())}
    for name, text in {**written, "change.diff": run.diff(as_patch=True)}.items():
        (folder / name).write_bytes(text.encode())
    names = ("original", "result", "gain", "confidence", "pairs", "trials", "cost", "seconds")
    numbers = {name: getattr(result, name) for name in names}
    numbers |= dict(zip(("gain_low", "gain_high"), result.interval or (), strict=False))
    for name, one in result.metrics.items():
        numbers |= {f"tracked/{name}/original": one.original, f"tracked/{name}/result": one.result}
    public = f"search/{run.state.task.public.metric}"
    said = {"verdict": result.verdict or "none yet", "message": result.message}
    said |= {"claim": result.claim, "holds_for": result.holds_for}
    said |= {"caveats": "\n".join(result.caveats), "audit": "\n".join(result.audit)}
    given = {"metric": result.metric, "direction": result.direction, "seed": result.seed}
    given |= {"agent": settings.agent, "model": settings.model, **run.reproduction()}
    return Exported(
        name=f"{run.folder.root.name} {result.run}",
        settings={_key(k).lower(): str(v) for k, v in given.items() if v is not None},
        words={name: text for name, text in said.items() if text},
        numbers={_key(name): value for name, value in numbers.items() if value is not None},
        candidates={
            one.id: {_key(public): statistics.fmean(one.scores)}
            | {_key(f"search/{name}"): value for name, value in one.metrics.items()}
            for one in run.state.history.in_order
            if one.scores
        },
        files=folder,
    )


def _key(name: str) -> str:
    """MLflow takes few characters in a name, and W&B takes a dot for nesting."""
    return re.sub(r"[^\w/-]", "_", name)


def _to_mlflow(mlflow: Any, found: Exported, project: str) -> str:
    """Through a client, so that a run which the caller has open is left alone."""
    client, entities, now = mlflow.MlflowClient(), mlflow.entities, int(1000 * time.time())
    known = client.get_experiment_by_name(project)
    experiment = known.experiment_id if known else client.create_experiment(project)
    made: str = client.create_run(experiment, tags=found.words, run_name=found.name).info.run_id
    steps = [(0, found.numbers), *found.candidates.items()]
    client.log_batch(
        made,
        metrics=[entities.Metric(k, v, now, step) for step, one in steps for k, v in one.items()],
        params=[entities.Param(*setting) for setting in found.settings.items()],
    )
    client.log_artifacts(made, str(found.files))
    client.set_terminated(made)
    return made


def _to_wandb(wandb: Any, found: Exported, project: str) -> str:
    """What it would record of this process and machine says nothing of the run."""
    quiet = wandb.Settings(x_disable_stats=True, x_disable_meta=True, console="off", silent=True)
    named = {"project": project, "name": found.name, "notes": found.words.get("message")}
    with wandb.init(**named, config=found.settings, settings=quiet, reinit="create_new") as made:
        for step, scores in found.candidates.items():
            made.log(scores, step=step)
        made.summary.update({**found.words, **found.numbers})
        files = wandb.Artifact(_key(found.name), type="jumar")
        files.add_dir(str(found.files))
        made.log_artifact(files)
        return str(made.id)


_TRACKERS: dict[str, Callable[[Any, Exported, str], str]] = {
    "mlflow": _to_mlflow,
    "wandb": _to_wandb,
}
