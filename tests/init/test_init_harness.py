"""`jumar init` on a harness and its examples, and what the proposer then sees."""

import json
import re

import pytest
from support.private.init import harness_score
from support.private.project import load
from support.server import block
from support.tasks import jumar, write

HARNESS = """\
import json, os, urllib.request
if os.environ.get("NEVER"):
    import openai
MODEL = os.environ.get("MODEL", "gpt-4o-mini")

def ask(text):
    body = {"model": MODEL, "messages": [{"role": "user", "content": text}]}
    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers))
    return json.load(reply)["choices"][0]["message"]["content"]

def answer(text):
    return ask(open("prompt.txt").read() + text)
"""


def examples(count=30):
    rows = (
        {"id": n, "question": f"Double {n + 100}.", "answer": 2 * n + 200} for n in range(count)
    )
    return "".join(f"{json.dumps(row)}\n" for row in rows)


@pytest.fixture
def project(root):
    return write(root, {"app.py": HARNESS, "prompt.txt": "Answer.\n", "qa.jsonl": examples()})


def test_one_command_makes_a_task_whose_agent_sees_only_public_calls(project, serve):
    found = jumar(project, "init", "--data", "qa.jsonl", "--json").json
    assert (found["edit"], found["rows"]["sealed"]) == (["app.py", "prompt.txt"], 18)
    assert [entry.model for entry in load(project / "jumar.toml", {}).models] == [
        "openai:gpt-4o-mini"
    ]
    prompts = []

    def model(request):
        if number := re.fullmatch(r"(Answer|Think)\.\nDouble (\d+)\.", request.text):
            return f"It is {2 * int(number[2])}." if number[1] == "Think" else "No idea."
        prompts.append(request.text)
        return block("Answer.", "Think.", "prompt.txt")

    flags = ["--model", "openai:gpt-4o-mini", "--base-url", serve(model).url, "--pairs", 3]
    result = jumar(project, "run", *flags, "--trials", 1, "--json").json
    assert (result["verdict"], result["holds_for"]) == ("improved", "new_data")
    public, sealed = (
        {*re.findall(r"Double \d+", (project / f"jumar_eval/{name}.jsonl").read_text())}
        for name in ("public", "sealed")
    )
    shown = {*re.findall(r"Double \d+", "".join(prompts))}
    assert shown and shown <= public and not shown & sealed
    assert re.search(
        r"Item 0, which scores 0:\n\[user\] Answer.*\n.*\n\[reply\] No idea", prompts[-1]
    )


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"app.py": HARNESS + "def other(text): pass"}, "--harness app.py:other"),
        ({"app.py": HARNESS.replace("gpt-4o-mini", "")}, "--models"),
        ({"qa.jsonl": examples().replace("answer", "twice")}, "--target twice"),
        ({"qa.jsonl": examples(10) * 3}, "10 different examples"),
        ({"qa.jsonl": examples() + '{"question": "?"}'}, "row 31"),
    ],
)
def test_what_is_open_is_asked(project, files, said):
    assert said in jumar(write(project, files), "init", "--data", "qa.jsonl").err


@pytest.mark.parametrize(
    ("answer", "right", "mark"),
    [
        ("Paris.", "paris", 1),
        ("Paris or Rome", "Paris", 0),
        ("3 * 400 = 1,200.", 1200, 1),
        ("C", "C++", 0),
        ("-3", 3, 0),
    ],
)
def test_an_answer_is_marked_as_a_person_would(answer, right, mark):
    assert harness_score.accuracy(answer, right) == mark
