"""Hints, approval, controls, and an agent of the user's own."""

import itertools
import re
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from support.server import block, whole
from support.tasks import TRAIN, jumar, simple, started, until, write

import jumar as api

FEW = "[verdict]\npairs = 5"


def quality(value):
    return f"Set it to {value}.\n" + whole(TRAIN.replace("1.0", str(value)))


def test_a_hint_reaches_a_running_search_and_a_resumed_one(root, serve):
    hinted = threading.Event()
    server = serve(lambda _: hinted.wait(60) and quality(2.0), quality(3.0), quality(4.0))
    with started(
        simple(root, rest=FEW), "run", *server.flags, "--trials", 2, "--workers", 1
    ) as process:
        until(lambda: server.requests)
        assert jumar(root, "hint", "Try three.").status == 0
        hinted.set()
        assert process.wait(120) == 0
    result = api.resume(task=root, trials=3, hint="Try four.")
    assert [re.findall(r"Try \w+", request.text) for request in server.requests] == [
        [],
        ["Try three"],
        ["Try three", "Try four"],
    ]
    assert result.interventions == 2
    assert any("2 interventions" in caveat for caveat in result.caveats)


def test_a_declined_candidate_never_runs_and_costs_no_trial(root, serve):
    server = serve(quality(4.9), quality(4.0))
    done = jumar(
        simple(root, rest=FEW),
        "run",
        *server.flags,
        "--trials",
        1,
        "--workers",
        1,
        "--approve",
        "--json",
        input=b"what?\nn\ny\n",
    )
    assert [(c["status"], len(c["scores"])) for c in done.json["candidates"][1:]] == [
        ("declined", 0),
        ("ok", 1),
    ]
    assert (done.json["interventions"], done.json["submitted"]) == (2, 2)
    assert "+QUALITY = 4.9" in done.err


def test_a_run_that_wants_approval_still_wants_it_after_ctrl_c(root, serve):
    server = serve(quality(4.0))
    with started(
        simple(root, rest=FEW),
        "run",
        *server.flags,
        "--trials",
        1,
        "--approve",
        stdin=subprocess.PIPE,
    ) as process:
        assert any("A new candidate" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    with pytest.raises(api.InputError, match="approve"):
        api.resume(task=root)
    assert "needs answers" in jumar(root, "resume", input=b"").err
    assert (
        api.resume(task=root, approve=lambda idea, diff: idea == "Set it to 4.0.").verdict
        == "improved"
    )
    assert len(server.requests) == 1


def test_a_control_gets_the_same_budget_and_a_paired_difference(root, serve):
    small = itertools.count(1)

    def reply(request):
        """Adds one to what it is shown, so only an agent that builds on its work gets far."""
        shown = float(re.search(r"QUALITY = ([\d.]+)", request.text)[1])
        return quality(round(min(shown + 1, 4.9) + next(small) / 1000, 3))

    server = serve(reply)
    options = {"model": "m", "base_url": server.url, "price": (1, 1), "workers": 1}
    result = api.run(simple(root, rest=FEW), agent="aide", control="best-of-n", trials=7, **options)
    control = result.control
    assert (control.agent, control.verdict, control.trials, control.cost) == (
        "best-of-n",
        "improved",
        7,
        result.cost,
    )
    assert control.interval[0] < control.difference == pytest.approx(2, abs=0.1)
    assert (result.result, control.result) == pytest.approx((1, 3), abs=0.1)

    longer = api.resume(task=root, trials=8)
    assert (longer.control.trials, longer.control.difference) == (8, pytest.approx(2.9, abs=0.1))
    assert "QUALITY = 1.0" in server.requests[-1].text
    assert "Against the control, best-of-n: improved" in jumar(root, "show").out


def test_the_agent_in_the_manual_works(root, serve):
    manual = (Path(__file__).parents[2] / "docs/own-agent.md").read_text()
    write(root.parent, {"mine/agent.py": re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]})
    server = serve("Try five.", block("QUALITY = 1.0", "QUALITY = 4.0"))
    done = jumar(
        simple(root, rest=FEW), "run", "--agent", "../mine", *server.flags, "--trials", 1, "--json"
    )
    assert (done.json["verdict"], done.json["candidates"][1]["idea"]) == ("improved", "Try five.")


def test_a_control_that_cannot_run_does_not_hide_the_verdict(root, serve):
    simple(root, {"train.py": "print('loss:', len('long'))\n"})
    result = api.run(
        root, model="m", base_url=serve(block("long", "s")).url, control="tuner", trials=1
    )
    assert (result.verdict, result.control) == ("better_here", None)
    assert "control could not run: `tuner` found no" in result.caveats[0]
