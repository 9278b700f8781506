"""The command line, as a user meets it."""

import os
import signal
import subprocess

import psutil
import pytest
from support.server import Raw, block
from support.tasks import TRAIN, gone, jumar, simple, started, until, write

import jumar as api

BETTER = "Move towards five.\n" + block("QUALITY = 1.0", "QUALITY = 4.0")
ONE = ["--workers", "1", "--seed", "1"]


def git(root, *arguments, **options):
    return subprocess.run(
        ["git", *arguments], cwd=root, capture_output=True, check=True, **options
    ).stdout


def test_climber_over_http_to_an_improved_verdict_and_apply(root, serve):
    git(simple(root), "init")
    server = serve(
        block("no such line", "x"), block("QUALITY = 1.0", "QUALITY = oops"), block("oops", "4.0")
    )
    done = jumar(root, "run", *server.flags, "--price", "10,20", "--trials", 2, *ONE, "--json")
    result = done.json
    assert (result["verdict"], result["sealed"], result["stopped_by"]) == (
        "improved",
        False,
        "trials",
    )
    assert (result["original"], result["result"]) == pytest.approx((4, 1), abs=0.05)
    assert result["interval"][0] < result["gain"] < result["interval"][1]
    assert (result["trials"], result["cost"]) == (2, pytest.approx(3 * 0.002))
    assert [(c["parent"], c["status"]) for c in result["candidates"][1:]] == [
        (0, "unusable"),
        (0, "crashed"),
        (2, "ok"),
    ]
    assert "SEARCH text is not in train.py" in server.requests[1].text
    assert "NameError" in server.requests[2].text
    assert "The budget then buys about 2 trials" in done.err

    assert (root / "train.py").read_text() == TRAIN
    assert b".jumar" not in git(root, "status", "--porcelain")
    assert jumar(root, "show", "--json").json == result
    assert [run["run"] for run in jumar(root, "runs", "--json").json["runs"]] == [result["run"]]
    shown = jumar(root, "show").out
    for part in (
        "Verdict: improved",
        "interval",
        "+QUALITY = 4.0",
        "cost $0.0060",
        f"jumar apply {result['run']}",
    ):
        assert part in shown
    assert "oops" in jumar(root, "show", "--candidate", 3, "--json").json["calls"][0]["prompt"]
    git(root, "apply", "--check", input=jumar(root, "diff").out.encode())

    assert "Wrote train.py" in jumar(root, "apply").out
    assert (root / "train.py").read_text() == TRAIN.replace("1.0", "4.0")
    assert "Nothing to write" in jumar(root, "apply").out


def test_flags_alone_with_no_model_and_no_budget(root):
    write(
        root, {"train.py": TRAIN.replace("noise =", "# PROTECT-START\nnoise =") + "# PROTECT-END"}
    )
    done = jumar(
        root,
        "run",
        "--edit",
        "train.py",
        "--eval",
        "python train.py",
        "--metric",
        "loss",
        "--minimize",
        "--pairs",
        6,
        "--json",
        *ONE,
    )
    assert (done.json["verdict"], done.json["trials"], done.json["cost"]) == ("improved", 30, 0)
    assert "No budget was given" in done.err
    assert sorted(os.listdir(root)) == [".jumar", "train.py"]


def test_several_files_in_another_language(root, serve):
    write(
        root,
        {
            "a.sh": "A=1\n",
            "lib/b.sh": "B=1\n",
            "run.sh": "set -e\n. ./a.sh\n. lib/b.sh\necho score=$((A + B))\n",
        },
    )
    write(
        root,
        {
            "jumar.toml": 'edit = ["a.sh", "lib"]\nmetric = "score"\ndirection = "max"\nexact = true\n[public]\nrun = "sh run.sh"'
        },
    )
    server = serve(block("A=1", "A=2", "a.sh") + block("B=1", "B=5", "lib/b.sh"))
    result = api.run(root, model="m", base_url=server.url, trials=1)
    assert (result.verdict, result.gain, result.cost) == ("improved", 5, None)
    assert api.apply(task=root) == [root / "a.sh", root / "lib/b.sh"]


def test_check_reports_the_original_its_noise_and_the_plan(root):
    found = jumar(simple(root), "check", "--time", "10m", "--pairs", 20, "--json").json
    assert found["original"] == pytest.approx(4, abs=0.05)
    assert 0 < found["noise"] < 0.05
    assert (found["pairs"], found["trials"] > 20) == (20, True)
    assert api.runs(root) == []


def test_apply_wants_force_without_a_gain_and_never_overwrites_edits(root, serve):
    server = serve(block("QUALITY = 1.0", "QUALITY = 1.5"))
    simple(root, rest="[verdict]\nmin_gain = 2\npairs = 3")
    assert api.run(root, model="m", base_url=server.url, trials=1).verdict == "not_shown"
    refused = jumar(root, "apply")
    assert (refused.status, "--force" in refused.err) == (2, True)
    (root / "train.py").write_text(TRAIN + "# mine\n")
    assert "never overwrites your edits" in jumar(root, "apply", "--force").err
    assert (root / "train.py").read_text() == TRAIN + "# mine\n"
    (root / "train.py").write_text(TRAIN)
    assert jumar(root, "apply", "--force").status == 0
    assert "1.5" in (root / "train.py").read_text()


def test_resume_with_a_larger_budget_keeps_the_model_and_can_apply_again(root, serve):
    server = serve(BETTER, block("QUALITY = 4.0", "QUALITY = 4.9"))
    jumar(simple(root), "run", *server.flags, "--price", "1,1", "--trials", 1, *ONE)
    api.apply(task=root)
    assert jumar(root, "resume", "--json").json["trials"] == len(server.requests) == 1
    result = jumar(root, "resume", "--trials", 2, "--json").json
    assert (result["trials"], result["verdict_number"], result["submitted"]) == (2, 2, 2)
    assert result["original"] == pytest.approx(4, abs=0.05)
    api.apply(task=root)
    assert "4.9" in (root / "train.py").read_text()


def test_ctrl_c_stops_cleanly_and_says_how_to_resume(root, serve):
    slow = block(
        "QUALITY = 1.0",
        f"QUALITY = 4.0\nimport time\ntime.sleep(600 * os.path.exists('{root}/hold'))",
    )
    server = serve(slow)
    simple(root, {"hold": ""})
    with started(root, "run", *server.flags, "--trials", 1, *ONE) as process:
        until(lambda: server.requests and len(api.show(task=root).candidates) == 2)
        children = psutil.Process(process.pid).children(recursive=True)
        assert "Another Jumar" in jumar(root, "resume").err
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "jumar resume 1-" in process.stderr.read()
    assert gone(children)
    assert api.show(task=root).verdict is None
    (root / "hold").unlink()
    assert jumar(root, "resume", "--json").json["verdict"] == "improved"
    assert len(server.requests) == 1


def test_a_refused_key_fails_the_run_and_it_can_be_resumed(root, serve):
    server = serve(Raw(401), BETTER)
    done = jumar(simple(root), "run", *server.flags, "--trials", 1, *ONE)
    assert (done.status, len(server.requests)) == (1, 1)
    assert "jumar resume" in done.err
    assert api.resume(task=root).verdict == "improved"


def test_no_sandbox_is_recorded_in_the_verdict(root):
    result = jumar(simple(root), "run", "--no-sandbox", "--trials", 1, "--json").json
    assert result["sandboxed"] is False
    assert any("--no-sandbox" in caveat for caveat in result["caveats"])


def test_text_from_a_model_stays_text_in_the_terminal(root, serve):
    server = serve(
        "[bold]\x1b[2J[/oops]\n" + block("QUALITY = 1.0", "QUALITY = 4.0  # \x1b[2J [/red]")
    )
    done = jumar(simple(root), "run", *server.flags, "--trials", 1)
    assert "\x1b" not in done.out + done.err
    assert "\\x1b[2J [/red]" in done.out
    assert "[bold]\\x1b[2J[/oops]" in done.err


def test_the_demo_ends_improved_with_no_key(tmp_path):
    # The demo's own bound is on a time, so with it the search would depend on the clock.
    quick = ["--trials", 16, "--pairs", 9, "--require", "trial.cost <= 1x"]
    result = jumar(tmp_path, "demo", "--seed", 1, "--workers", 1, *quick, "--json").json
    assert (result["verdict"], result["sealed"], result["cost"]) == ("improved", True, 0)
    assert "load_digits" in (tmp_path / "jumar-demo/README.md").read_text()
    assert "Wrote jumar-demo/train.py" in jumar(tmp_path, "apply", "jumar-demo").out


def test_the_public_api_is_exactly_what_is_listed():
    assert all(getattr(api, name).__doc__ for name in api.__all__)
    assert not [name for name in vars(api) if not name.startswith("_")]


def test_a_run_whose_model_never_answers_fails(root, serve):
    server = serve(Raw(200, b"<html>Sign in</html>"))
    done = jumar(simple(root), "run", *server.flags, "--price", "3,15", "--cost", 0.3, *ONE)
    assert done.status == 1
    assert "before the model gave any reply" in done.err
