"""`explain`, `--trim`, transfers and `recheck`, through the command line."""

import subprocess

import pytest
from support.browser import CHROMIUM, browser_page, spots
from support.server import block
from support.tasks import jumar, simple, write

import jumar as api

TRAIN = """\
import os
import random
import sys

GOOD = 0
IDLE = 0
BAD = 0
size = -1 if "--large" in sys.argv else 1

loss = 20 - 4 * size * GOOD + BAD

noise = random.Random(os.environ["JUMAR_SEED"] + repr((GOOD, IDLE, BAD))).gauss(0, 0.01)
print("loss:", loss + noise)
"""
HELPER = block("import sys\n", "import sys\ndef more():\n    return 2\n")
LAST = 'print("loss:", loss + noise)'
STEPS = [
    "Be good.\n" + block("GOOD = 0", "GOOD = 1") + block("BAD = 0", "BAD = 1"),
    "Gain more.\n" + HELPER + block(LAST, f"loss -= more()\n{LAST}"),
]


def git(root, *words):
    who = ["-c", "user.name=T", "-c", "user.email=t@example.com"]
    return subprocess.check_output(["git", *who, *words], cwd=root, text=True)


def committed(root):
    git(root, "init", "-q")
    git(root, "config", "user.name", "T")
    git(root, "config", "user.email", "t@example.com")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")
    return root


def search(root, serve, *flags):
    server = serve(*STEPS)
    more = ["--trials", 2, "--workers", 1, "--seed", 1, "--json"]
    return jumar(root, "run", *server.flags, *more, *flags).json


def test_explain_trim_apply_and_recheck(root, serve):
    assert search(committed(simple(root, {"train.py": TRAIN})), serve)["submitted"] == 2
    assert "jumar explain" in jumar(root, "apply", "--trimmed").err
    done = jumar(root, "explain", "--json")
    assert "4 parts" in done.err and "32 public trials" in done.err
    found = done.json
    rows = [
        (p["idea"].partition(" (")[2][:-1], round(p["effect"]), p["needs"], p["kept"], p["label"])
        for p in found["parts"]
    ]
    assert rows == [
        ("Gain more.", 0, [], True, "mechanism"),
        ("Be good.", 4, [], True, "parameters"),
        ("Be good.", -1, [], False, "parameters"),
        ("Gain more.", 2, [1], True, "mechanism"),
    ]
    assert found["shares"]["parameters"] == pytest.approx(2 / 3, abs=0.02)
    assert (found["trimmed"]["verdict"], round(found["trimmed"]["gain"])) == ("improved", 6)
    assert "+BAD = 1" in jumar(root, "diff").out
    again = jumar(root, "explain", "--json")
    assert again.json == found and "with some of the parts" not in again.err

    assert jumar(root, "report", "-o", root.parent / "r.md").status == 0
    assert "●" in (root.parent / "r.md").read_text()
    assert jumar(root, "apply", "--trimmed", "--branch", "parts").status == 0
    titles = git(root, "log", "--format=%s", "parts").splitlines()
    assert titles == [
        "train.py: +GOOD = 1 (Be good.)",
        "train.py: +loss -= more() (Gain more.)",
        "Start",
    ]
    assert "Part 2: an effect of" in git(root, "log", "-1", "parts")
    assert "do not have the change" in jumar(root, "recheck").err
    assert jumar(root, "apply", "--trimmed").status == 0
    text = (root / "train.py").read_text()
    assert text == git(root, "show", "parts:train.py") and "BAD = 0" in text

    write(root, {"train.py": text.replace("loss = 20", "loss = 30")})
    git(root, "commit", "-qam", "Later")
    assert round(jumar(root, "recheck", "--json").json["gain"]) == 6
    card = jumar(root, "show", "--json").json["evidence"]["retention"]
    assert card["answer"] == "yes" and git(root, "rev-parse", "HEAD")[:10] in card["reason"]
    write(root, {"train.py": text.replace("- 4 * size", "+ 4 * size")})
    assert jumar(root, "recheck", "--json").json["verdict"] == "worse"
    assert jumar(root, "show", "--json").json["evidence"]["retention"]["answer"] == "no"
    write(root, {"train.py": text.replace("GOOD = 1", "GOOD = 7")})
    assert "cannot be taken out cleanly" in jumar(root, "recheck").err


def test_trimming_before_the_freeze_needs_one_verdict(root, serve):
    result = search(simple(root, {"train.py": TRAIN}), serve, "--trim")
    assert (result["verdict_number"], round(result["gain"]), result["trials"]) == (1, 6, 2)
    assert result["explanation"]["trimmed"]["verdict"] == "improved"
    assert "BAD" not in jumar(root, "diff").out.replace(" BAD", "")


def test_a_judged_change_is_explained_and_one_part_needs_no_trials(root):
    committed(simple(root, {"train.py": TRAIN}))
    write(root, {"train.py": TRAIN.replace("GOOD = 0", "GOOD = 1")})
    gain = jumar(root, "judge", "--json").json["gain"]
    found = jumar(root, "explain", "--json").json
    assert (found["trials"], [part["effect"] for part in found["parts"]]) == (0, [gain])
    write(root, {"train.py": TRAIN.replace("GOOD = 0\nIDLE = 0", "GOOD = 1\nIDLE = 1")})
    assert api.judge(task=root).verdict == "improved"
    found = api.explain(task=root).to_dict()
    assert [(p["idea"], p["kept"]) for p in found["parts"]] == [
        ("train.py: +GOOD = 1", True),
        ("train.py: +IDLE = 1", False),
    ]
    assert found["trimmed"]["verdict"] == "improved"


SETTINGS = """
[transfer.large]
run = "python train.py --large"
[transfer.other]
run = "cat other.txt && python train.py"
files = ["other.txt"]
[transfer.broken]
run = "cat other.txt && python train.py --broken"
"""


def test_each_setting_gets_a_verdict_and_a_reversal_comes_first(root, serve):
    public = 'run = "test ! -e other.txt && python train.py"'
    simple(root, {"train.py": TRAIN, "other.txt": "data\n"}, public=public, rest=SETTINGS)
    result = search(root, serve)
    found = {
        name: (one["verdict"], one["gain"] and round(one["gain"]))
        for name, one in result["transfers"].items()
    }
    assert found == {"large": ("worse", -3), "other": ("improved", 5), "broken": (None, None)}
    assert result["message"].split(". ")[1] == "But it is worse in the setting `large`"
    assert result["evidence"]["held_out_transfer"]["answer"] == "no"
    assert any("`broken` could not be judged" in text for text in result["caveats"])


@pytest.mark.skipif(not CHROMIUM, reason="this needs Chromium")
def test_the_page_draws_the_parts_and_the_settings(root, serve):
    large = '[transfer.large]\nrun = "python train.py --large"'
    search(simple(root, {"train.py": TRAIN}, rest=large), serve, "--trim")
    file = root.parent / "page.html"
    assert jumar(root, "report", "-o", file).status == 0
    with browser_page(viewport={"width": 390, "height": 800}) as page:
        page.goto(file.as_uri())
        for chart, points in (("parts", 4), ("settings", 2)):
            assert len(set(spots(page, chart))) == points  # a hollow dot is drawn twice
        assert "needs 1" in page.inner_text("#part-diffs") and not page.problems
