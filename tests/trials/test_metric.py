import io
import json
import pprint
from collections import OrderedDict

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from rich import box
from rich.console import Console
from rich.table import Table
from support.private.sandbox import OutputLog, Sieve
from support.private.trials import read_outcome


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
        "1,20.5",
        "3/4",
        "12abc",
        "1 200",
        "0.4 -> 0.3",
        "1.2 x 10^-3",
        "12:30:45",
        "1.2.3",
        "tensor([0.5, 0.1])",
    ],
)
def test_the_last_line_decides_even_if_it_gives_no_number(value):
    assert read(f"loss: 0.1\nloss: {value}").status == "bad_metric"


@pytest.mark.parametrize(
    "value", ["NaN", "Infinity", "null", "true", '"0,5"', "[1]", "1" + "0" * 400]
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
    log = OutputLog()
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


@pytest.mark.parametrize(
    ("output", "value", "unit"),
    [
        ("loss: 800 ms", 800, "ms"),
        ("loss=12ms, n=3", 12, "ms"),
        ("loss: 45.2 usec per loop", 45.2, "usec per loop"),
        ("loss: 1.5 µs ± 10 ns per loop", 1.5, "µs"),
        ("loss: 0.4 ± 0.1 ms", 0.4, "ms"),
        ("loss: (0.4 +/- 0.1) ms", 0.4, "ms"),
        ("loss: 3 [MiB]", 3, "MiB"),
        ("loss (ms): 3", 3, "ms"),
        ("loss: 85%.", 85, "%"),
        ("loss: 1.2 k", 1.2, "k"),
        ("loss: 1.2k tokens/s on one GPU", 1.2, "k tokens/s"),
        ("loss: 4.9it/s]", 4.9, "it/s"),
        ("loss: 5 apples", 5, "apples"),
        ("loss: 45 / 50", 45, "/50"),
        ("loss: 1m 30s", 90, "s"),
        ("loss: 1 hour, 5 minutes", 3900, "s"),
        ("loss: 1:30", 90, "s"),
        ("loss: 1 day, 0:00:01.5", 86401.5, "s"),
        ("loss\t0m1.5s", 1.5, "s"),
        ("loss: 2s 20ms/step", 2, "s"),
        ("loss=3 unit=ms", 3, "ms"),
        ("loss: 3\nunit: ms", 3, "ms"),
        ('{"loss": "12 ms"}', 12, "ms"),
        ("{'loss': '12 ms'}", 12, "ms"),
        ('{"loss": 12, "unit": "ms"}', 12, "ms"),
        ('{"loss": 12, "n": 3, "loss_unit": "ms"}', 12, "ms"),
        ('{"loss": 12, "n": 3, "unit": "ms"}', 12, "unit=ms"),
        ('{"loss": 12, "latency": 3, "unit": "ms"}', 12, None),
        ('{"loss": {"value": 12, "unit": "ms"}}', 12, "ms"),
        ('{"loss (ms)": 12}', 12, "ms"),
        ("| name | value (ms) |\n|---|---|\n| loss | 12 |", 12, "ms"),
        ("| loss | 12 | ms |", 12, "ms"),
        ("| loss [ms] | n |\n|---|---|\n| 12 | 3 |", 12, "ms"),
    ],
)
def test_a_number_keeps_its_unit(output, value, unit):
    outcome = read(f"loss=7\n{output}")
    assert (outcome.score, outcome.units.get("loss")) == (value, unit), outcome.reason


@pytest.mark.parametrize(
    "rest",
    [
        *("acc: 0.9", "acc 0.9", "(best)", "at epoch 3", "± 0.1", "s: 3", "min 0.1 max 0.9", "*"),
        *("- val_loss: 3", "| 20 ms", "(12 s)", "saved", "new best!", "on the test set", "in 3 s"),
        *("checkpoint written", "[done]", "lr=1", "train/acc=1", "top1: 3", "/ acc: 1", "# low"),
    ],
)
def test_ordinary_words_after_a_number_are_no_unit(rest):
    outcome = read(f"loss: 0.4 {rest}")
    assert (outcome.score, outcome.units) == (0.4, {})


def rendered(thing):
    console = Console(file=io.StringIO(), force_terminal=True, width=100)
    console.print(thing)
    return console.file.getvalue()


def rich_table(header, *rows, style=box.HEAVY_HEAD):
    table = Table(*header, box=style)
    for row in rows:
        table.add_row(*map(str, row))
    return rendered(table)


BAR = "Epoch 3: 100%|██████| 9/9 [00:01<00:00, 8.1it/s, loss=0.652]\n"
BOXES = [box.HEAVY_HEAD, box.ASCII, box.MARKDOWN, box.DOUBLE, box.ROUNDED, box.SIMPLE, None]
RULE = "─" * 40


@pytest.mark.parametrize(
    "table",
    [
        f"{RULE}\n  Validate metric     DataLoader 0\n{RULE}\n  acc       0.9\n  loss      0.25\n{RULE}",
        "| **loss** | `0.25` |",
        "loss | 0.25",
        "| loss | 0.25 | acc | 0.9 |",
        "| epoch 3 | loss 0.25 | ppl 9 |",
        "| metric | mean | std |\n|---|---|---|\n| loss | 0.25 | 0.1 |",
        "|arc|none|loss|↓|0.25|±|0.01|",
        "| epoch | loss |\n|--:|--:|\n| 1 | 0.9 |\n| 2 | 0.25 |",
        "epoch,loss,acc\r\n1,0.9,0.1\r\n2,0.25,0.3\r\n",
        "epoch,loss\n1,0.9\n\nSaved a checkpoint\n,\n2,0.25",
        "| epoch | loss |\n| 1 | 0.9 |\nSaved a checkpoint\n| 2 | 0.25 |\n\n| a | b |\n| 3 | 4 |",
        "   loss  acc\n0  0.25  0.9",
        "acc     0.90\nloss    0.25\ndtype: float64",
        "loss 0.25",
    ],
)
def test_a_table_after_a_progress_bar(table):
    outcome = read(BAR + table)
    assert outcome.score == 0.25, outcome.reason


@pytest.mark.parametrize(
    "later",
    [
        *("Final loss 0.25", "final loss is 0.25", "Loss: 0.25", "loss -> 0.25", "loss (val): .25"),
        *("loss on the test set: 0.25", "loss improved from 0.652 to 0.25", "the loss was nan"),
        *("│ loss │ 0.25 │ 0.3 │", "│ loss │ 0.2… │", "│ loss │ nan │", "│ loss │ 0,25 │"),
        *("loss......0.25", "<loss>0.25</loss>", "loss,0.25,0.3", str(OrderedDict(a=1, loss=0.25).items())),
        *('{"name": "loss", "value": 0.25}', '{"Loss": 0.25}', '{"best": {"loss": 0.25}}'),
        "| model | loss |\n|---|---|\n| a | 0.25 |\n| b | 0.3 |",
        "  epoch  loss\ncount  2.0  2.0\nmean  1.5  0.3\nmax  2.0  0.9",
        "  acc &  loss \\\\\n\\hline\n  0.9 &  0.25 \\\\",
        "<tr><td>loss</td><td align=\"right\">0.25</td></tr>",
        "epoch;loss\n1;0,25",
        "epoch,loss\n1,1,234.5",
        "| a | loss | 0.25 |\n| b | loss | 0.3 |",
        '{"loss": 0.25, "items": [1, 2',
        '{\n"loss": 0.25,\nWarning, from another thread\n"folds": [{\n"loss": 1\n}]\n}',
    ],
)  # fmt: skip
def test_a_later_mention_that_is_not_read_lets_no_stale_value_through(later):
    outcome = read(BAR + later)
    assert outcome.score is None
    assert "`loss`" in outcome.reason


@pytest.mark.parametrize(
    "output",
    [
        "loss: 0.25\nFinal loss was 0.25",
        "loss: 0.25\nSaved the loss curve to plots/loss.png in 2 files\nloss curve saved in 0.3 s",
        "loss: 0.25 (best loss: 0.2)",
        'loss: 0.25\n{"config": {"loss": "mse"}}',
        "Epoch 1:\n  loss: 0.9\nEpoch 2:\n  loss: 0.25",
        "loss: 0.9\nFinal results:\n  loss: 0.25",
        "Train:\n  loss: 0.9\nTest:\n  loss: 0.25",
        "loss: 0.9\n 90%|## | loss=0.25",
        BAR + "metrics:\n  loss: 0.25",
        'starting {\n{"loss": 0.25}',
        "starting {\n  loss: 0.25",
        'loss: 9\nresult: {"loss": 0.25}',
        '{"metrics": {"loss": 9}}\n{"metrics": {"loss": 0.25}}',
        "{'loss': np.float64(0.25), 'model': <Net object at 0x7f>, 'folds': [{'loss': nan}]}",
        "{'loss': tensor(0.25, device='cuda:0')}",
        "defaultdict(<class 'list'>, {'loss': 0.25, 'folds': [{'loss': 1}]})",
        "loss: 0.25\nnote: 'loss: 7'",
        "Result(loss=0.25, folds=[Fold(loss=0.3)])",
        "{\n  loss: 0.25,\n  folds: [ { loss: 1 } ]\n}",
        '[rank0]: {\n[rank0]:   "loss": 0.25,\n[rank0]:   "a": {\n[rank0]:     "loss": 1\n[rank0]:   }\n[rank0]: }',
    ],
)
def test_other_mentions_do_not_hide_the_result(output):
    outcome = read(output)
    assert outcome.score == 0.25, outcome.reason


LAYOUTS = [
    json.dumps,
    *(lambda report, n=n: json.dumps(report, indent=n) for n in (0, 1, 4, "\t")),
    lambda report: json.dumps(report, separators=(",", ":")),
    lambda report: f"INFO [eval] {{3}} Results: {json.dumps(report, indent=2)} (took 3 s)",
    lambda report: f"It's done: {json.dumps(report)}, and that's all",
    lambda report: json.dumps([report], indent=2),
    lambda report: "\n".join(f"    {x}" for x in json.dumps(report, indent=2).split("\n")),
    repr,
    lambda report: pprint.pformat(report, width=20, sort_dicts=False),
    lambda report: pprint.pformat([report], width=40, indent=4),
    rendered,
    lambda report: yaml.safe_dump(report, sort_keys=False),
    lambda report: yaml.safe_dump(report, sort_keys=False, default_flow_style=None),
]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "folds",
    [
        [{"n": n, "loss": n + 1} for n in range(3)],
        {"a": {"loss": 1}, "b": {"loss": 2}},
        [{"loss": n + 1} for n in range(300)],
    ],
)
def test_the_value_at_the_top_is_read_and_nested_ones_are_not(layout, folds):
    for report in ({"loss": 0.25, "folds": folds}, {"folds": folds, "loss": 0.25}):
        outcome = read(BAR + layout(report))
        assert outcome.score == 0.25, outcome.reason
    outcome = read(BAR + layout({"folds": folds}))
    assert outcome.score is None
    assert "inside `folds" in outcome.reason


def test_a_structure_is_read_whole_amid_much_output():
    report = {"loss": 0.25, "folds": [{"loss": 1, "n": n} for n in range(20_000)]}
    chatter = "step 1 loss=9\n" * 50_000, "still computing the loss\n" * 20_000, "bye\n" * 50_000
    for indent in (None, 0, 2):
        output = f"{chatter[0]}{json.dumps(report, indent=indent)}\n{chatter[1]}{chatter[2]}"
        assert read(output).score == 0.25


NOISE = [
    *("", "Loading data...", "val_loss: 7", "loss_std=3", "it's {not json", "}", "a | b", "[1, 2"),
    *('{"acc": 1}', "the loss is fine", "Results:", "  indented: 3", "-----", 'say "hi', "1 2 3"),
]  # fmt: skip
STALE = [BAR, "loss: 7", '{"loss": 7}', "│ loss │ 7 │", "Epoch 1:\n  loss: 7", " 5%|# | loss=7\r"]


@st.composite
def printed(draw):
    """An output, with the value and the unit that it gives."""
    value = draw(st.floats(-1e9, 1e9).filter(lambda value: value != 7))
    unit = draw(st.sampled_from(["", "", "ms", "MiB", "it/s", "%"]))
    text = f"{value!r}{draw(st.sampled_from(['', ' ']))}{unit}".strip()
    entries = [("loss", text if unit else value), ("acc", 7), ("note", "loss: 7 }")]
    entries += draw(st.sampled_from([[], [("folds", [{"loss": 7}] * 2)], [("old", {"loss": 7})]]))
    style = draw(st.sampled_from(BOXES))
    forms = st.sampled_from(
        [
            *(f"loss: {text}", f"step 7 | loss={text}, acc=7", f"Final loss was {text}"),
            rich_table(["Test metric", "DataLoader 0"], ["loss", text], ["acc", 7], style=style),
            rich_table(["acc", "loss"], [7, text], style=style),
        ]
    )
    report = dict(draw(st.permutations(entries)))
    body = draw(forms | st.sampled_from(LAYOUTS).map(lambda layout: layout(report)))
    before = draw(st.lists(st.sampled_from(NOISE + STALE), max_size=5))
    after = draw(st.lists(st.sampled_from(NOISE), max_size=3))
    end = draw(st.sampled_from(["\n", "\r\n"]))
    return "\n".join([*before, body, *after]).replace("\n", end).encode(), value, unit


@settings(max_examples=400)
@given(printed(), st.integers(1, 300))
def test_any_rendering_gives_the_right_value_or_a_failure(case, size):
    output, value, unit = case
    sieve = Sieve(["loss"])
    for start in range(0, len(output), size):
        sieve.add(output[start : start + size])
    outcome = read_outcome(sieve.lines(), "loss")
    assert outcome == read(output.decode())
    if outcome.status == "ok":
        assert (outcome.score, outcome.units.get("loss", "")) == (value, unit)
    else:
        assert outcome.reason


@pytest.mark.parametrize("style", BOXES)
def test_tables_as_rich_draws_them(style):
    for table in ((["Metric", "Value"], ["acc", 1], ["loss", 0.25]), (["acc", "loss"], [1, 0.25])):
        assert read(BAR + rich_table(*table, style=style)).score == 0.25
