"""What `judge` says of ordinary changes, and its exit status as a gate."""

import json

import pytest
from support.memory import Bench
from support.memory import task as memory_task
from support.private.kernel import Limits, Measured, Trials, make_plan
from support.private.verdict import PairedJudge
from support.tasks import git, jumar, simple, write

import jumar as api

RUN = '. ./model.sh\n. ./config.sh\necho "loss: $(( LOSS + JUMAR_SEED % NOISE ))"\n'


def task(root, *, noise=1000, config="", **parts):
    """The configuration overrides the model's defaults, as a YAML file would."""
    files = {"run.sh": RUN, "model.sh": "LOSS=5\n", "config.sh": f"NOISE={noise}\n{config}\n"}
    simple(
        root, {**files, "README.md": "Old."}, edit="model.sh", public='run = "sh run.sh"', **parts
    )
    git(root, "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Base")
    return root


@pytest.mark.parametrize(
    ("parts", "model", "verdict", "said"),
    [
        ({}, "LOSS=4", "improved", "loss is lower"),
        ({"noise": 1}, "LOSS=4", "better_here", "cannot tell that from luck"),
        ({"config": "LOSS=9"}, "LOSS=4", "not_shown", "This change has no effect"),
        ({}, "LOSS=6", "worse", "loss is higher"),
    ],
)
def test_only_improved_passes_the_gate(root, parts, model, verdict, said):
    write(task(root, **parts), {"model.sh": model})
    done = jumar(root, "judge", "--fail-unless-improved", "--json")
    result = json.loads(done.out)
    assert (result["verdict"], done.status) == (verdict, int(verdict != "improved"))
    assert said in result["message"] and "would be detected" not in result["message"]


def test_a_change_to_the_docs_alone_is_refused_by_name(root, judge):
    write(task(root), {"README.md": "New."})
    with pytest.raises(api.InputError, match=r"No file in `edit` differs.*README\.md"):
        judge()


def test_with_no_search_all_of_the_time_goes_to_the_verdict():
    bench = Bench.of(None, on=memory_task(pairs=None))
    state = bench.state
    for seed in range(2):
        trial = {"phase": "preflight", "split": "public", "status": "ok", "reason": None}
        hour = {"seconds": 3600, "wall": 3600, "cost": 0, "detail": state.ledger.put("{}")}
        state.record(Measured(candidate=0, seed=seed, score=seed, **trial, **hour))
    trials = Trials(state, bench.parts.measure)

    def pairs(hours, *, alone):
        limits = Limits(time=hours * 3600)
        reserve = PairedJudge(alone=alone).plan(trials, limits)
        return make_plan(trials, limits, reserve, unmeasured=0, kept_back=0).looks[-1].pairs

    assert (pairs(100, alone=True), pairs(8, alone=True)) == (39, 3)
    with pytest.raises(api.InputError, match="leaves no search"):
        pairs(8, alone=False)


def test_a_search_claims_nothing_for_an_edit_that_is_overridden(root):
    agent = "def step(lab):\n    lab.propose(lab.best, {'model.sh': 'LOSS=4'})\n"
    agent += "def choose(lab):\n    return lab.candidates[1]\n"
    folder = write(root.parent / "agent", {"agent.py": agent})
    result = api.run(task(root, config="LOSS=9"), agent=folder, trials=1)
    assert result.verdict == "not_shown" and "This change has no effect" in result.message
    with pytest.raises(api.InputError, match="not_shown"):
        api.apply(task=root)
