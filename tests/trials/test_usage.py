"""What Jumar itself measures of a trial, and the other numbers that it reads."""

import pytest
from support.server import chat
from support.tasks import rig, simple

SCORED = 'run = "python train.py"\nscore = "python score.py"'
BUSY = "import time\nwhile time.process_time() < 0.3: pass\n"
ASKING = """\
import json, os, urllib.request as web
body = json.dumps({"model": "alias", "messages": [{"role": "user", "content": "Hi"}]}).encode()
key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
web.urlopen(web.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)).read()
print("loss: 1")
"""
FILLED = "block = b'x' * (100 << 20)\n"


@pytest.mark.parametrize("cold", [False, True])
def test_usage_is_measured_whatever_the_candidate_prints(root, cold):
    claims = "print('loss: 1\\nlatency_ms: 7\\ntrial.seconds: 0\\ntrial.memory_gb: 0')"
    with rig(simple(root, top='track = ["latency_ms", "trial.seconds"]')) as task:
        metrics = task.trial(BUSY + FILLED + claims, for_verdict=cold).metrics
    assert (metrics["latency_ms"], metrics["trial.cost"]) == (7, 0)
    assert metrics["trial.seconds"] > 0.2
    assert 0.29 < metrics["trial.cpu_seconds"] < 2
    assert 0.097 < metrics["trial.memory_gb"] < 0.2


def test_the_scorers_usage_is_not_the_candidates(root):
    files = {"score.py": BUSY + FILLED + "print('loss: 1')"}
    with rig(simple(root, files, public=SCORED)) as task:
        metrics = task.trial("pass", for_verdict=True).metrics
    assert metrics["trial.cpu_seconds"] < 0.25
    assert metrics["trial.memory_gb"] < 0.09


def test_workers_count_though_nobody_waits_for_them(root):
    code = f"""\
import os, time
ready, tell = os.pipe()
for _ in range(2):
    if not os.fork():
        exec({BUSY + FILLED!r})
        os.write(tell, b"1")
        time.sleep(60)
os.read(ready, 1), os.read(ready, 1)
time.sleep(1.3)
print("loss: 1")
"""
    with rig(simple(root)) as task:
        metrics = task.trial(code, for_verdict=True).metrics
    assert metrics["trial.cpu_seconds"] > 0.58
    assert 0.19 < metrics["trial.memory_gb"] < 0.3


@pytest.mark.parametrize("rows", [4, 20_000])
@pytest.mark.parametrize("ending", ["", "raise SystemExit(1)"])
def test_a_scorers_truth_is_in_nothing_that_an_agent_reads(root, rows, ending):
    score = f"""\
import json
print("scoring")
labels = ["hidden-a", "hidden-b"] * {rows}
print(json.dumps({{"loss": 0.5, "predictions": ["x"] * len(labels), "truth": labels}}))
{ending}
"""
    with rig(simple(root, {"score.py": score}, public=SCORED)) as task:
        outcome = task.trial()
    assert outcome.status == ("crashed" if ending else "ok")
    assert "scoring" in outcome.log
    assert "hidden-" not in f"{outcome.log} {outcome.reason} {outcome.feedback}"


def test_only_the_candidates_own_calls_are_its_cost(root, serve, monkeypatch):
    monkeypatch.setenv("JUMAR_API_KEY", "dummy")
    server = serve(chat("Hi"))
    files = {"train.py": ASKING, "score.py": ASKING * 2}
    models = (
        f'models = [{{name = "alias", model = "m", base_url = "{server.url}", price = [1, 2]}}]'
    )
    with rig(simple(root, files, public=SCORED, top=models)) as task:
        own = task.trial().metrics["trial.cost"]
        assert 0 < own == pytest.approx(task.state.spent / 3)
