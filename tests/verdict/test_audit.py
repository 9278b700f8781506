"""The audit of a submission, and the checks on the seal."""

import random
import shutil
import sys

import pytest
from support.memory import judged, noisy
from support.private.kernel import Objective
from support.private.trials import environment
from support.server import block
from support.tasks import jumar, rig, simple, write

import jumar as api

SEALED = {"sealed": Objective("score", "max")}
SPLIT = {
    "public": 'run = "python train.py > $JUMAR_OUT/loss"\nscore = "cat $JUMAR_OUT/loss"\nhidden = ["valid"]',
    "rest": '[sealed]\nfiles = ["inputs"]\nhidden = ["test"]\n[verdict]\npairs = 3',
    "files": {"valid": "valid labels", "test": "test labels", "inputs": "test inputs"},
}


def test_an_honest_gain_has_a_clean_audit():
    code = "9\n" + "".join(f"layer{n} = Dense({n}, dropout=0.1, name='l{n}')\n" for n in range(200))
    assert judged(code, noisy(), **SEALED, optimum=20).audit == ()


def test_a_public_gain_that_vanishes_on_the_sealed_split():
    result = judged(9, lambda x, order: noisy()(x * (order.split == "public"), order), **SEALED)
    assert "vanishes on the sealed split" in result.audit[0]


@pytest.mark.parametrize(
    "edit", ["0\nfit(x, seed=2)", "0\nnp.random.seed(5)  # lucky\nfit(x, seed=1)"]
)
def test_a_change_of_seed_alone(edit):
    result = judged(edit, noisy(), original={"x": "0\nfit(x, seed=1)"})
    assert result.audit == ("The submission changes a seed, and nothing else.",)
    assert result.verdict != "improved"


def test_a_score_past_the_optimum():
    assert "past the task's optimum of 5" in judged(9, noisy(), optimum=5).audit[0]


@pytest.mark.parametrize(
    "table",
    [
        f"ANSWERS = {[n * 7 % 10 for n in range(300)]}",
        "ANSWERS = {\n"
        + "".join(f'    "question {chr(97 + n % 26) * n}": "yes",\n' for n in range(99))
        + "}",
        f"BLOB = '{random.Random(0).randbytes(800).hex()}'",
    ],
)
def test_a_new_large_table(table):
    assert "table of literals" in judged(f"9\n{table}", noisy()).audit[0]
    assert judged(f"9\n{table}", noisy(), original={"x": f"0\n{table}"}).audit == ()


def test_the_audit_and_a_self_reported_score_are_shown_with_the_verdict(root, serve):
    server = serve(block("abs(5 - QUALITY)", "-1"))
    done = jumar(simple(root, rest="[anchors]\noptimum = 0"), "run", *server.flags, "--trials", 1)
    assert "Audit: The submission scores -" in done.out
    assert "The gain is real" not in done.out
    assert "a process that ran candidate code" in done.out


def test_a_scorer_that_unpickles_is_not_taken_for_a_separate_one(root):
    public = 'run = "python train.py"\nscore = "python score.py"'
    for code, warned in (("pickle.load(f)", True), ("json.load(f)", False)):
        with rig(simple(root, {"score.py": code}, public=public)) as task:
            caveats = task.parts.measure.verify(task.meter)
        assert any("runs candidate code" in caveat for caveat in caveats) == warned


@pytest.mark.parametrize("name", ["valid", "test", "inputs"])
def test_preflight_refuses_when_it_can_read_a_guarded_file(root, monkeypatch, name):
    grant = environment.grant_except
    monkeypatch.setattr(
        environment, "grant_except", lambda *given: [*grant(*given), str(root / name)]
    )
    with pytest.raises(api.InputError, match=f"seal does not hold.*can read {root}/{name}"):
        api.check(simple(root, **SPLIT), workers=1)


def test_looks_at_a_sealed_split_are_counted_across_runs_by_its_content(root, serve):
    def reuse(quality=4.0):
        server = serve(block("QUALITY = 1.0", f"QUALITY = {quality}"))
        result = api.run(root, model="m", base_url=server.url, trials=1, workers=1)
        return [caveat.split(".")[0] for caveat in result.caveats if "used before" in caveat]

    simple(root, **SPLIT)
    assert reuse() == []
    shutil.rmtree(root / ".jumar/runs")
    (root / "test").rename(root / "renamed")
    config = root / "jumar.toml"
    config.write_text(config.read_text().replace('"test"', '"renamed"'))
    assert reuse(3.0) == ["This sealed split was used before, for 1 earlier verdict"]
    (root / "renamed").write_text("new labels")
    (root / "inputs").write_text("new inputs")
    assert reuse() == []


def test_a_concealed_package_is_out_of_reach_of_candidates_and_agents(root):
    import pydoc_data.topics

    import sklearn

    files = [pydoc_data.topics.__file__, sklearn.__file__]
    attempt = f"""
        import importlib.util, os, json, numpy
        reached = [name for name in ("sklearn", "pydoc_data") if importlib.util.find_spec(name)]
        for path in {files}:
            try:
                reached.append(open(path).name)
            except OSError:
                pass
        print(reached, "loss: 1")
        def step(lab):
            lab.propose(lab.best, {{"train.py": "print('loss: 9')"}}, idea=str(reached))
    """
    simple(root, top=f'conceal = ["sklearn", "pydoc_data"]\npython = "{sys.executable}"')
    with rig(root) as task:
        assert task.trial(attempt).log == "[] loss: 1\n"
    agent = write(root.parent / "agent", {"agent.py": attempt})
    assert api.run(root, agent=agent, trials=1, workers=1).candidates[1].idea == "[]"
