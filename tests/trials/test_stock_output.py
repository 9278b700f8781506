"""Output as common tools print it, and the other ways to name a metric."""

import json
import shlex

import pytest
from support.private.trials import last_words, numbers_seen, read_outcome
from support.tasks import jumar, rig, simple

KERAS = """\
Epoch 1/2
 1/32 ━━━━━━━━━━━━━━━━━━━━ 9s 300ms/step - accuracy: 0.1 - loss: 2.4
32/32 ━━━━━━━━━━━━━━━━━━━━ 1s 4ms/step - accuracy: 0.61 - loss: 0.9 - val_accuracy: 0.7 - val_loss: 0.8
Epoch 2/2
32/32 ━━━━━━━━━━━━━━━━━━━━ 0s 2ms/step - accuracy: 0.82 - loss: 0.5 - val_accuracy: 0.8 - val_loss: 0.41"""
LIGHTNING = """\
┏━━━━━━━━━━━━━┳━━━━━━━━━━━━━━┓
┃ Test metric ┃ DataLoader 0 ┃
┡━━━━━━━━━━━━━╇━━━━━━━━━━━━━━┩
│  test/acc   │     0.93     │
│  test/loss  │     0.41     │
└─────────────┴──────────────┘"""
TRAINER = (
    "{'loss': '0.9', 'epoch': '1'}\n{'eval_loss': '0.41', 'eval_runtime': '2.1', 'epoch': '1'}"
)
STEPS = "step 0: train loss 4.1, val loss 4.2\niter 5: loss 0.2, time 9ms\nstep 9: train loss 0.3, val loss 0.41"
PYTEST = """\
---------------------- benchmark: 2 tests ----------------------
Name (time in ms)      Min            Max           Mean         Rounds
----------------------------------------------------------------
test_small      0.9000 (1.0)   1.2000 (1.0)   1.0000 (1.0)      900
test_large      3.5000 (3.89)  4.9000 (4.08)  4.0000 (4.00)     200
----------------------------------------------------------------"""
HYPERFINE = """\
Benchmark 1: ./sort big.txt
  Time (mean ± σ):     410.0 ms ±   2.1 ms    [User: 400.1 ms, System: 9.0 ms]
  Range (min … max):   407.2 ms … 413.9 ms    10 runs"""  # noqa: RUF001


def read(text, metric, **more):
    return read_outcome(text.split("\n"), metric, **more)


@pytest.mark.parametrize(
    ("text", "metric", "value"),
    [
        (KERAS, "val_loss", 0.41),
        (KERAS, "loss", 0.5),
        (LIGHTNING, "test/loss", 0.41),
        (TRAINER, "eval_loss", 0.41),
        (STEPS, "val loss", 0.41),
        (STEPS, "val_loss", 0.41),
        ("| End of training | test loss  0.41 | test ppl   1.5", "test loss", 0.41),
        ("Test set: Average loss: 0.03, Accuracy: 9890/10000 (99%)", "Accuracy", 98.9),
        ("fold 1 loss: 0.3\nfold 2 loss: 0.5\nmean loss: 0.4", "loss", 0.4),
        ('{"results": [{"mean": 0.41}, {"mean": 2}]}', "results.0.mean", 0.41),
        (PYTEST, "test_large", 0.004),
        (PYTEST, "test_large.min", 0.0035),
        (PYTEST, "benchmark_time", 0.002),
        (HYPERFINE, "mean", 0.41),
        ("test jaro   ... bench:       4,100.00 ns/iter (+/- 86.96)", "jaro", 4.1e-6),
        ("parse/a long name\n            time:   [4.0 ms 4.1 ms 4.3 ms]", "benchmark_time", 0.0041),
        ("BenchmarkSort-8   \t  1000\t      410.0 ns/op", "BenchmarkSort", 4.1e-7),
        ("cost: 4,100.5 ms", "cost", 4100.5),
        ("json_loads: Mean +- std dev: 410 us +- 3 us", "benchmark_time", 0.00041),
    ],
)
def test_stock_output_is_read_on_either_stream(text, metric, value):
    assert read(text, metric).score == pytest.approx(value)
    assert read("", metric, errors=text.split("\n")).score == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "metric", "said"),
    [
        (STEPS, "loss", "--metric 'val loss'"),
        ("fold 1 loss: 0.3\nfold 2 loss: 0.5", "loss", "not clear which"),
        (PYTEST, "mean", "--metric test_large"),
    ],
)
def test_a_name_that_could_mean_several_numbers_is_refused(text, metric, said):
    assert said in read(text, metric).reason


@pytest.mark.parametrize("text", [KERAS, LIGHTNING, TRAINER, STEPS, PYTEST, HYPERFINE])
def test_each_listed_flag_picks_the_number_beside_it(text):
    seen = numbers_seen(text)
    assert seen
    for one in seen:
        flag, value = shlex.split(one.flag)
        found = read(text, "x", pattern=value) if flag == "--pattern" else read(text, value)
        assert found.score == one.value


def test_a_pattern_never_gives_a_stale_or_partial_number():
    pattern = r"val loss ([\d.]+)"
    assert read(STEPS, "x", pattern=pattern).score == 0.41
    for ending in ("nan", "-0.5", "4.1e-05"):
        assert read(f"{STEPS}\nstep 10: val loss {ending}", "x", pattern=pattern).score is None


def test_a_metric_file_is_one_that_this_trial_wrote(root):
    rows = "epoch,step,val_loss,loss\n0,9,0.9,\n0,9,,1.2\n1,19,0.41,\n1,19,,0.3\n"
    code = "import os\nos.makedirs('logs/v1')\nopen('logs/v1/metrics.csv', 'w').write({!r})\n"
    files = {"train.py": code.format(rows), "logs/v0/metrics.csv": "val_loss\n0.01\n"}
    simple(root, files, top='metric_file = "logs/*/metrics.csv"')
    (root / "jumar.toml").write_text(
        (root / "jumar.toml").read_text().replace('"loss"', '"val_loss"')
    )
    with rig(root) as task:
        assert task.trial().score == 0.41
        assert task.trial(code.format(json.dumps({"val_loss": 0.2}))).score == 0.2
        assert task.trial("print('val_loss: 0.1')").status == "no_metric"


def test_preflight_shows_the_line_that_it_read(root):
    code = "import logging\nlogging.warning('epoch 3 loss=0.41')\n"
    assert (
        "Read from: WARNING:root:epoch 3 loss=0.41"
        in jumar(simple(root, {"train.py": code}), "check").out
    )


def test_a_candidate_must_print_its_number_where_the_original_does(root):
    with rig(simple(root, {"train.py": "import sys\nprint('loss: 2', file=sys.stderr)"})) as task:
        assert task.trial().place != task.trial("print('loss: 1')").place


TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\n    go()\n'


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        (
            f"{TRACEBACK}KeyError: 'lr'\n\nSet the environment variable HYDRA_FULL_ERROR=1.",
            "KeyError",
        ),
        (f"{TRACEBACK}lib.Stuck: no way\n{TRACEBACK}torch.ChildFailedError: \n====", "lib.Stuck"),
        ("[rank0]: ValueError: bad shape\nwandb: Synced 3 files", "ValueError: bad shape"),
        ("thread 'main' panicked at a.rs:2:\nindex out of bounds\nnote: run with", "out of bounds"),
        (f"{TRACEBACK}OSError: handled\ngoing on\nerror: no such data set", "no such data set"),
    ],
)
def test_a_failures_reason_is_its_exception(log, reason):
    assert reason in last_words(log)
