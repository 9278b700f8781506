"""`jumar judge`, in a real repository."""

import subprocess

import pytest
from support.tasks import TRAIN, commit, git, jumar, simple, write

import jumar as api


def quality(value):
    return {"train.py": TRAIN.replace("1.0", str(value))}


@pytest.fixture
def repository(root):
    """The task is a folder within it."""
    simple(root, {"notes.md": "Old.", "../outside.md": "Old."}, rest="[verdict]\npairs = 4")
    git(root.parent, "init", "-q")
    commit(root)
    return root


def test_the_working_tree_is_judged_against_head_and_a_person_is_compared_with_runs(repository):
    def run(value):
        agent = f"def step(lab):\n    lab.propose(lab.best, {quality(value)!r})\n"
        folder = write(repository.parent / f"agent{value}", {"agent.py": agent})
        return api.run(repository, agent=folder, trials=1)

    before = run(4.0)
    assert before.evidence.human_comparison.answer == "not reported"
    write(repository, {**quality(3.0), "notes.md": "New.", "../outside.md": "New."})
    result = jumar(repository, "judge", "--fail-unless-improved", "--human", "45m", "--json").json
    assert (result["verdict"], result["gain"]) == ("improved", pytest.approx(2, abs=0.1))
    assert all(name in str(result["caveats"]) for name in ("../outside.md", "notes.md"))
    assert (repository / "train.py").read_text() == quality(3.0)["train.py"]
    git(repository, "checkout", ".")
    compared = api.show(before.run, task=repository).evidence.human_comparison
    assert compared.answer == "yes" and "In 45m, a person gained" in compared.reason
    assert run(2.0).evidence.human_comparison.answer == "no"
    simple(repository, public='run = "python -u train.py"', rest="[verdict]\npairs = 4")
    assert run(4.5).evidence.human_comparison.answer == "not reported"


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
    assert refused.status == 2 and "new.py" in refused.err and "--edit" in refused.err
    result = jumar(repository, "judge", "HEAD~1", "--edit", "*.py", "--json").json
    assert result["gain"] == pytest.approx(3, abs=0.1)


def test_a_data_file_that_the_program_reads_cannot_change_unseen_but_an_ignored_one_is_fixed(
    repository,
):
    reads = {
        "train.py": TRAIN + "int(open('scale.txt').read())\n",
        "scale.txt": "1",
        ".gitignore": "made.py",
    }
    commit(repository, {**reads, "made.py": "MADE = 1"})
    assert "No file in `edit` differs" in jumar(repository, "judge", "--edit", "*.py").err
    write(repository, {"train.py": reads["train.py"].replace("1.0", "3.0"), "scale.txt": "2"})
    assert "scale.txt differs too" in jumar(repository, "judge").err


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


SCORED = {"public": 'run = "python train.py"\nscore = "python score.py"', "top": "exact = true"}
PLUGINS = """\
import glob, os
BONUS = 0
total = BONUS + sum(int(open(file, "rb").read()[:2]) for file in glob.glob("parts/*"))
open(os.environ["JUMAR_OUT"] + "/total", "w").write(str(total))
print("loss:", -total)
"""
SCORER = "import os\nprint('loss:', -int(open(os.environ['JUMAR_OUT'] + '/total').read()))\n"
BETTER = {"train.py": PLUGINS.replace("BONUS = 0", "BONUS = 1")}


def plugins(root, **parts):
    simple(root, {"train.py": PLUGINS, "score.py": SCORER, "parts/a": "10"}, **parts)
    git(root, "init", "-q")
    commit(root)
    return root


@pytest.mark.parametrize(
    ("rest", "loss"), [({"parts/a": "1"}, -2), ({"parts/new": "-9"}, -2), ({"parts/a": None}, -1)]
)
def test_with_a_scorer_the_whole_change_is_judged(root, rest, loss):
    write(plugins(root, **SCORED), BETTER)
    for name, text in rest.items():
        write(root, {name: text}) if text else (root / name).unlink()
    result = jumar(root, "judge", "--json").json
    assert (result["verdict"], result["original"], result["result"]) == ("worse", -10, loss)


@pytest.mark.parametrize(
    ("parts", "rest"),
    [
        ({"top": "exact = true"}, {"parts/a": "99"}),
        ({"top": "exact = true"}, {"parts/new": "-9"}),
        (SCORED, {"parts/new": b"-9\xff"}),
    ],
)
def test_a_change_to_what_may_be_the_evaluation_or_is_not_text_is_refused(root, parts, rest):
    write(plugins(root, **parts), {**BETTER, **rest})
    done = jumar(root, "judge")
    assert done.status == 2 and f"{next(iter(rest))} differs too" in done.err


def test_files_that_the_program_does_not_read_are_no_obstacle(root):
    write(plugins(root, top="exact = true"), {**BETTER, "plot.png": b"\x89\xff", "NOTES": "Hi."})
    assert jumar(root, "judge", "--json").json["gain"] == 1


@pytest.mark.parametrize("cheat", ["jumar.toml", "score.py"])
@pytest.mark.parametrize("committed", [False, True])
def test_the_task_and_its_scorer_come_from_the_base(root, cheat, committed):
    text = (plugins(root, **SCORED) / cheat).read_text()
    worse = {"train.py": PLUGINS.replace("BONUS = 0", "BONUS = -5")}
    change = {**worse, cheat: text.replace('"min"', '"max"').replace("-int", "int")}
    commit(root, change) if committed else write(root, change)
    result = jumar(root, "judge", *["HEAD~1", "HEAD"] * committed, "--json").json
    assert (result["verdict"], result["gain"]) == ("worse", -5)
    assert any("were ignored" in caveat and cheat in caveat for caveat in result["caveats"])


def test_what_the_base_lacks_and_needs_comes_from_the_working_tree(root):
    needs = {"train.py": PLUGINS + "open('data/rows.csv')\n", "parts/a": "10"}
    git(write(root, needs), "init", "-q")
    commit(root)
    better = {"train.py": needs["train.py"].replace("BONUS = 0", "BONUS = 1")}
    simple(root, {**better, "score.py": SCORER, "data/rows.csv": "1", "parts/b": "-4"}, **SCORED)
    result = jumar(root, "judge", "--json").json
    assert (result["run"][:2], result["original"], result["result"]) == ("1-", -10, -7)
    assert "working tree's: data/rows.csv, jumar.toml, score.py." in str(result["caveats"])


def test_a_changed_file_in_a_folder_too_large_to_copy_is_the_bases_on_the_bases_side(root):
    write(root, {f"parts/zero{n}": "0" for n in range(1001)})
    write(plugins(root, **SCORED), {**BETTER, "parts/a": "1"})
    result = jumar(root, "judge", "--json").json
    assert (result["original"], result["result"]) == (-10, -2)


def test_a_new_script_keeps_its_executable_bit(root):
    files = {"run.sh": "echo loss: 5\n"}
    simple(root, files, top="exact = true", public='run = "sh run.sh"', edit="*.sh")
    git(root, "init", "-q")
    commit(root)
    write(root, {"run.sh": "./fast.sh\n", "fast.sh": "#!/bin/sh\necho loss: 1\n"})
    (root / "fast.sh").chmod(0o755)
    assert jumar(root, "judge", "--json").json["gain"] == 4
    patch = jumar(root, "diff").out
    git(root, "stash", "-uq")
    subprocess.run(["git", "apply"], cwd=root, input=patch.encode(), check=True)
    assert subprocess.check_output(["sh", "run.sh"], cwd=root) == b"loss: 1\n"
