"""What is judged is what is applied, and nothing of the user's is overwritten."""

import os
import shutil
import subprocess
import sys
import venv

import pytest
from support.tasks import git, jumar, simple, toml, write

import jumar as api

AGENT = """
def step(lab):
    files = {"src/new.sh": "#!/bin/sh\\necho 5\\n", "src/old.sh": None}
    lab.propose(lab.best, files, executable={"src/new.sh": True})
"""
RUN = 'set -e; . src/base.sh; for f in src/[no]*.sh; do n=$((n - $($f))); done; echo "loss: $n"\n'


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    files = {
        "src/base.sh": "n=10\n",
        "src/old.sh": "#!/bin/sh\necho 1\n",
        "run.sh": RUN,
        "train.csv": "a,b\n1,2\n",
        "jumar.toml": toml("exact = true", 'run = "sh run.sh"', edit="src"),
    }
    root = write(folder / "task", files)
    (root / "src/old.sh").chmod(0o755)
    git(root, "init", "-q")
    git(root, "config", "user.name", "A test")
    git(root, "config", "user.email", "test@example.invalid")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Begin")
    result = api.run(root, agent=write(folder / "agent", {"agent.py": AGENT}), trials=1)
    assert (result.verdict, result.result) == ("improved", 5)
    return root


@pytest.fixture
def task(finished, root):
    return shutil.copytree(finished, root, dirs_exist_ok=True)


@pytest.mark.parametrize("way", ["apply", "branch", "patch"])
def test_modes_new_files_and_deletions_are_applied(task, way):
    if way == "patch":
        subprocess.run(["git", "apply"], cwd=task, input=api.diff(task=task).encode(), check=True)
    else:
        api.apply(task=task, branch="new" if way == "branch" else None)
    if way == "branch":
        git(task, "checkout", "-q", "new")
    assert subprocess.check_output(["sh", "run.sh"], cwd=task) == b"loss: 5\n"


@pytest.mark.parametrize("mine", ["src/base.sh", "src/other.sh", "run.sh"])
@pytest.mark.parametrize("branch", [None, "new"])
def test_other_code_that_has_changed_since_needs_force(task, mine, branch):
    write(task, {mine: "n=99\n"})
    with pytest.raises(api.InputError, match=f"{mine} has changed.*--force"):
        api.apply(task=task, branch=branch)
    assert not (task / "src/new.sh").exists()
    assert task / "src/new.sh" in api.apply(task=task, branch=branch, force=True)
    assert (task / mine).read_text() == "n=99\n"


def test_a_forced_commit_on_other_code_claims_no_gain(task):
    write(task, {"src/base.sh": "n=99\n"})
    git(task, "commit", "-qam", "Mine")
    write(task, {"src/base.sh": "n=10\n"})
    with pytest.raises(api.InputError, match=r"src/base\.sh has changed"):
        api.apply(task=task, branch="new")
    api.apply(task=task, branch="new", force=True)
    message = git(task, "log", "-1", "--format=%B", "new")
    assert "src/base.sh" in message and "improved" not in message


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can write another user's files")
def test_root_keeps_the_owner(root):
    agent = "def step(lab):\n    lab.propose(lab.best, {'a.sh': 'echo loss: 1', 'lib/b.sh': ''})"
    files = {
        "a.sh": "echo loss: 2",
        "jumar.toml": toml("exact = true", 'run = "sh a.sh"', edit="**/*.sh"),
    }
    api.run(write(root, files), agent=write(root.parent / "agent", {"agent.py": agent}), trials=1)
    for path in (root, root / "a.sh"):
        os.chown(path, 1234, 4321)
    written = [*api.apply(task=root), root / "lib"]
    assert [(path.stat().st_uid, path.stat().st_gid) for path in written] == [(1234, 4321)] * 3


def test_a_report_replaces_only_a_file_that_is_as_jumar_left_it(task):
    done = jumar(task, "report", "-o", "train.csv")
    assert done.status == 2 and (task / "train.csv").read_text() == "a,b\n1,2\n"
    api.report(task / "out.md", task=task)
    api.resume(task=task, trials=2)
    api.report(task / "out.md", task=task)
    assert "no second try" in (task / "out.md").read_text()
    write(task, {"out.md": (task / "out.md").read_text() + "My own remark."})
    with pytest.raises(api.InputError, match="edited it since"):
        api.report(task / "out.md", task=task)


@pytest.mark.parametrize(
    "score", ["python -m unittest -q tests.test_lib", "python tests/test_lib.py"]
)
def test_a_scorer_that_would_test_an_installed_copy_is_refused(root, score):
    venv.create(root.parent / "env")
    library = {"lib/__init__.py": "def double(x):\n    return 2 * x\n"}
    write(root.parent / "env/lib/python{}.{}/site-packages".format(*sys.version_info), library)
    files = {
        **{f"src/{name}": text for name, text in library.items()},
        "train.py": "import sys\nsys.path.insert(0, 'src')\nimport lib\n",
        "tests/test_lib.py": "from lib import double\nassert double(2) == 4\n",
    }
    commands = f'run = "python train.py"\nscore = "{score}; echo loss: 1"'
    simple(root, files, top=f'python = "{root.parent}/env/bin/python"', public=commands, edit="src")
    with pytest.raises(api.InputError, match=r"`score` imports lib.*site-packages"):
        api.check(root)


def test_a_submission_has_passed_cold(root):
    agent = """
    def step(lab):
        text = lab.candidate(0).files["train.py"].replace("1.0", str(3.0 + lab.step))
        lab.propose(lab.candidate(0), {"train.py": text.replace("import scipy.stats", ["import scipy.stats", "import sys, scipy; sys.modules['scipy.stats']"][lab.step])})
    """
    write(simple(root), {"train.py": "import scipy.stats\n" + (root / "train.py").read_text()})
    write(root, {"jumar.toml": toml(f'python = "{sys.executable}"', rest="[verdict]\npairs = 3")})
    result = api.run(
        root, agent=write(root.parent / "agent", {"agent.py": agent}), trials=2, workers=1
    )
    assert (result.submitted, result.verdict, result.trials) == (1, "improved", 2)
    assert result.candidates[2].status == "crashed" and "fresh process" in str(result.warnings)


def test_a_script_that_a_reply_renames_stays_executable(task):
    reply = "diff --git a/src/old.sh b/src/next.sh\nrename from src/old.sh\nrename to src/next.sh\n"
    agent = f"def step(lab):\n    lab.propose(lab.best, {reply!r})"
    result = api.run(task, agent=write(task.parent / "agent", {"agent.py": agent}), trials=1)
    assert result.candidates[1].scores == (9,)
