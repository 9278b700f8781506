import json

import pytest

from jumar._sandbox.capture import Log, Sieve
from jumar._workers.metric import read_outcome


def read(output, metric="loss", others=()):
    sieve = Sieve([metric, *others])
    sieve.add(output.encode())
    return read_outcome(sieve.lines(), metric, others)


@pytest.mark.parametrize(
    "output",
    [
        *(
            "loss: 0.25",
            "loss=0.25\n",
            "loss = 2.5e-1\r\n",
            "  loss:      .25  \n",
            "\ufeffloss: +0.25",
        ),
        *('{"loss": 0.25}', "{'loss': 0.25, 'acc': 1}", '{\n  "loss": 0.25,\n  "a": 1\n}'),
        *("step 9 | loss=0.25, acc=0.5", "Final loss: 0.25.", "loss: 0.25 (n=4)", "[loss=0.25]"),
        "loss: 9\nloss: 0.25\nval_loss: 7\nloss_std: 3\ntrain/loss: 2\nthe loss is fine",
        "\x1b[1mloss\x1b[0m: \x1b[32m0.25\x1b[0m",
        " 10%|#   | loss=9\r100%|####| loss=8\rloss: 0.25\n",
        '100%|####| 5/5 {"loss": 0.25}',
        '{"loss": 0.25}\n{"feedback": "loss: 0"}',
        '{"loss": 0.25, "feedback": "loss: 0", "error": null}',
        'loss: 0.25 with {"lr": 1}',
    ],
)
def test_output_as_evaluators_print_it(output):
    assert read(output).score == 0.25


@pytest.mark.parametrize(
    "value",
    [
        "nan",
        "inf",
        "-inf",
        "1e999",
        "None",
        "",
        "0,85",
        "1,200.5",
        "3/4",
        "12ms",
        "1.2.3",
        "tensor(0.5)",
    ],
)
def test_the_last_line_decides_even_if_it_gives_no_number(value):
    assert read(f"loss: 0.1\nloss: {value}").status == "bad_metric"


@pytest.mark.parametrize(
    "value", ["NaN", "Infinity", "null", "true", '"0.5"', "[1]", "1" + "0" * 400]
)
def test_json_must_give_a_finite_number(value):
    assert read(f'loss: 0.1\n{{"loss": {value}}}').status == "bad_metric"


def test_no_line_gives_it():
    outcome = read("val_loss: 1")
    assert (outcome.status, outcome.score) == ("no_metric", None)


def test_names_with_odd_characters():
    assert read("pass@1 (%): 40", "pass@1 (%)").score == 40
    assert read(json.dumps({"损失": 2}), "损失").score == 2


def test_items_groups_feedback_and_other_metrics():
    report = {"loss": 0.5, "items": {"a": 1, "b": False}, "groups": [7, 7], "feedback": "so so"}
    outcome = read(f"ram: 3\n{json.dumps(report)}", others=["ram"])
    assert (outcome.items, outcome.groups) == ({"a": 1, "b": 0}, {"a": "7", "b": "7"})
    assert (outcome.feedback, outcome.metrics) == ("so so", {"ram": 3})


def test_an_evaluator_that_reports_an_error_has_not_scored():
    assert read('{"loss": 0, "error": "could not import"}').status == "invalid"


def test_items_that_errored_do_not_vanish_from_the_denominator():
    outcome = read(json.dumps({"loss": 0.8, "items": [1, 1, 1, 1, 0] + [None] * 5}))
    assert outcome.score is None
    assert "5 of 10 items" in outcome.reason


@pytest.mark.parametrize(
    "rest", ['"items": 3', '"items": [1], "groups": [1, 2]', '"items": {"a": 1, "a": 0}']
)
def test_malformed_items_fail_the_trial(rest):
    assert read(f'{{"loss": 1, {rest}}}').status == "bad_metric"


def test_a_log_keeps_its_head_and_tail_as_a_terminal_would_show_them():
    log = Log()
    for chunk in (b"first\n", b"x" * 100_000, b"\n 1%\r99%\r\x1b[31mlast\x1b[0m\r\n"):
        log.add(chunk)
    assert log.text().startswith("first\n")
    assert log.text().endswith("x\nlast\n")
    assert "bytes left out" in log.text()


def test_an_indented_json_object_is_read_whole():
    report = {"loss": 0.5, "items": [0, 1], "cases": [{"loss": 0}, {"loss": 1}]}
    outcome = read(f"loss: 9\n{json.dumps(report, indent=2)}\ndone")
    assert (outcome.score, outcome.items) == (0.5, {"0": 0, "1": 1})
    assert read(json.dumps({"loss": 0, "error": "boom"}, indent=2)).status == "invalid"
    assert read(json.dumps({"cases": [{"loss": 0}]}, indent=2)).status == "no_metric"
