"""Exports, against the logs that each tool wrote when it was given them."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.private.cli import commands_app as app
from support.private.kernel import InputError
from support.private.proxy import inspect_sample_ids, lm_eval_samples, read_matrix, zipfile
from typer.testing import CliRunner

LOGS = Path(__file__).parent / "logs"
DOCUMENTS = ["toy_pick:4", "toy_say:5", "toy_pick:1", "toy_pick:3", "toy_say:0"]
SAMPLES = ["graded:x[1]*", "graded:a,b", "graded:007", "graded:it's $a:b", "twice:2"]


def test_lm_eval_ran_the_chosen_documents_under_their_own_ids():
    assert lm_eval_samples(DOCUMENTS) == '{"toy_pick": [1, 3, 4], "toy_say": [0, 5]}'
    folders = [LOGS / "lm-eval/chosen", LOGS / "lm-eval/full"]
    matrix = read_matrix(folders[:1], metric="acc+exact_match,plain")
    assert (matrix.models, set(matrix.items)) == (("toy/one@step9",), set(DOCUMENTS))
    notes = read_matrix(folders, metric="acc+exact_match,plain").notes
    assert not any("different documents" in note for note in notes)


def test_inspect_ran_the_chosen_samples_and_no_others():
    given = []
    for path in sorted((LOGS / "inspect/chosen").iterdir()):
        with zipfile.ZipFile(path) as archive:
            run = json.loads(archive.read("header.json"))["eval"]
        given += [f"{run['task']}:{pattern}" for pattern in run["config"]["sample_id"]]
    assert inspect_sample_ids(SAMPLES) == ",".join(given)
    matrix = read_matrix([LOGS / "inspect/chosen"], metric="grade+includes")
    assert set(matrix.items) == set(SAMPLES)


@pytest.mark.parametrize(
    ("item", "task", "message"),
    [
        ("django-11099", None, "not a document of lm-eval"),
        ("t:007", None, "not a document of lm-eval"),
        ("7", None, "Give it with --task"),
        ("t:7", "u", "names its own task"),
    ],
)
def test_items_that_lm_eval_cannot_run(item, task, message):
    with pytest.raises(InputError, match=message):
        lm_eval_samples([item], task)


def test_an_id_cannot_repaint_the_screen():
    with pytest.raises(InputError, match="cannot hold"):
        inspect_sample_ids(["a\x1b[2J"])


def test_the_command_exports_what_build_chose(tmp_path):
    def call(*args):
        return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)

    rng = np.random.default_rng(0)
    scores = rng.random((20, 30)) < np.linspace(0.2, 0.8, 20)[:, None]
    rows = [["model", *range(30)], *([f"m{i}", *row] for i, row in enumerate(scores))]
    table, proxy = tmp_path / "t.csv", tmp_path / "proxy.json"
    table.write_text("\n".join(",".join(map(str, row)) for row in rows))
    items = json.loads(call("build", table, "--items", 10, "-o", proxy, "--json").stdout)["items"]

    assert call("export", proxy, "--to", "inspect").stdout == ",".join(items) + "\n"
    found = json.loads(call("export", proxy, "--to", "lm-eval", "--task", "t", "--json").stdout)
    assert found == {"flag": "--samples", "value": json.dumps({"t": sorted(map(int, items))})}
    assert call("export", proxy, "--to", "lm-eval").exit_code == 2
    assert call("export", proxy, "--to", "inspect", "--task", "t").exit_code == 2
