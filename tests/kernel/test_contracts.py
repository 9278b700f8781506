"""What every `Measure` and every `AgentHost` must do. A new one joins a fixture here."""

import textwrap
from types import SimpleNamespace

import pytest
from support import cluster
from support.memory import Bench, InProcessAgent, MemoryMeasure
from support.private.kernel import TrialRequest
from support.tasks import rig, toml, write

EVALUATOR = """\
import os, random
text = open("x").read()
print("loss:", float(text.split()[0]) + random.Random(os.environ["JUMAR_SEED"]).random())
"""


@pytest.fixture
def folder(root):
    config = toml(edit="x", public='run = "python evaluate.py"')
    return write(root, {"x": "0", "evaluate.py": EVALUATOR, "jumar.toml": config})


@pytest.fixture(params=["memory", "local", "unconfined", *["cluster"] * cluster.INSIDE])
def measure(request, folder):
    ray = request.getfixturevalue("two_nodes").address if request.param == "cluster" else None
    with rig(folder, sandbox=request.param != "unconfined", ray=ray) as real:
        measure = MemoryMeasure() if request.param == "memory" else real.parts.measure
        assert all(isinstance(caveat, str) for caveat in measure.verify(real.meter))
        yield lambda x, seed=1: measure.measure(
            TrialRequest(files={"x": x}, split="public", seed=seed), real.meter
        )


def test_a_measure_follows_the_files_and_the_seed(measure):
    assert measure("0").score == measure("0").score
    assert measure("0").score != measure("0", seed=2).score
    assert measure("100").score == pytest.approx(100, abs=6)


def test_a_candidates_failure_is_an_outcome_with_a_reason(measure):
    failed = measure("nonsense")
    assert (failed.status, failed.score) == ("crashed", None)
    assert failed.reason
    assert measure("0").status == "ok"


@pytest.fixture(params=["in process", "sandboxed"])
def hosted(request, folder):
    def run(source, **limits):
        bench = Bench.of(None, **limits)
        if request.param == "in process":
            exec(textwrap.dedent(source), namespace := {})
            agent = SimpleNamespace(**namespace)
            host = InProcessAgent(agent.step, getattr(agent, "choose", None))
            return bench.searching(agent=host).run()
        with rig(folder, agent=source) as real:
            return bench.searching(agent=real.parts.proposer.agent).run()

    return run


def test_an_agent_reads_proposes_notes_and_chooses(hosted):
    result = hosted(
        """
        def step(lab):
            print("this goes to no channel")
            last = lab.candidates[-1]
            child = lab.propose(last, {"x": str(float(last.files["x"]) + 20)}, tags={"n": lab.step})
            lab.note("last", child.id)
            assert lab.task.direction == "max" and child.tags == {"n": lab.step} and child.gain > 0

        def choose(lab):
            return lab.candidate(lab.notes["last"] - 1)
        """,
        trials=3,
    )
    assert [c.parent for c in result.candidates] == [None, 0, 1, 2]
    assert (result.submitted, result.verdict) == (2, "improved")


def test_a_bad_call_raises_in_the_agent_and_a_crash_fails_one_step(hosted):
    result = hosted(
        """
        from jumar import LabError

        def step(lab):
            1 / lab.step
            try:
                lab.propose(lab.best, {"x": 5})
            except LabError as error:
                lab.propose(lab.best, {"x": "5"}, idea=str(error))
        """,
        trials=1,
    )
    assert "lab.propose: edit" in result.candidates[1].idea


def test_an_agent_cannot_hold_up_the_end_of_the_budget(hosted):
    result = hosted(
        """
        def step(lab):
            while True:
                try:
                    lab.remeasure(lab.best)
                except Exception:
                    pass
        """,
        trials=4,
    )
    assert (result.trials, result.stopped_by) == (4, "trials")
