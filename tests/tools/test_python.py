"""`jumar.improve`, and results in a notebook."""

import asyncio
import random
import tomllib
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pytest
from support.server import ScriptedServer, block
from support.tasks import TRAIN, simple

import jumar

SETTINGS = {"settings.toml": "rate = 0.1\r\n"}


def loss(files, seed):
    rate = tomllib.loads(files["settings.toml"])["rate"]
    return np.float32(abs(np.log(rate / 0.5)) + random.Random(f"{seed}{rate}").gauss(0, 0.01))


def graded(questions):
    def grade(files, seed):
        skill = 0.8 if "step by step" in files["prompt.txt"] else 0.4
        right = np.array([random.Random(n).random() < skill for n in questions])
        return {
            "score": right.mean(),
            "items": right,
            "feedback": f"Question {questions[0]} was wrong.",
        }

    return grade


def test_a_function_is_the_evaluator_and_the_result_has_the_files(tmp_path):
    async def cell():  # a notebook has a loop running
        return jumar.improve(
            SETTINGS, loss, direction="min", task=tmp_path / "runs", trials=12, seed=0
        )

    result = asyncio.run(cell())
    assert result.verdict == "improved"
    assert loss(result.files, 0) == pytest.approx(result.result, abs=0.05)
    assert result.files["settings.toml"].endswith("\r\n")
    assert [path.name for path in (tmp_path / "runs").iterdir()] == [".jumar"]
    assert jumar.show(task=tmp_path / "runs").files == result.files
    jumar.report(tmp_path / "r.html", task=tmp_path / "runs")

    for later in (jumar.resume, jumar.apply):
        with pytest.raises(jumar.InputError, match=r"Python function|result\.files"):
            later(task=tmp_path / "runs", **({"trials": 14} if later is jumar.resume else {}))
    with pytest.raises(jumar.InputError, match="Python function"):
        jumar.judge(
            candidate=next(
                c.id for c in result.candidates[1:] if c.scores and c.id != result.submitted
            ),
            task=tmp_path / "runs",
        )
    assert jumar.resume(task=tmp_path / "runs", trials=14, evaluate=loss).trials == 14


def test_a_model_improves_a_prompt_and_hears_nothing_of_the_sealed_function(tmp_path):
    with closing(
        ScriptedServer("Reason first.\n" + block("Answer.", "Answer step by step.", "prompt.txt"))
    ) as server:

        async def cell():
            model = {"model": "m", "base_url": server.url, "price": (1, 1)}
            public, sealed = graded(range(200)), graded(range(7000, 7200))
            return jumar.improve(
                {"prompt.txt": "Answer.\n"}, public, sealed=sealed, task=tmp_path, trials=1, **model
            )

        result = asyncio.run(cell())
    assert (result.verdict, result.holds_for) == ("improved", "new_data")
    assert result.files == {"prompt.txt": "Answer step by step.\n"}
    assert "Question 0 was" in str(server.requests)
    assert "Question 7000" not in str(server.requests)


@pytest.mark.parametrize(
    ("files", "evaluate", "more", "cause"),
    [
        ("text", loss, {}, "by name"),
        ({"../a.txt": ""}, loss, {}, "cannot name"),
        ({"a.txt": b""}, loss, {}, "must be a str"),
        (SETTINGS, "python a.py", {}, "is a function"),
        (SETTINGS, loss, {"eval": "ls"}, "with commands"),
        (SETTINGS, lambda files: 1, {}, "TypeError"),
        (SETTINGS, lambda files, seed: None, {}, "score"),
        (SETTINGS, lambda files, seed: {"accuracy": 1}, {}, "score"),
        (SETTINGS, lambda files, seed: float("nan"), {}, "nan|NaN"),
        (SETTINGS, lambda files, seed: 1, {}, "still scores"),
    ],
)
def test_bad_input_is_named(tmp_path, files, evaluate, more, cause):
    with pytest.raises(jumar.InputError, match=cause):
        jumar.improve(files, evaluate, task=tmp_path, trials=2, **more)


def test_results_draw_themselves_and_keep_text_as_text(tmp_path):
    agent = f"def step(lab):\n    lab.propose(lab.best, {{'train.py': {TRAIN.replace('= 1.0', '= 3.0')!r}}}, idea='<img src=x>')\n"
    task = simple(tmp_path / "task")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/agent.py").write_text(agent)
    result = jumar.run(task, agent=tmp_path / "mine", trials=1)
    drawn, parts, check = (
        ElementTree.fromstring(one._repr_html_())
        for one in (result, jumar.explain(task=task), jumar.check(task))
    )
    assert result.message in "".join(drawn.itertext())
    assert drawn.find(".//circle") is not None
    assert "<img src=x>" in "".join(parts.itertext())
    assert "Noise of one trial" in "".join(check.itertext())
