"""Evaluators that take turns, use tools, grade by their own code, and choose their questions."""

import pytest
from support.panel import answer, lines, question
from support.private.proxy import Evaluator, EvaluatorResults, read_files
from support.server import chat
from support.tasks import jumar, write

PROGRAM = """
def guess(question, model):
    reply = model.say(question["prompt"])
    for _ in range(2):
        if reply.isdigit() and int(reply) != question["data"]:
            reply = model.say("Higher." if int(reply) < question["data"] else "Lower.")
    return reply == str(question["data"])

def mend(question, model):
    model.shell(model.say(question["prompt"]))
    return model.shell("cat state") == "mended"

def nosy(question, model):
    return float(open(question["data"]).read())

def next_question(left, marks):
    return None if len(marks) == 10 else left[-1 if all(marks.values()) else 0]["id"]

def estimate(left, marks):
    return {one["id"]: sum(marks.values()) / len(marks) for one in left}
"""
GUESS = question("guess", 7, grader="program", function="guess", data=7, turns=3, replies=["5"])
MEND = question(
    "mend", 1, grader="program", function="mend", key="echo mended > state", files={"state": "no"}
)
COUNT = question("count", 3, turns=3, files={"rows.txt": "a\nb\nc\n"})


def measured(root, server, *models):
    names = [word for model in models for word in ("--model", model)]
    done = jumar(
        root, "proxy", "run", "own", *names, "--base-url", server.url, "--price", "1,1", "-o", "out"
    )
    assert done.status == 0, done.err
    return {(a.model, a.question): a for a in EvaluatorResults.read(root / "out").answers}


def test_turns_tools_and_graders_of_its_own_are_sandboxed_and_paid_for_once(root, serve):
    secret = write(root, {"own/secret": "1"}) / "own/secret"
    nosy = question("nosy", 1, grader="program", function="nosy", data=str(secret))
    write(root, {"own/program.py": PROGRAM, "own/q.jsonl": lines([GUESS, MEND, COUNT, nosy])})

    def reply(request):
        first, last = (request.body["messages"][at]["content"] for at in (0, -1))
        if request.body["model"] == "stubborn":
            return chat(f"```bash\ncat {secret}\n```")
        if first.startswith("count"):
            return chat(
                "```bash\nwc -l < rows.txt\n```" if first == last else f"Answer: {last.split()[3]}"
            )
        return chat(MEND["key"] if first.startswith("mend") else "7" if last == "Higher." else "3")

    found = measured(root, server := serve(reply), "able", "stubborn")
    names = "guess-7", "mend-1", "count-3", "nosy-1"
    assert [found["able", name].score for name in names] == [1, 1, 1, None]
    assert [found["stubborn", name].score for name in names] == [0, 0, 0, None]
    assert "PermissionError" in found["able", "nosy-1"].missing and found[
        "able", "guess-7"
    ].tokens == (200, 100)
    assert sum("Permission denied" in request.text for request in server.requests) == 2
    asked = len(server.requests)
    assert measured(root, server, "able", "stubborn") == found and len(server.requests) == asked


def test_the_next_question_depends_on_earlier_answers(root, serve):
    questions = lines(question("telling", n) for n in range(40))
    write(
        root,
        {
            "own/program.py": PROGRAM,
            "own/q.jsonl": questions,
            "own/evaluator.toml": "adaptive = true",
        },
    )
    assert jumar(root, "proxy", "freeze", "own", "--min-questions", 40).status == 0
    found = measured(root, server := serve(answer), "m0", "m5")
    asked = [
        {q for (m, q), a in found.items() if m == model and not a.estimated}
        for model in ("m0", "m5")
    ]
    assert len(server.requests) == 20 and asked[0] != asked[1] and len(found) == 80
    write(root, {"own/program.py": PROGRAM.replace("== 10", "== 11")})
    assert "has changed since it was frozen" in jumar(root, "proxy", "freeze", "own").err


@pytest.mark.parametrize(
    ("old", "new", "flaw"),
    [
        ('return reply == str(question["data"])', "return 1", "accepts an empty answer: guess-7"),
        ('== "mended"', '== "other"', "rejects its own key: mend-1"),
        ("def guess", "def other", "no function guess"),
        (
            "sum(marks.values()) / len(marks)",
            "0.9",
            "always wrong is asked 10 questions, and gets 0.69",
        ),
        ("== 10", "== 2", "is asked 2 questions"),
    ],
)
def test_a_program_with_a_flaw_is_not_frozen(root, old, new, flaw):
    questions = lines([GUESS, MEND, COUNT, *(question("telling", n) for n in range(40))])
    files = {
        "program.py": PROGRAM.replace(old, new),
        "q.jsonl": questions,
        "evaluator.toml": "adaptive = true",
    }
    assert flaw in " ".join(
        jumar(write(root, files), "proxy", "freeze", ".", "--min-questions", 40).err.split()
    )


def test_a_program_that_is_not_used_changes_no_hash(root):
    before = Evaluator.parse(read_files(write(root, {"q.jsonl": lines([COUNT])}))).sha256
    assert Evaluator.parse(read_files(write(root, {"program.py": PROGRAM}))).sha256 == before


def test_one_model_at_two_addresses_is_asked_at_each(root, serve):
    right, wrong = serve(chat("Answer: 1")), serve(chat("Answer: 2"))
    panel = f"model,address,base_url\nhere,m,{right.url}\nthere,m,{wrong.url}\n"
    write(root, {"own/q.jsonl": lines([question("q", 1)]), "panel.csv": panel})
    assert jumar(root, "proxy", "run", "own", "--models", "panel.csv", "-o", "out").status == 0
    assert EvaluatorResults.read(root / "out").scores() == {
        "here": {"reasoning": 1},
        "there": {"reasoning": 0},
    }
