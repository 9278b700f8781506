"""A trial whose loss stays nan is stopped."""

import pytest
from support.private.sandbox import Divergence
from support.tasks import jumar, rig, simple, write

DIVERGES = (
    "import time\nfor step in range(20):\n    print(f'step {step} loss: nan')\ntime.sleep(900)\n"
)


def test_it_is_stopped_with_a_reason(root):
    with rig(simple(root)) as task:
        outcome = task.trial(DIVERGES, stop_diverged=True)
    assert (outcome.status, "diverged" in outcome.reason) == ("bad_metric", True)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("{'loss': nan, 'epoch': 1}\n" * 10, True),
        ("loss=tensor(inf)\r" * 10, True),
        ("loss nan\n" * 9, False),
        ("loss nan\n" * 10 + "loss 0.4\n", False),
        ("train loss 0.4, val loss nan\n" * 20, False),
        ("loss 0.4 grad_norm nan\n" * 20, False),
        ("loss info follows\n" * 20, False),
    ],
)
def test_what_counts_as_plain(text, plain):
    watch = Divergence(["accuracy"])
    for start in range(0, len(text), 7):
        watch.add(text[start : start + 7].encode(), 0)
    watch._since -= 60
    assert watch.plain == plain


def test_nan_is_no_sign_where_the_original_recovers_from_it(root, tmp_path):
    late = DIVERGES.replace("900", "2.5") + "print('loss: 1')"
    simple(root, {"train.py": "print('loss: nan\\nloss: 2')"}, top="exact = true")
    step = f"def step(lab):\n    lab.propose(lab.candidate(0), {{'train.py': {late!r}}})\n    lab.stop()\n"
    agent = write(tmp_path / "agent", {"agent.py": step.replace("'loss: 1'", "'loss: 3'")})
    found = jumar(root, "run", "--agent", agent, "--trials", 1, "--json").json
    assert found["candidates"][1]["status"] == "ok"
