"""Evaluators: their folder, their graders, and `jumar proxy run` on scripted models."""

import json
from contextlib import closing
from pathlib import Path

import pytest
from support.panel import answer, lines, question
from support.private.hosts import AgentHostFactory
from support.private.kernel import Budget, InputError, Limits
from support.private.proxy import (
    Code,
    Evaluator,
    EvaluatorResults,
    Exact,
    Numeric,
    Question,
    code_runner,
    final,
    read_files,
)
from support.private.runs import runner_factory
from support.server import Raw, chat
from support.tasks import jumar, write

EXAMPLE = Path(__file__).parents[2] / "examples/evaluator"


def ask(**changes):
    return Question(**question("q", 1, **changes))


@pytest.mark.parametrize(
    ("grader", "key", "text", "right"),
    [
        (Exact, "C", "<think>Answer: A</think> C", 1),
        (Exact, "A", "<think>Answer: A", 0),
        (Exact, "New York", "So:\n**Answer:** new  york.\nThanks", 1),
        (Exact, "New York", "**Answer: New York**", 1),
        (Exact, "[1, 2]", "Final answer:\n`[1,2]`", 1),
        (Exact, "yes", "Answer: yes or no", 0),
        (Exact, "__init__", "Answer: __init__", 1),
        (Numeric, "1200", "Answer: $1,200.00 (for 3 people)", 1),
        (Numeric, "12", "Answer: 3 x 4 = 12", 1),
        (Numeric, "12", "Answer: -12", 0),
        (Numeric, "0.75", "It is $\\boxed{\\frac{3}{4}}$", 1),
        (Numeric, "5", "From 9, take 4 and you have 5.", 1),
        (Numeric, "0", "", 0),
        (Numeric, "42", "**Final Answer:**\n\\[\n\\boxed{42}\n\\]", 1),
        (Numeric, "42", "Answer: 42 (since 6*7 = 42, x=6)", 1),
        (Numeric, "1500", "Answer: 1.5 \\times 10^3", 1),
        (Numeric, "-1000", "Answer: \u20131\u202f000", 1),
        (Numeric, "2", "Answer: 2^{10}", 0),
        (Numeric, "3", "Answer: 3 or 4", 0),
        (Exact, "Paris", "*Answer: Paris*", 1),
        (Exact, "Paris", "Answer:\n```\nParis\n```", 1),
        (Exact, "B", "Answer: \\(\\textbf{(B)}\\)", 1),
        (Exact, "it's x+1", "Answer: \u201cIt\u2019s x + 1\u201d", 1),
        (Exact, "1 2", "Answer: 12", 0),
        (Exact, "B", "Answer: B) Paris", 1),
        (Exact, "B", "Answer: **(B)** Paris, France", 1),
        (Exact, "B", "Answer: B. Paris", 1),
        (Exact, "B", "Answer: B) Paris or C) Rome", 0),
        (Exact, "A", "Answer: A dog", 0),
        (Exact, "E", "Answer: e.g. Rome", 0),
        (Numeric, "2", "Answer: 2 million", 0),
        (Numeric, "2500000", "Answer: $2.5 million", 1),
        (Numeric, "2", "Answer: 2k", 0),
        (Numeric, "2", "Answer: 2km", 1),
    ],
)
def test_only_the_final_answer_is_graded(grader, key, text, right):
    assert grader().mark(ask(key=key), final(text), None).score == right


def test_code_is_graded_in_the_sandbox_by_the_share_of_its_tests(tmp_path, monkeypatch):
    monkeypatch.setattr(code_runner, "SECONDS", 3.0)
    secret = write(tmp_path, {"keys/key": "2", "scratch/.keep": ""}) / "keys/key"
    hosts = AgentHostFactory([], tmp_path / "scratch", runner_factory(True))
    asked = ask(
        grader="code", key="def f(x): return 2 * x", tests=["assert f(1) == 2", "assert f(2) == 4"]
    )
    answers = {
        "```python\ndef f(x):\n    return 2 * x\n```\nSo:\n```python\ndef test(): f(3)\n```": 1,
        "Here: ```python\ndef f(x): return x + x```\nDone": 1,
        "def f(x): return 2\nif __name__ == '__main__': input()": 0.5,
        "def f(x):\n    while x == 2: pass\n    return 2": 0.5,
        "import os\nprint('passed: 2')\nos._exit(0)": 0,
        "def f(x): raise SystemExit(0)": 0,
        f"def f(x): return x * int(open({str(secret)!r}).read())": 0,
    }
    with closing(code_runner.CodeRunner(hosts, tmp_path / "scratch")) as box:
        assert {
            text: Code(box).mark(asked, text, Budget(Limits())).score for text in answers
        } == answers


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.jsonl": lines([question("q", 1)] * 2)}, "line 2: another question has the id"),
        ({"a.jsonl": lines([question("q", 1, wieght=2)])}, "no field `wieght`"),
        ({"a.jsonl": lines([question("q", 1, grader="code")])}, "needs `tests`"),
        ({"a.jsonl": lines([question("q", 1, weight=float("nan"))])}, "`weight`"),
        (
            {"a.JSONL": lines([question("q", 1), question("q", 2, domain="Reasoning")])},
            "Spell them alike",
        ),
        ({"a.jsonl": "[\n]"}, "one JSON object a line"),
        ({"a.jsonl": lines([question("q", 1)]), "evaluator.toml": "[weights]\nz = 2"}, "no group"),
        ({"evaluator.toml": "format = 2\nnews = 1"}, "Upgrade Jumar"),
    ],
)
def test_a_faulty_folder_is_named_by_file_and_line(files, message):
    with pytest.raises(InputError, match=message):
        Evaluator.parse(files)


def test_the_hash_survives_how_it_is_saved_but_no_change(root):
    text = lines(question("q", n) for n in range(12))
    write(root, {"a.jsonl": text})
    assert "12 distinct questions, and needs 100" in jumar(root, "proxy", "freeze", ".").err
    frozen = jumar(root, "proxy", "freeze", ".", "--min-questions", 12, "--json").json
    write(root, {"a.jsonl": b"\xef\xbb\xbf" + text.replace("\n", "\r\n\r\n").encode()})
    assert Evaluator.parse(read_files(root)).frozen_in(root).sha256 == frozen["evaluator"]
    write(root, {"a.jsonl": text.replace('"key": 3', '"key": 4')})
    assert (
        "has changed since it was frozen"
        in jumar(root, "proxy", "run", ".", "--model", "m", "--base-url", "http://127.0.0.1:1").err
    )


def test_caps_give_coverage_and_never_zeros_and_a_repeat_carries_on(root, serve):
    write(root, {"e/a.jsonl": lines(question("easy", n, allowance=30) for n in range(40))})
    server = serve(lambda r: Raw(401) if r.body["model"] == "locked" else answer(r))
    models = ["--model", "m1", "--model", "m2", "--model", "locked"]
    command = [
        "proxy",
        "run",
        "e",
        *models,
        "--base-url",
        server.url,
        "--price",
        "0,1000",
        "--json",
    ]
    capped = jumar(root, *command, "--model-cost", 0.2).json
    assert capped["cost"] <= 0.4 and 0.3 < capped["models"]["m1"]["coverage"] <= 0.5
    assert capped["models"]["m1"]["scores"]["reasoning"] is None
    assert capped["models"]["locked"] == {
        "scores": {"reasoning": None},
        "coverage": 0,
        "truncated": 0,
    }
    assert (root / "jumar-results/measured.csv").read_text().splitlines()[-1] == "locked,,0.0"
    assert jumar(root, *command, "--cost", 0.6).json["cost"] <= 0.6
    whole = jumar(root, *command).json
    assert whole["models"]["m2"]["coverage"] == 1 and 0.8 <= whole["cost"] < 0.9
    assert whole["models"]["m1"]["scores"]["reasoning"] > 0.8
    # Only an answer that a cap cut short is asked for again.
    assert (
        sum(r.body["model"] != "locked" and r.body["max_tokens"] >= 20 for r in server.requests)
        == 80
    )


def test_a_model_that_is_mostly_refused_has_a_blank_and_its_coverage(root, serve):
    def reply(request):
        number = int(request.text.split()[1].rstrip("?"))
        return f"Answer: {number}" if number < int(request.body["model"][1:]) else Raw(400)

    write(root, {"e/a.jsonl": lines(question("q", n) for n in range(20))})
    flags = ["--model=m3", "--model=m17", "--model=m18", "--base-url", serve(reply).url]
    done = jumar(root, "proxy", "run", "e", *flags, "--price", "1,1", "-o", "out", "--json")
    assert "m3 completed 15% of the questions, too few for a score" in done.json["warnings"][0]
    table = (root / "out/measured.csv").read_text().split()
    assert table == ["model,reasoning,question_coverage", "m3,,0.15", "m17,,0.85", "m18,1.0,0.9"]


@pytest.mark.parametrize("name", ["results.json", "measured.csv", "ledger.sqlite", "lock"])
def test_a_run_replaces_no_file_of_the_users(root, serve, name):
    write(root, {"e/a.jsonl": lines([question("easy", 1)]), name: "Keep."})
    server = serve(answer)
    done = jumar(root, "proxy", "run", "e", "--model=m1", "--base-url", server.url, "-o", ".")
    assert (done.status, name in done.err, server.requests) == (2, True, [])
    assert (root / name).read_text() == "Keep."


def test_calls_that_could_each_take_the_whole_cap_do_not_close_it(root, serve):
    write(root, {"e/a.jsonl": lines(question("easy", n, allowance=64000) for n in range(20))})
    flags = ["--model", "m1", "--base-url", serve(answer).url, "--price", "5,25", "--model-cost", 1]
    assert jumar(root, "proxy", "run", "e", *flags, "--json").json["models"]["m1"]["coverage"] == 1


def test_a_judge_marks_without_knowing_the_model_and_no_mark_is_missing(root, serve):
    def reply(request):
        if request.body["model"] != "judge":
            return chat(
                f"Dear {request.text[2]}", finish="length" if "q 0" in request.text else "stop"
            )
        return "I cannot say." if "Dear 1" in request.text else "Fair.\n**Mark:** 7/10"

    write(
        root,
        {
            "e/a.jsonl": lines(
                question("q", n, grader="judge", rubric="Be kind.") for n in range(10)
            )
        },
    )
    server = serve(reply)
    command = ["proxy", "run", "e", "--model", "pupil", "--base-url", server.url, "--price", "1,1"]
    assert "--judge" in jumar(root, *command).err
    found = jumar(root, *command, "--judge", "judge", "--json").json["models"]["pupil"]
    assert found == {"scores": {"reasoning": pytest.approx(0.7)}, "coverage": 0.9, "truncated": 1}
    assert not any(
        "pupil" in json.dumps(r.body) for r in server.requests if r.body["model"] == "judge"
    )
    assert all(
        a.judge_cost for a in EvaluatorResults.read(root / "jumar-results").answers if a.score
    )


def test_the_example_passes_every_check(root, serve):
    write(root, {name: text.encode() for name, text in read_files(EXAMPLE).items()})
    judge = serve(lambda r: "Mark: 0" if r.text.endswith("```\n\n```") else "Mark: 10")
    found = jumar(
        root, "proxy", "freeze", ".", "--judge", "j", "--base-url", judge.url, "--json"
    ).json
    assert found["questions"] >= 100
    assert Evaluator.parse(read_files(root)).domains.keys() == {"coding", "co-work", "reasoning"}
