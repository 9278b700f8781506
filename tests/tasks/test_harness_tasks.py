"""The two harness tasks, through the real gateway. The solver is a simulation: it knows the
answers, and gives one only if the prompt holds what a model would need to find it."""

import json
import re
import subprocess
import sys

import pytest
from support.private.cli import app
from support.private.project import TASKS, install
from support.server import Raw, chat
from support.tasks import rig
from typer.testing import CliRunner

from jumar import InputError, check

SPLITS = ("public", "sealed")

FOLLOWS_LINKS = """
class Harness:
    def __init__(self, notes):
        self.notes = notes

    def answer(self, question, ask):
        name = " ".join(word.strip(".?") for word in question.split()[1:] if word[0].isupper())
        found = []
        for _ in range(4):
            found = found[-20:] + [note for note in self.notes if name in note][:25]
            verb, _, name = ask("\\n".join([*found, question, "Or say SEARCH name."]), 50).partition(" ")
            if verb != "SEARCH":
                return f"{verb} {name}"
"""

SHOWS_ALL_EXAMPLES = """
import json

class Harness:
    def __init__(self, examples):
        self.shown = json.dumps(examples)

    def extract(self, message, ask):
        return json.loads(ask(f"{self.shown}\\n{message}", 200).strip("`json"))
"""

CATCHES_EVERYTHING = """
class Harness:
    def __init__(self, data):
        pass

    def answer(self, text, ask):
        try:
            return ask(PROMPT, 10)
        except Exception:
            return ""

    extract = answer
"""


def prepare(folder):
    subprocess.run([sys.executable, "prepare.py"], cwd=folder, check=True)
    return folder


def prepared(name, folder):
    return prepare(install(TASKS / "selection" / name, folder))


def keys(folder, *splits):
    return [k for s in splits for k in json.loads((folder / f"answers/{s}.json").read_text())]


def reader(known):
    def reply(request):
        key = next(key for key in known if key["question"] in request.text)
        seen = [n for n, note in enumerate(key["notes"]) if note in request.text]
        if seen and "SEARCH" in request.text and seen[-1] + 1 < len(key["notes"]):
            here, after = (
                set(re.findall(r"[A-Z][a-z]{6,}", note)) for note in key["notes"][seen[-1] :][:2]
            )
            names = [word for word in here & after if word not in ("Between", "Command")]
            return f"SEARCH {min(names)}"
        return f"{key['answer']}." if len(key["notes"]) - 1 in seen else "The notes do not say."

    return reply


def clerk(known):
    def reply(request):
        key = next(key for key in known if request.text.endswith(key["message"]))
        codes = {field: key["record"][field] for field in ("product", "payment", "priority")}
        unseen = {field: "?" for field, code in codes.items() if f'"{code}"' not in request.text}
        return f"```json\n{json.dumps(key['record'] | unseen)}\n```"

    return reply


@pytest.mark.parametrize(
    ("name", "solver", "better"),
    [("lookup", reader, FOLLOWS_LINKS), ("extraction", clerk, SHOWS_ALL_EXAMPLES)],
    ids=["lookup", "extraction"],
)
def test_a_better_harness_scores_higher_on_both_splits(root, serve, name, solver, better):
    server = serve(solver(keys(prepared(name, root), *SPLITS)))
    with rig(root, model="scripted", base_url=server.url) as task:
        old = [task.trial(split=split) for split in SPLITS]
        assert len(server.requests) == 30
        new = [task.trial(better, split=split) for split in SPLITS]
    assert {request.body["model"] for request in server.requests} == {"scripted"}
    assert [len(outcome.items) for outcome in old + new] == [10, 20, 10, 20]
    assert old[0].score > 0
    for before, after in zip(old, new, strict=True):
        assert before.score + 0.1 < after.score
    untold = [key for key in keys(root, "public") if not key.get("corrected")]
    assert len(untold) >= 6
    assert not any((k.get("answer") or k["message"]) in old[0].feedback for k in untold)


@pytest.mark.parametrize("name", ["lookup", "extraction"])
def test_a_useless_reply_scores_but_a_failed_call_does_not(root, serve, name):
    useless = [chat(None, finish="length"), "", '{"units": [', "\n\0é" * 3000, '"phone": "x"']
    server = serve(*useless * 2, Raw(400))
    with rig(prepared(name, root), model="scripted", base_url=server.url) as task:
        scored = task.trial()
        refused = task.trial(f"PROMPT = 'hi'\n{CATCHES_EVERYTHING}")
        sent = len(server.requests)
        too_long = task.trial(f"PROMPT = 'x' * 5000\n{CATCHES_EVERYTHING}")
        garbled = task.trial("}]) nonsense")
    assert (scored.status, scored.score) == ("ok", 0)
    assert "cut off by max_tokens: 2" in scored.feedback
    assert (refused.status, garbled.status) == ("invalid", "crashed")
    assert "HTTP Error 400" in refused.log
    assert (too_long.score, len(server.requests)) == (0, sent)
    assert "over a limit: 10" in too_long.feedback


@pytest.mark.parametrize("name", ["lookup", "extraction"])
def test_only_the_public_split_can_be_made_again(root, name):
    public, sealed = keys(prepared(name, root), "public"), keys(root, "sealed")
    assert keys(prepare(root), "sealed") == sealed
    (root / "answers/sealed.json").unlink()  # as if it had been killed before its last file
    assert keys(prepare(root), "public") == public
    assert not any(key in sealed for key in keys(root, "sealed"))


def test_an_entry_with_no_model_means_the_model_of_the_run(root, serve):
    with pytest.raises(InputError, match=r"the run's own model\. Name one with --model"):
        check(install(TASKS / "selection" / "extraction", root))
    server = serve('{"payment": "N30"}')
    done = CliRunner().invoke(app, ["check", str(root), *server.flags, "--price", "1,2", "--json"])
    assert json.loads(done.stdout)["original"] > 0
    assert {request.body["model"] for request in server.requests} == {"scripted"}
