"""`jumar proxy build` and `predict` as a user runs them, and as a task's scorer."""

import json
import sys

import numpy as np
import pytest
from support.matrices import simulate, write_wide
from support.private.cli import commands_app as app
from support.private.proxy import Matrix
from support.tasks import rig, write
from typer.testing import CliRunner

pytestmark = pytest.mark.xdist_group("proxy_items")
PAST = simulate("plain", 16, 60)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    past, file = write_wide(folder / "past.csv", PAST), folder / "proxy.json"
    return file, json.loads(run("build", past, "--items", 12, "-o", file, "--json").stdout)


def answers(folder, items, *rows):
    names = tuple(f"new{at}" for at in range(len(rows)))
    return write_wide(folder / "new.csv", Matrix(names, tuple(items), np.array(rows, float)))


def test_build_prints_what_it_stores(built):
    file, printed = built
    stored = json.loads(file.read_text())
    assert len(printed["items"]) == 12 and set(printed["items"]) < set(PAST.items)
    assert stored == printed | {"format": 1, "parameters": stored["parameters"]}


def test_predict_warns_in_the_json_and_on_standard_error(built, tmp_path):
    file, printed = built
    new = answers(tmp_path, printed["items"], [1] * 12)
    done = run("predict", file, new, "--json")
    found = json.loads(done.stdout)
    one = found["models"]["new0"]
    assert one["interval"][0] < one["score"] <= one["interval"][1] <= 1
    assert "outside the fitted range" in found["warnings"][0]
    assert found["warnings"][0] in done.stderr
    assert f"{one['score']:.3f}" in run("predict", file, new).stdout


def test_costs_come_from_a_file(built, tmp_path):
    write(tmp_path, {"costs.csv": "item,cost\n" + "".join(f"{i},0.1\n" for i in PAST.items)})
    limits = ["--budget", 0.3, "--costs", tmp_path / "costs.csv"]
    done = run("build", built[0].with_name("past.csv"), *limits, "-o", tmp_path / "p.json")
    assert "Chose 3 of 60 items, which cost 0.3 of 6" in done.stdout


def test_build_does_not_overwrite_its_input(built):
    past = built[0].with_name("past.csv")
    before = past.read_bytes()
    done = run("build", past, "--items", 5, "-o", past)
    assert done.exit_code == 2 and "overwrite" in done.stderr and past.read_bytes() == before


def test_build_replaces_only_its_own_proxy(built, tmp_path):
    past, file = built[0].with_name("past.csv"), write(tmp_path, {"p.json": "Keep."}) / "p.json"
    assert run("build", past, "--items", 5, "-o", file).exit_code == 2
    assert file.read_text() == "Keep."
    file.unlink()
    assert [run("build", past, "--items", n, "-o", file).exit_code for n in (5, 6)] == [0, 0]


def logs(folder, models, *names):
    """lm-eval's, with these METRIC,FILTER names. The first has the true scores, the rest 1."""
    for model in models:
        rows = [
            {"doc_id": at, "filter": kind, "metrics": metrics}
            | {metric: score if f"{metric},{kind}" == names[0] else 1 for metric in metrics}
            for kind in dict.fromkeys(name.split(",")[1] for name in names)
            for metrics in [[n.split(",")[0] for n in names if n.endswith(f",{kind}")]]
            for at, score in enumerate(PAST.scores[model].tolist())
        ]
        write(folder, {f"m{model}/samples_t.jsonl": "\n".join(map(json.dumps, rows))})
    return folder


@pytest.fixture(scope="module")
def on_acc(tmp_path_factory):
    folder = logs(tmp_path_factory.mktemp("on_acc"), range(16), "acc,none")
    assert run("build", folder, "--items", 12, "-o", folder / "p.json").exit_code == 0
    return folder / "p.json"


def predicted(*arguments):
    return json.loads(run("predict", *arguments, "--json").stdout)


@pytest.mark.parametrize("other", ["acc_norm,none", "acc,strict"])
def test_a_proxy_reads_the_metric_that_it_was_built_on_and_no_other(on_acc, tmp_path, other):
    right = predicted(on_acc, on_acc.with_name("m3"))["models"]
    both = logs(tmp_path / "both", [3], "acc,none", other)
    assert predicted(on_acc, both)["models"] == right
    for wrong in ([logs(tmp_path / "one", [3], other)], [both, "--metric", other]):
        assert "built on the metric 'acc,none'" in predicted(on_acc, *wrong)["error"]


@pytest.mark.parametrize(
    ("name", "taken"), [("accuracy", True), ("score", True), ("reward", False)]
)
def test_a_tables_column_is_checked_where_it_names_a_metric(on_acc, tmp_path, name, taken):
    rows = [f"model,item,{name}", *(f"new,t:{at},1" for at in range(60))]
    write(tmp_path, {"new.csv": "\n".join(rows)})
    assert ("models" in predicted(on_acc, tmp_path / "new.csv")) == taken


def test_a_chosen_column_is_read_again_without_the_flag(tmp_path):
    rows = [f"m{m},q{q},1,{score}" for (m, q), score in np.ndenumerate(PAST.scores)]
    past = write(tmp_path, {"t.csv": "\n".join(["model,item,score,passed", *rows])}) / "t.csv"
    run("build", past, "--metric", "passed", "--items", 12, "-o", tmp_path / "p.json")
    found = predicted(tmp_path / "p.json", past)["models"]
    assert found == predicted(tmp_path / "p.json", past, "--metric", "passed")["models"]


def test_a_proxy_that_stored_only_its_flag_still_opens(on_acc, tmp_path):
    stored = {
        key: value for key, value in json.loads(on_acc.read_text()).items() if key != "metrics"
    }
    flagged = json.dumps(stored | {"metric": "acc"})
    write(tmp_path, {"bare.json": json.dumps(stored), "flagged.json": flagged})
    other = logs(tmp_path / "other", [3], "acc_norm,none")
    assert "built on the metric 'acc'" in predicted(tmp_path / "flagged.json", other)["error"]
    assert "does not name its metric" in str(predicted(tmp_path / "bare.json", other)["warnings"])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("temperature", "0 0.7"),
        ("Temperature", "0 0"),
        ("seed", "0 1"),
        ("params", "7B 70B"),
        ("#Params (B)", "0.5 1"),
        ("top-p", "1 1"),
        ("n_shot", "0 1"),
        ("is_open_source", "true false"),
        ("alpha", "0.1 1"),
    ],
)
def test_a_fact_about_the_models_is_no_item(tmp_path, name, values):
    rows = [f"m{at},{value},1,0,1,{at},0,1" for at, value in enumerate(values.split())]
    write(tmp_path, {"past.csv": "\n".join([f"model,{name},q1,q2,q3,q4,q5,q6", *rows])})
    done = run("build", tmp_path / "past.csv", "--items", 2, "-o", tmp_path / "p.json")
    assert done.exit_code == 2 and f"the column {name!r}" in done.stderr


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda stored: {"format": 2}, "from a later Jumar"),
        (lambda stored: [stored], "is not a proxy"),
        (lambda stored: stored | {"items": stored["items"][1:]}, "is not a proxy"),
        (lambda stored: stored | {"fitted_range": [0, float("nan")]}, "is not a proxy"),
    ],
)
def test_a_later_or_damaged_file_is_refused(built, tmp_path, edit, message):
    write(tmp_path, {"p.json": json.dumps(edit(json.loads(built[0].read_text())))})
    done = run("predict", tmp_path / "p.json", built[0].with_name("past.csv"), "--json")
    assert done.exit_code == 2 and message in json.loads(done.stdout)["error"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [([[1] * 11 + [np.nan]], "needs every chosen item"), ([[1] * 12, [0] * 12], "one model's")],
)
def test_the_scorer_takes_one_model_with_every_item(built, tmp_path, rows, message):
    done = run("predict", built[0], answers(tmp_path, built[1]["items"], *rows), "--scorer")
    assert done.exit_code == 2 and message in done.stderr and not done.stdout


GRADE = """\
import json, os, sys

answers = json.load(open(os.environ["JUMAR_OUT"] + "/answers.json"))
marks = {item: int(answers.get(item) == key) for item, key in json.load(open(sys.argv[1])).items()}
if os.environ["JUMAR_SPLIT"] == "sealed":
    print(json.dumps({"score": sum(marks.values()) / len(marks), "items": marks}))
else:
    print("model,item,score", *(f"candidate,{item},{mark}" for item, mark in marks.items()), sep="\\n")
"""
ANSWER = """\
import json, os
json.dump({{item: "yes" for item in {}}}, open(os.environ["JUMAR_OUT"] + "/answers.json", "w"))
"""


def test_a_proxy_scores_a_task_in_the_sandbox_with_the_benchmark_sealed(built, root):
    file, printed = built
    solved = [item for item, score in zip(PAST.items, PAST.scores[0], strict=True) if score]
    files = {
        "jumar.toml": f"""
            edit = ["answer.py"]
            metric = "score"
            direction = "max"
            python = "{sys.executable}"
            [public]
            run = "python answer.py"
            score = "python grade.py keys/proxy.json > marks.csv && python -m jumar proxy predict proxy.json marks.csv --scorer"
            hidden = ["keys/proxy.json", "proxy.json"]
            [sealed]
            score = "python grade.py keys/all.json"
            hidden = ["keys/all.json"]
            """,
        "answer.py": ANSWER.format(solved),
        "grade.py": GRADE,
        "proxy.json": file.read_bytes(),
        "keys/proxy.json": json.dumps(dict.fromkeys(printed["items"], "yes")),
        "keys/all.json": json.dumps(dict.fromkeys(PAST.items, "yes")),
    }
    outside = json.loads(run("predict", file, file.with_name("past.csv"), "--json").stdout)
    with rig(write(root, files)) as task:
        public, sealed = task.trial(), task.trial(split="sealed")
    assert public.score == pytest.approx(outside["models"]["m0"]["score"]), public.reason
    assert sealed.score == pytest.approx(PAST.scores[0].mean())
