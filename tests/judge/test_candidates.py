"""`judge --candidate` and `apply --candidate`."""

from dataclasses import replace

import pytest
from support.private.top import open_run
from support.tasks import git, jumar, simple, write

import jumar as api

RUN = '. ./model.sh\necho "loss: $LOSS"\n'
AGENT = """\
def step(lab):
    files = [{"model.sh": text} for text in ("LOSS=1", "LOSS=3", "exit 1")] + [{"run.sh": ""}]
    done = len(lab.candidates) - 1
    lab.propose(lab.candidates[0], files[done]) if done < len(files) else lab.stop()
"""
BEST, SECOND, CRASHED, UNUSABLE = 1, 2, 3, 4


@pytest.fixture
def search(root):
    files = {"model.sh": "LOSS=5", "run.sh": RUN, "sealed.txt": "1"}
    rest = '[sealed]\nfiles = ["sealed.txt"]\n[verdict]\npairs = 3'
    simple(root, files, edit="model.sh", public='run = "sh run.sh"', top="exact = true", rest=rest)
    git(root, "init", "-q")
    git(root, "config", "user.name", "A test")
    git(root, "config", "user.email", "test@example.invalid")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Base")
    agent = write(root.parent / "agent", {"agent.py": AGENT})
    result = api.run(root, agent=agent, trials=9, workers=1)
    assert (result.verdict, result.submitted) == ("improved", BEST)
    return result


def loss(root):
    return (root / "model.sh").read_text().strip()


def test_a_candidate_has_only_its_own_verdict(root, search):
    with pytest.raises(api.InputError, match=r"no verdict(.|\n)*jumar judge .* --candidate 2"):
        api.apply(task=root, candidate=SECOND)
    api.apply(task=root, candidate=SECOND, force=True, branch="unjudged")
    message = git(root, "log", "-1", "unjudged")
    assert "candidate 2 for loss (no verdict)" in message and "improved" not in message

    api.apply(task=root)  # a candidate is judged against its run's original, whatever is on disk
    judged = jumar(root, "judge", "--candidate", SECOND, "--fail-unless-improved", "--json").json
    assert (judged["verdict"], judged["original"], judged["result"]) == ("improved", 5, 3)
    assert "used before, for 1 earlier verdict" in str(judged["caveats"])
    assert "+LOSS=1" in api.diff(task=root, candidate=BEST)
    assert jumar(root, "apply", "--candidate", SECOND).status == 0 and loss(root) == "LOSS=3"
    api.apply(search.run, task=root)
    assert loss(root) == "LOSS=1"
    api.apply(task=root, branch="judged")
    message = git(root, "log", "-1", "judged")
    assert "candidate 2 for loss (improved)" in message and "an exact gain of 2" in message

    write(root, {"model.sh": "LOSS=0 # mine"})
    with pytest.raises(api.InputError, match="never overwrites"):
        api.apply(task=root, candidate=SECOND, force=True)


def test_bad_candidates_a_standing_verdict_and_a_doubted_one(root, search, judge):
    for flags, message in [
        ({"candidate": 9}, "no candidate 9"),
        ({"candidate": UNUSABLE}, "unusable.*run.sh"),
        ({"candidate": 0}, "is the original"),
        ({"candidate": BEST, "metric": "other"}, "its run's task"),
        ({"candidate": BEST, "pairs": 1}, "--pairs"),
    ]:
        with pytest.raises(api.InputError, match=message):
            judge(**flags)
    with pytest.raises(api.InputError, match="it was `crashed`"):
        api.apply(task=root, candidate=CRASHED)
    assert "That verdict stands" in judge(candidate=BEST).caveats[0]
    assert judge(candidate=CRASHED).verdict == "worse"
    with pytest.raises(api.InputError, match="`worse`"):
        api.apply(task=root)

    with open_run(search.run, root) as run:
        doubt = {"ruling": "better_here", "doubted": True, "audit": ("It is past the optimum.",)}
        run.state.record(replace(run.state.verdict, **doubt))
    with pytest.raises(api.InputError, match=r"casts doubt(.|\n)*past the optimum"):
        api.apply(search.run, task=root)
    assert api.apply(search.run, task=root, force=True) == [root / "model.sh"]
