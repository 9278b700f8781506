"""The commands that work on tables, from the file to the JSON."""

import csv
import gzip
import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
import typer
from support.private.bench import Scale
from support.private.cli import tables as bench_tables
from typer.testing import CliRunner

DATA = Path(__file__).parent / "data"
ANCHORS = "task,direction,uninformative,shipped,optimum\nacc,max,0,0.5,1\npoints,max,50,75,100\n"
RESULTS = (
    "system,task,raw,status\nA,acc,0.75,ok\nA,points,62.5,ok\nB,acc,,no_model\nB,points,,missing\n"
)
RUNS = "model,task,human_minutes,success\n"

app = typer.Typer()
for command in (bench_tables.score, bench_tables.horizon, bench_tables.reliability):
    app.command()(command)


def call(*args):
    done = CliRunner().invoke(app, [*map(str, args), "--json"], catch_exceptions=False)
    found = json.loads(done.stdout)
    assert done.exit_code == (2 if "error" in found else 0)
    return found


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.fixture
def score(write):
    def score(results=RESULTS, anchors=ANCHORS):
        return call("score", write(results), "--anchors", write(anchors, "a.csv"), "--by", "system")

    return score


def table(header, rows):
    return "\n".join([header.strip(), *(",".join(map(str, row)) for row in rows)])


@pytest.mark.parametrize(
    ("scale", "scores"),
    [
        (Scale("max", 50, 75, 100), {None: 0, 0: 0, 62.5: 0.05, 75: 0.1, 87.5: 0.55, 200: 1}),
        (Scale("min", 10, 4, 0), {11: 0, 7: 0.05, 4: 0.1, 2: 0.55, math.inf: 0}),
        (Scale("min", math.inf, 100, 1, "log"), {200: 0.05, 100: 0.1, 10: 0.55, math.inf: 0}),
    ],
)
def test_scale(scale, scores):
    assert {raw: scale.score(raw) for raw in scores} == pytest.approx(scores)


@pytest.mark.parametrize(
    ("anchors", "cause"),
    [
        (("min", 0, 0.5, 1), "out of order"),
        (("max", 0, 1, 1), "out of order"),
        (("max", math.nan, 0.5, 1), "out of order"),
        (("max", 0, 1, math.inf), "finite"),
        (("max", -math.inf, 1, 2), "infinite"),
        (("min", 9, 2, 0, "log"), "above 0"),
    ],
)
def test_scale_refuses(anchors, cause):
    with pytest.raises(ValueError, match=cause):
        Scale(*anchors)


def test_the_papers_scores_come_from_raw_values(write):
    with (DATA / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    cells = [(i, r["system"], r["task"], r["raw"], r["status"], 1) for i, r in enumerate(rows)]
    path = write(table("id,system,task,raw,status,published_score", cells))
    found = call("score", path, "--anchors", DATA / "anchors.csv", "--by", "system")
    assert (round(found["mean"], 3), found["scored"], found["missing"]) == (0.166, 283, 7)
    assert next(iter(found["groups"].items())) == ("Claude Opus 5", pytest.approx(0.250, abs=5e-4))
    each = call("score", path, "--anchors", DATA / "anchors.csv", "--by", "id")["groups"]
    published = {
        str(i): float(r["published_score"])
        for i, r in enumerate(rows)
        if r["status"] != "lost_in_ocr"
    }
    assert {i: each[i] for i in published} == pytest.approx(published, abs=0.003)


@pytest.mark.parametrize(
    "text",
    [
        RESULTS,
        "\ufeff" + RESULTS.replace("\n", "\r\n"),
        RESULTS.replace(",", "\t"),
        RESULTS.replace(",", ";").replace(".", ","),
        RESULTS.replace("0.75", '"0,75"'),
        RESULTS.replace("0.75", "75 %"),
        RESULTS.replace("system,task,raw", " System , TASK,Raw ").replace("no_model", "No model"),
        "Results; by task, raw\n\n" + RESULTS.replace("\n", "\n,,,\n\n"),
        RESULTS.replace("\n", ",,\n"),
        RESULTS.replace("A,acc", "\x1b[32mA\x1b[0m\x00,acc"),
        RESULTS.replace(",missing", "N/A,"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(score, text):
    found = score(text)
    assert found["groups"] == pytest.approx({"A": 0.3, "B": 0})
    assert (found["mean"], found["missing"]) == (pytest.approx(0.2), 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75", "high", "row 2, column raw: 'high' is not a number"),
        ("0.75", "nan", "row 2, column raw: 'nan' is not a number"),
        ("0.75", "inf", "row 2, column raw: 'inf' cannot be scored"),
        ("0.75", '"1,250"', "row 2, column raw: '1,250' may be a decimal or thousands"),
        ("62.5", "62.5%", "row 3, column raw: '62.5%' may mean 62.5 or 0.625"),
        ("0.75", "0,75", "row 2: .* more cells"),
        ("0.75", '"0.75', "row 2: .*quotes"),
        ("0.75,ok", "0.75,crashed", "row 2, column status: 'crashed' is not a status"),
        ("0.75,ok", "0.75,no_model", "row 2, column raw: '0.75' contradicts"),
        ("A,acc,0.75,ok", "A,acc", "row 2, column status: .* ends before"),
        ("A,acc", "A,other", "row 2, column task: 'other' is not in"),
        ("A,points,62.5", "A,acc,0.75", "row 3: this is a duplicate of row 2"),
        ("A,points", "a,points", "row 3, column system: 'a' is 'A' in row 2"),
        ("B,points,,missing", "Average,acc,0.5,", "row 5: 'Average' looks like a summary"),
        ("raw", "value", "row 1: there is no column 'raw'"),
        ("status", "Raw", "row 1: two columns are named 'raw'"),
    ],
)
def test_bad_results_are_named(score, old, new, message):
    assert re.search("table.csv, " + message, score(RESULTS.replace(old, new))["error"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("acc,max", "acc,min", "a.csv, row 2, task acc: The anchors are out of order"),
        ("acc,max", "acc,up", "a.csv, row 2, column direction: 'up'"),
        ("points", "acc", "a.csv, row 3, column task: 'acc' is a duplicate of row 2"),
        ("0.5,1", "50%,100", "a.csv, row 2, column shipped: '50%' is a percentage"),
        ("50,75,100", "50%,75%,100%", "row 3, column raw: '62.5' has no percent sign"),
        ("0.5", "", "row 2, column shipped: there is no value"),
    ],
)
def test_bad_anchors_are_named(score, old, new, message):
    assert message in score(anchors=ANCHORS.replace(old, new))["error"]


def test_files_that_cannot_be_read(score, write, tmp_path):
    assert "not UTF-8" in score(RESULTS.encode("utf-16"))["error"]
    assert "is empty" in score("\n")["error"]
    assert "no rows" in score("system,task,raw")["error"]
    assert "cannot be read" in call("horizon", tmp_path / "absent.csv")["error"]
    cut = write(gzip.compress(RUNS.encode())[:-9], "cut.csv.gz")
    assert "cannot be read" in call("horizon", cut)["error"]


def test_a_point_among_decimal_commas_is_not_guessed(write):
    text = "model;task;human_minutes;success\nm;a;7,5;1\nm;b;1.200;0\n"
    assert "row 3, column human_minutes: '1.200' may be" in call("horizon", write(text))["error"]


def test_a_blank_is_missing_and_a_row_may_bring_its_own_original(score):
    found = score("system,task,raw,shipped\nA,acc,0.8,0.8\nA,points,75,\nB,acc,,\nC,acc,80,\n")
    assert found["groups"] == {"C": 1, "A": 0.1, "B": None}
    assert re.search("missing: row 4.*units: row 5.*comparable: B, C", " ".join(found["warnings"]))


def test_horizon_recovers_the_curve_that_made_the_data(write):
    rng = np.random.default_rng(0)
    minutes = 2 ** rng.uniform(0, 9, 3000)
    chance = 1 / (1 + np.exp(-0.7 * np.log2(40 / minutes)))
    rows = [("exact", i, m, p) for i, (m, p) in enumerate(zip(minutes, chance, strict=True))]
    rows += [("drawn", i, m, rng.random() < p) for _, i, m, p in rows]
    rows += [("short", i, m, p) for model, i, m, p in rows if model == "exact" and m < 10]
    found = call("horizon", write(gzip.compress(table(RUNS, rows).encode()), "r.csv.gz"))["models"]
    for model, error in (("exact", 1e-6), ("short", 1e-6), ("drawn", 0.1)):
        assert [found[model]["horizon"], found[model]["slope"]] == pytest.approx([40, 0.7], error)
        assert found[model]["extrapolated"] == (model == "short")


@pytest.mark.parametrize(
    ("runs", "reason"),
    [
        ([(1, 1), (9, 1)], "every run passed"),
        ([(1, 0), (9, 0)], "every run failed"),
        ([(5, 1), (5, 0)], "same length"),
        ([(1, 1), (9, 0)], "perfect separation"),
        ([(1, 1), (5, 1), (5, 0), (9, 0)], "perfect separation"),
        ([(1, 0), (9, 1)], "does not fall"),
        ([(1, 0.2), (9, 0.7)], "does not fall"),
        ([(1, 0.5), (9, 0.5)], "does not fall"),
        ([(1, "")], "missing"),
    ],
)
def test_no_horizon_without_a_fit(write, runs, reason):
    rows = [("other", "x", 1, 1), *(("m", i, *run) for i, run in enumerate(runs))]
    found = call("horizon", write(table(RUNS, rows)))["models"]["m"]
    assert (found["horizon"], found["slope"]) == (None, None)
    assert reason in found["reason"]


@pytest.mark.parametrize(
    ("row", "message"),
    [("m,a,0,1", "column human_minutes: '0'"), ("m,a,5,80", "column success: '80'")],
)
def test_bad_runs_are_named(write, row, message):
    assert f"row 2, {message}" in call("horizon", write(RUNS + row))["error"]


@pytest.mark.parametrize(("second", "ending"), [([1] * 4, "thin"), ([1, 0] * 3, "below_alpha")])
def test_a_prefix_ends_though_the_region_goes_on(write, second, ending):
    levels = {1: [1, 1, 1, 1, 0], 2: second, 3: [1] * 5}
    rows = [("m", f"{at}-{i}", at, won) for at in levels for i, won in enumerate(levels[at])]
    found = call("reliability", write(table(RUNS, rows)))["groups"]["all"]
    assert [cell["success"] for cell in found["cells"]] == [
        0.8,
        None if ending == "thin" else 0.5,
        1,
    ]
    assert found["reliable_region"] == [{"human_minutes": [1, 1]}, {"human_minutes": [3, 3]}]
    prefix = found["robust_prefix"]["human_minutes"]
    assert (prefix["up_to"], prefix["ended_by"]) == (1, ending)
    assert found["cells"][2]["interval"] == pytest.approx([0.566, 1], abs=1e-3)


def test_more_rollouts_of_a_task_are_not_more_evidence(write):
    rows = [("m", task, 1, task % 2) for task in range(6)]
    once, often = (call("reliability", write(table(RUNS, r))) for r in (rows, rows + rows[:1] * 50))
    assert often["groups"]["all"]["cells"] == [{**once["groups"]["all"]["cells"][0], "runs": 56}]
    assert "Duplicate" in often["warnings"][0]


def test_declared_axes_of_an_exported_table(write):
    rows = [(i, "a", 0, "ok", i <= 20, i, i % 2) for i in range(1, 41)]
    rows += [(1, "b", 0, "missing", "", 1, 1), (2, "b", 0, "no_model", "", 2, 0)]
    path = write(table("task,agent,seed,status,success,pressure.steps,pressure.depth", rows))
    found = call("reliability", path, "--by", "agent")
    assert found["axes"] == {
        "pressure.steps": [[low, low + 4] for low in range(1, 41, 5)],
        "pressure.depth": [[0, 0], [1, 1]],
    }
    prefixes = found["groups"]["a"]["robust_prefix"]
    assert [prefix["up_to"] for prefix in prefixes.values()] == [20, None]
    assert (found["missing"], found["groups"]["a"]["reliable_region"]) == (1, [])
    loose = call("reliability", path, "--by", "agent", "--axis", "depth", "--min-tasks", 1)
    assert [cell["success"] for cell in loose["groups"]["b"]["cells"]] == [0]
    assert "--alpha" in call("reliability", path, "--alpha", 80)["error"]


@pytest.mark.parametrize("command", ["score", "horizon", "reliability"])
def test_a_name_is_printed_as_text(write, command):
    path = write("model,task,raw,human_minutes,success\n[/b]\x1b[2J,acc,0.5,5,1\n")
    anchors = ["--anchors", str(write(ANCHORS, "a.csv"))] * (command == "score")
    done = CliRunner().invoke(app, [command, str(path), "--by", "model", *anchors])
    assert done.exit_code == 0
    assert r"[/b]\x1b[2J" in done.stdout
