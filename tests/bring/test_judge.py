"""`jumar judge`, in a real repository."""

import pytest
from support.tasks import TRAIN, git, jumar, simple, write

import jumar as api


def quality(value):
    return {"train.py": TRAIN.replace("1.0", str(value))}


@pytest.fixture
def repository(root):
    """The task is a folder within it."""
    simple(root, {"notes.md": "Old."}, rest="[verdict]\npairs = 4")
    git(root.parent, "init", "-q")
    commit(root)
    return root


def commit(root, files=None):
    write(root, files or {})
    git(root, "add", ".")
    git(root, "commit", "-qm", "Change")


def test_the_working_tree_is_judged_against_head_and_a_person_is_compared_with_runs(repository):
    def run(value):
        agent = f"def step(lab):\n    lab.propose(lab.best, {quality(value)!r})\n"
        folder = write(repository.parent / f"agent{value}", {"agent.py": agent})
        return api.run(repository, agent=folder, trials=1)

    before = run(4.0)
    assert before.evidence.human_comparison.answer == "not reported"
    write(repository, {**quality(3.0), "notes.md": "New."})
    result = jumar(repository, "judge", "--fail-unless-improved", "--human", "45m", "--json").json
    assert (result["verdict"], result["gain"]) == ("improved", pytest.approx(2, abs=0.1))
    assert any("notes.md" in caveat for caveat in result["caveats"])
    assert (repository / "train.py").read_text() == quality(3.0)["train.py"]
    git(repository, "checkout", ".")
    compared = api.show(before.run, task=repository).evidence.human_comparison
    assert compared.answer == "yes" and "In 45m, a person gained" in compared.reason
    assert run(2.0).evidence.human_comparison.answer == "no"


def test_two_revisions_are_judged_whatever_the_working_tree_has(repository):
    commit(repository, quality(3.0))
    commit(repository, quality(0.5))
    write(repository, {"train.py": "raise SystemExit(1)"})
    assert jumar(repository, "judge", "HEAD~2", "HEAD~1", "--json").json["verdict"] == "improved"
    done = jumar(
        repository.parent, "judge", "HEAD~1", "HEAD", "--task", "task", "--fail-unless-improved"
    )
    assert done.status == 1 and "Verdict: worse" in done.out and "jumar apply" not in done.out


def test_a_change_may_add_and_remove_files_once_edit_names_them(repository):
    uses = lambda name: {"train.py": TRAIN.replace("QUALITY = 1.0", f"from {name} import QUALITY")}  # noqa: E731
    commit(repository, {**uses("old"), "old.py": "QUALITY = 1.0"})
    (repository / "old.py").unlink()
    commit(repository, {**uses("new"), "new.py": "QUALITY = 4.0"})
    refused = jumar(repository, "judge", "HEAD~1")
    assert refused.status == 2 and "new.py differs too" in refused.err
    result = jumar(repository, "judge", "HEAD~1", "--edit", "*.py", "--json").json
    assert result["gain"] == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "No file in `edit` differs"),
        (["nowhere"], "no revision 'nowhere'"),
        (["--human", "x"], "--human"),
    ],
)
def test_bad_input_is_named(repository, arguments, message):
    done = jumar(repository, "judge", *arguments)
    assert done.status == 2 and message in done.err and not list(repository.glob(".jumar/runs/*"))
