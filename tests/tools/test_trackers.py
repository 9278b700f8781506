"""Exports, read back with the real libraries. They run where there is no network."""

import json
import os
import subprocess
import sys

import pytest
from support.cluster import namespace
from support.tasks import JUMAR, simple

import jumar

OFFLINE = namespace()
pytestmark = pytest.mark.skipif(not OFFLINE, reason="needs a network namespace")
QUIET = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true", "WANDB_MODE": "offline"}
QUIET |= {"WANDB_ERROR_REPORTING": "false", "WANDB_BASE_URL": "http://127.0.0.1:9"}

FROM_MLFLOW = """
import json, sys, mlflow
client = mlflow.MlflowClient()
run = client.get_run(sys.argv[1])
print(json.dumps({
    "summary": run.data.tags | run.data.metrics,
    "scores": {m.step: m.value for m in client.get_metric_history(sys.argv[1], "search/loss")},
    "files": sorted(file.path for file in client.list_artifacts(sys.argv[1])),
}))
"""
FROM_WANDB = """
import glob, json, struct, sys
from wandb.proto.wandb_internal_pb2 import Record
data = open(glob.glob(f"wandb/offline-run-*/run-{sys.argv[1]}.wandb")[0], "rb").read()
found, at = {"summary": {}, "scores": {}, "files": []}, 7
while at < len(data):  # a LevelDB log, all in its first block
    (size,) = struct.unpack_from("<H", data, at + 4)
    record, at = Record.FromString(data[at + 7 : at + 7 + size]), at + 7 + size
    values = lambda items: {i.key or i.nested_key[0]: json.loads(i.value_json) for i in items}
    found["summary"] |= values(record.summary.update)
    if "search/loss" in (row := values(record.history.item)):
        found["scores"][row["_step"]] = row["search/loss"]
    found["files"] += sorted(entry.path for entry in record.artifact.manifest.contents)
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    task = simple(tmp_path_factory.mktemp("task"))
    return task, jumar.run(task, trials=8, seed=0, workers=1)


def offline(folder, *words, **more):
    store = {"MLFLOW_TRACKING_URI": (folder / "mlruns").as_uri(), "MLFLOW_ALLOW_FILE_STORE": "true"}
    env = {**os.environ, **QUIET, **store, "HOME": str(folder), **more}
    return subprocess.run(
        [*OFFLINE, *map(str, words)], cwd=folder, env=env, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("tracker", "reader"), [("mlflow", FROM_MLFLOW), ("wandb", FROM_WANDB)], ids=["mlflow", "wandb"]
)
def test_a_tracker_gets_the_verdict_each_score_and_the_report(finished, tmp_path, tracker, reader):
    task, result = finished
    done = offline(tmp_path, *JUMAR, "export", tracker, task)
    assert done.returncode == 0, done.stderr
    read = offline(tmp_path, sys.executable, "-c", reader, done.stdout.split()[-1])
    assert read.returncode == 0, read.stderr
    found = json.loads(read.stdout)
    wanted = {
        "verdict": result.verdict,
        "message": result.message,
        "gain": result.gain,
        "gain_low": result.interval[0],
    }
    assert {name: found["summary"][name] for name in wanted} == wanted
    means = {str(c.id): sum(c.scores) / len(c.scores) for c in result.candidates if c.scores}
    assert found["scores"] == pytest.approx(means)
    assert found["files"] == ["change.diff", "report.html", "summary.md"]


def test_a_tracker_that_is_down_is_named(finished, tmp_path):
    down = {"MLFLOW_TRACKING_URI": "http://127.0.0.1:9", "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
    done = offline(tmp_path, *JUMAR, "export", "mlflow", finished[0], **down)
    assert (done.returncode, "mlflow could not take the run" in done.stderr) == (1, True)


def test_a_missing_extra_is_named(finished, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(jumar.InputError, match=r"jumar\[wandb\]"):
        jumar.export("wandb", finished[0])
