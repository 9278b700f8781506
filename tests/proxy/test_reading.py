"""Past results, from the file to the matrix."""

import gzip
import json
import shutil
from math import nan
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from support.private.kernel import InputError
from support.private.proxy import read_costs, read_matrix, zipfile
from support.private.tables import csv

LOGS = Path(__file__).parent / "logs"
WIDE = "model,date,007,Q.a,q.a\nA,2024-01-02,1,0.25,0\nB,,0,,0.5\n"
LONG = "model,item,score\nA,007,1\nA,Q.a,0.25\nA,q.a,0\nB,007,0\nB,Q.a,\nB,q.a,0.5\n"
SCORES = [[1, 0.25, 0], [0, nan, 0.5]]
COLUMNS = {"model": ["A", "B"], "007": [True, False], "Q.a": [0.25, None], "q.a": [0, 0.5]}


@pytest.fixture
def write(tmp_path):
    def write(content, name="t.csv"):
        path = tmp_path / name
        if isinstance(content, dict):
            parquet.write_table(pa.table(content), path := path.with_suffix(".parquet"))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def check(matrix, models=("A", "B"), items=("007", "Q.a", "q.a"), scores=SCORES):
    assert (matrix.models, matrix.items) == (tuple(models), tuple(items))
    np.testing.assert_allclose(matrix.scores, scores)


def refusal(*paths, **options):
    with pytest.raises(InputError) as error:
        read_matrix(paths, **options)
    return str(error.value)


@pytest.mark.parametrize("text", [WIDE, LONG], ids=["wide", "long"])
@pytest.mark.parametrize(
    "change",
    [
        lambda t: t,
        lambda t: "\ufeff" + t.replace("\n", "\r\n"),
        lambda t: t.replace(",", "\t"),
        lambda t: t.replace(",", ";").replace("0.", "0,"),
        lambda t: t.replace(",", " , "),
        lambda t: "Results, by model\n\n" + t.replace("\n", "\n,,\n"),
        lambda t: t.replace("\n", ",,\n"),
        lambda t: t + t.split("\n")[0],
        lambda t: t.replace("model", "Model name").replace("item,score", "question_id,Correct"),
        lambda t: t.replace(",1", ",100%").replace("0.25", "25 %").replace("0.5", "50%"),
        lambda t: t.replace(",1", ",100").replace("0.25", "25").replace("0.5", "50"),
        lambda t: t.replace(",1", ",True").replace(",0\n", ",false\n"),
        lambda t: t.replace(",,0.5", ",NaN,0.5").replace(",\n", ",n/a\n"),
        lambda t: "".join(f"{i - 1 if i else ''},{r}\n" for i, r in enumerate(t.split())),
        lambda t: "".join(f"{i or 'Unnamed: 0'},{r}\n" for i, r in enumerate(t.split())),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(write, text, change):
    check(read_matrix([write(change(text))]))


@pytest.mark.parametrize(
    "columns",
    [
        COLUMNS,
        {"index": [0, 1], "date": [None, None], **COLUMNS, "__index_level_0__": [7, 9]},
        {**COLUMNS, "q.a": ["0", "0.5"]},
        {
            "model": pa.array(list("AAABBB")).dictionary_encode(),
            "item": ["007", "Q.a", "q.a"] * 2,
            "score": [1, 0.25, 0, 0, nan, 0.5],
            "tags": [["x"]] * 6,
        },
    ],
)
def test_parquet(write, columns):
    check(read_matrix([write(columns)]))


def test_a_table_of_many_blocks(write, monkeypatch):
    monkeypatch.setattr(csv, "BLOCK_CELLS", 500)
    scores = np.random.default_rng(0).random((6, 1100))
    scores[scores < 0.01] = nan
    models, items = list("abcdef"), [f"q{i}" for i in range(1100)]
    wide = {"model": models, **dict(zip(items, scores.T, strict=True))}
    long = {"model": np.repeat(models, 1100), "item": items * 6, "score": scores.ravel()}
    for columns in (wide, long):
        rows = [columns, *zip(*columns.values(), strict=True)]
        text = "\n".join(",".join(map(str, row)) for row in rows)
        for path in (write(columns), write(gzip.compress(text.encode()), "t.csv.gz")):
            check(read_matrix([path]), models, items, scores)
    assert "row 6602, column score has '5%'" in refusal(write(text + "\ng,q0,5%"))


def test_one_model_is_enough(write):
    check(
        read_matrix([write("model,1,01,median\nA,0,1,1")]), "A", ["1", "01", "median"], [[0, 1, 1]]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WIDE.replace("0.25", "25%"), "Percentages are mixed with fractions"),
        (WIDE.replace("0.25", "25"), "model 'A' on item 'Q.a' has 25, which is out of range"),
        (WIDE.replace("1,0.25", "100,25"), "Percentages may be mixed with fractions"),
        ("model,a,b\nA,100,1\nB,0,0", "Percentages may be mixed with fractions"),
        ("model,a,b\nA,10,7\nB,0,4", "percentages, or marks on another scale"),
        ("model,a\nA,120%", "has 120%, which is out of range"),
        (WIDE.replace("0.25", "-1"), "has -1, which is out of range"),
        (WIDE.replace("0.25", "inf"), "row 2, column Q.a: 'inf' is not a score"),
        (WIDE.replace("0.25", "0_1"), "row 2, column Q.a: '0_1' is not a score"),
        (WIDE.replace("0.25", "0,25"), "row 2: 'A,2024-01-02,1,0,25,0' has more cells"),
        ("model,a,b\nA,0,5,\nB,1,1", "the rows above have more cells"),
        (WIDE.replace(",,0.5", ""), "row 3: the row that begins with 'B' has 3 of"),
        (WIDE.replace("0.5", '"0.5'), "row 3: unexpected end of data"),
        (WIDE.replace("B,", "a,"), "row 3: duplicate model: 'a' is also 'A' in row 2"),
        (WIDE.replace("B,", ","), "row 3: the model has no name"),
        (WIDE.replace("Q.a", "q.a"), "duplicate item: 2 columns are named 'q.a'"),
        (WIDE.replace("Q.a", ""), "column 4 has no name"),
        (WIDE.replace("Q.a", "Avg."), "the item 'Avg.' looks like a summary"),
        (WIDE.replace("Q.a", "cost"), "the column 'cost' is named like a setting, or a fact"),
        (WIDE.replace("A,", "Average,"), "the model 'Average' looks like a summary"),
        ("model,A,B\ndate,2024-01-02,\n007,1,0", "transposed"),
        (",A,B\n007,1,0", "transposed"),
        ("item,A,B\n007,1,0", "transposed"),
        ("model,gpt-4o,Llama-3\n007,1,0", "transposed"),
        ("A,1,0\nmodel,a,b\nB,0,1", "row 1: this looks like data"),
        ("model,a\nA,", "has no scores"),
        ("model,a", "has no rows"),
        ("\n", "is empty"),
        (WIDE.encode("utf-16"), "not UTF-8"),
        (LONG + "A,007,0", "model 'A' on item '007' (row 8) is a duplicate of row 2"),
        (LONG.replace("B,007", "b,007"), "duplicate model: 'B' is also 'b'"),
        (LONG.replace("B,007", "B,7"), "no model has both the items '007' and '7'"),
        (LONG.replace("B,007", "B,"), "row 5, column item: a blank cell names nothing"),
        (LONG.replace("0.5", "50"), "(row 7) has 50, which is out of range"),
        (LONG + "A,mean,0.42", "the item 'mean' looks like a summary"),
        (LONG.replace("score", "f1"), "no column 'score'"),
        ("model,question,doc_id,score\nA,t,0,1", "'question', 'doc_id' could each be the item"),
        ("model,item,seed,score\nA,a,1,2\nA,a,2,0", "has 2, which is out of range"),
        ('model,item,score,cost\nA,a,1,"1,250"', "'1,250' may be a decimal or thousands"),
        ("model,item,score,cost\nA,a,1,-2", "row 2, column cost: '-2' is not a cost"),
        ({**COLUMNS, "q.a": [0, 50]}, "Percentages may be mixed with fractions"),
        ({**COLUMNS, "model": ["A", "A"]}, "duplicate model"),
    ],
)
def test_a_bad_table_is_named(write, text, message):
    assert message in refusal(write(text))


def test_a_summary_is_known_by_its_values_too(write):
    scores = np.random.default_rng(0).integers(0, 2, (7, 9)).astype(float)
    columns = {"model": list("abcdefg"), **{f"q{i}": c for i, c in enumerate(scores.T)}}
    assert "'MMLU' is the mean" in refusal(write({**columns, "MMLU": scores.mean(1).round(3)}))
    columns = {name: [*c, "panel" if name == "model" else c.mean()] for name, c in columns.items()}
    assert "'panel' is the mean" in refusal(write(columns))


def test_repeats_are_averaged_and_a_blank_one_is_not_zero(write):
    text = "model,item,seed,f1,cost\nA,a,1,1,2\nA,a,2,0,4\nA,a,3,,\nA,b,1,1,0.5\nB,a,1,0,9"
    matrix = read_matrix([write(text)], metric="f1")
    check(matrix, items="ab", scores=[[0.5, 1], [0, nan]])
    assert list(matrix.costs) == [5, 0.5]
    assert "averaged over seed" in matrix.notes[0]
    unknown = read_matrix([write(text.replace("0.5", ""))], metric="f1")
    assert unknown.costs is None and "'b' had none" in unknown.notes[0]


def test_files_are_joined_by_name(write):
    first, second = write("model,007,Q.a\nA,1,0.25"), write("model,q.a,007\nB,0.5,0\nA,0,", "u.csv")
    check(read_matrix([first, second]))
    assert f"'A' has a score for '007' in both {first} and" in refusal(first, write(WIDE, "v.csv"))


def test_costs(write):
    path = write("Item;Cost\nb;1,250\n007;0,5\nother;3")
    assert list(read_costs(path, ["007", "b"])) == [0.5, 1.25]
    for text, message in [
        ("item,cost\n7,1", "no cost for '007'"),
        ("item,cost\n007,", "no cost for '007'"),
        ("item,cost\n007,1\n007,2", "row 3: duplicate item"),
        ("item,price\n007,1", "needs the columns item and cost"),
    ]:
        with pytest.raises(InputError, match=message):
            read_costs(write(text), ["007"])


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.eval", "t.json", "samples_t.jsonl"])
def test_files_that_cannot_be_read(write, tmp_path, name):
    assert "cannot be read" in refusal(tmp_path / name)
    assert name in refusal(write("{", name))


def log(folder, pattern):
    return min((LOGS / folder).glob(pattern))


@pytest.mark.parametrize(
    ("task", "metric"),
    [("toy_pick", "acc,none"), ("toy_pick", "acc_norm,none"), ("toy_say", "exact_match,loud")],
)
def test_lm_eval_logs_give_the_means_that_it_reported(task, metric):
    matrix = read_matrix([log("lm-eval/full/toy__one", f"samples_{task}*")], metric=metric)
    reported = json.loads(log("lm-eval/full/toy__one", "results*").read_text())["results"]
    assert matrix.scores.mean() == pytest.approx(reported[task][metric])


def test_a_folder_of_lm_eval_logs():
    matrix = read_matrix([LOGS / "lm-eval/full"], metric="acc+exact_match,plain")
    items = [f"{task}:{i}" for task in ("toy_pick", "toy_say") for i in range(6)]
    scores = [[1, 1, 1, 0, 1, 1, 1, 0, 0, 1, 0, 0], [1, 0, 1, 1, 1, 1, *[nan] * 6]]
    check(matrix, ["toy/one", "toy/two"], items, scores)


@pytest.mark.parametrize(
    ("folder", "metric", "message"),
    [
        (
            "lm-eval/full",
            None,
            "several metrics. Choose with --metric: 'acc,none' or 'acc_norm,none'",
        ),
        ("lm-eval/full", "acc", "'toy_say' has no metric 'acc'"),
        ("lm-eval/full", "acc+exact_match", "'exact_match,plain' or 'exact_match,loud'"),
        ("lm-eval/unsorted", "acc", "logs each document under another's id"),
        ("inspect/twice", None, "'includes' or 'facts,short' or 'facts,even'"),
        ("tasks", None, "has no logs"),
    ],
)
def test_logs_that_are_refused(folder, metric, message):
    assert message in refusal(LOGS / folder, metric=metric)


@pytest.fixture
def edited(tmp_path):
    """A copy of a log of lm-eval, with no results file, in a folder named after a model."""

    def edited(change, model="org__m"):
        source = log("lm-eval/full/toy__one", "samples_toy_pick*")
        rows = change([json.loads(line) for line in source.read_text().splitlines()])
        (tmp_path / model).mkdir(exist_ok=True)
        (tmp_path / model / source.name).write_text("\n".join(map(json.dumps, rows)))
        return tmp_path / model

    return edited


def test_a_log_of_several_processes_with_a_metric_of_the_whole_corpus(edited):
    path = edited(lambda rows: [{**r, "acc_norm": [0, 1]} for r in rows[::2] + rows[1::2]])
    items = [f"toy_pick:{i}" for i in (0, 2, 4, 1, 3, 5)]
    check(read_matrix([path]), ["org/m"], items, [[1, 1, 1, 1, 0, 1]])


def test_lm_eval_logs_that_do_not_agree(edited):
    assert "line 7: duplicate item" in refusal(edited(lambda rows: rows * 2), metric="acc")
    large = edited(lambda rows: [{**r, "acc": 37.5} for r in rows])
    assert "is 37.5, which is out of range" in refusal(large, metric="acc")
    first = edited(lambda rows: [{**r, "metrics": ["acc"]} for r in rows])
    second = edited(lambda rows: [{**r, "metrics": ["acc_norm"]} for r in rows], "n")
    assert "scored by 'acc,none' in" in refusal(first, second)
    assert "Duplicate model: 'org/m'" in refusal(first, first)
    second = edited(lambda rows: [{**rows[0], "doc_hash": "other"}, *rows[1:]], "n")
    notes = read_matrix([first, second], metric="acc").notes
    assert "different documents for 1 item" in " ".join(notes)


def test_inspect_epochs_grades_and_errors():
    matrix = read_matrix([LOGS / "inspect/graded"])
    ids = ["007", "a,b", "x[1]*", "x1y", "it's $a:b", "lost"]
    check(matrix, ["mockllm/one"], [f"graded:{i}" for i in ids], [[1, 0.5, 0.25, 0, 1, nan]])
    with zipfile.ZipFile(log("inspect/graded", "*.eval")) as archive:
        reported = json.loads(archive.read("header.json"))["results"]["scores"][0]["metrics"]
    assert np.nanmean(matrix.scores) == pytest.approx(reported["accuracy"]["value"])
    assert "3 of 12 samples had an error" in matrix.notes[1]
    assert "Left out" in matrix.notes[2] and "status is 'error'" in matrix.notes[2]


@pytest.mark.parametrize(
    ("metric", "scores"),
    [("includes", [1, 0, 1]), ("facts,short", [0, 1, 1]), ("facts,even", [0.25, 0, 0.25])],
)
def test_inspect_scorers(metric, scores):
    matrix = read_matrix([log("inspect/twice", "*.json")], metric=metric)
    check(matrix, ["mockllm/one"], ["twice:1", "twice:2", "twice:3"], [scores])


def test_an_unfinished_or_damaged_log_of_inspect(write, tmp_path):
    assert "is unfinished" in refusal(max((LOGS / "inspect/graded").iterdir()))
    with zipfile.ZipFile(tmp_path / "running.eval", "w") as archive:
        archive.writestr("_journal/start.json", "{}")
    assert "status is 'started'" in refusal(tmp_path)
    cut = write(log("inspect/graded", "*.eval").read_bytes()[:-99], "cut.eval")
    assert "cut short" in refusal(cut)
    (fenced := cut.with_name("rows.json")).write_text("```json\n[]\n```")
    assert "is not JSON" in refusal(fenced)
    found = json.loads(log("inspect/twice", "*.json").read_text())
    found["samples"][0]["scores"]["includes"]["value"] = "good"
    assert "includes is 'good'" in refusal(write(json.dumps(found), "t.json"), metric="includes")


def test_other_json_in_a_folder_is_passed_over(write, tmp_path):
    shutil.copy(log("inspect/twice", "*.json"), tmp_path)
    other = write("{}", "logs.json")
    assert read_matrix([tmp_path], metric="includes").scores.shape == (1, 3)
    assert "not a log of Inspect" in refusal(other)


def test_a_log_of_one_task_answers_to_bare_ids():
    def items(folder, *known):
        return read_matrix([LOGS / folder], metric="includes+grade", known=known).items

    assert items("inspect/twice", "2") == ("1", "2", "3")
    assert items("inspect/twice", "other:2") == ("twice:1", "twice:2", "twice:3")
    assert "twice:2" in items("inspect/chosen", "2")


def records(text):
    header, *rows = (line.split(",") for line in text.split())
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", "\n".join(map(json.dumps, records(LONG)))),
        ("t.json", json.dumps(records(LONG), indent=1)),
        ("t.csv", LONG.replace(",1\n", ",PASS\n").replace(",0\n", ",FAIL\n")),
        ("t.csv", "model,007,Q.a,q.a\nA,5,2,1\nB,1,,3\n"),
        ("t.csv", ",007,Q.a,q.a\nA,1,0.25,0\nB,0,,0.5\n"),
    ],
)
def test_tables_as_people_save_them(write, name, content):
    check(read_matrix([write(content, name)]))


def test_a_task_and_an_id_name_an_item_as_a_log_does(write):
    matrix = read_matrix([write("model,task,doc_id,acc,cost\nA,x,0,1,$0.02\nA,y,0,0,$0.5\n")])
    check(matrix, ["A"], ["x:0", "y:0"], [[1, 0]])
    assert [*matrix.costs] == [0.02, 0.5]
    with pytest.raises(InputError, match=r"not in \$"):
        read_matrix([write("model,item,score,cost\nA,x,1,$2\nA,y,0,€2\n")])


@pytest.mark.parametrize("names", [("A.csv", "B.csv"), ("A/results.csv", "B/results.csv")])
def test_a_file_for_each_model(write, tmp_path, names):
    (tmp_path / "A").mkdir(), (tmp_path / "B").mkdir()
    texts = "id,score\n007,1\nQ.a,0.25\nq.a,0\n", "id,score\n007,0\nq.a,0.5\n"
    check(read_matrix([*map(write, texts, names)]))


def test_a_proxy_of_ratings_reads_the_lowest_rating_as_zero(write):
    (name,) = {*read_matrix([write("model,a,b\nA,5,2\n")]).metrics}
    poor = read_matrix([write("model,item,score\nB,a,1\nB,b,1\n")], built_on={"a": [name]})
    check(poor, ["B"], ["a", "b"], [[0, 0]])


@pytest.mark.parametrize("values", [("1.0", "0.0"), ("True", "False"), (True, False)])
def test_logs_of_earlier_releases_of_lm_eval(write, tmp_path, values):
    samples = [
        {"doc_id": str(n), "target": "1", "resps": [], "acc": v} for n, v in enumerate(values)
    ]
    for text in ("\n".join(map(json.dumps, samples)), json.dumps(samples, indent=2)):
        check(
            read_matrix([write(text, "quiz.jsonl")]),
            [tmp_path.name],
            ["quiz:0", "quiz:1"],
            [[1, 0]],
        )
