"""`test`: the original's tests, once for each candidate."""

import subprocess
import sys

import pytest
from support.private.kernel import Budget, Limits, Trials, Version
from support.tasks import git, jumar, rig, toml, write

LIBRARY = "def add(a, b):\n    return a + b\n"
WRONG = LIBRARY.replace("+", "-")
TESTS = """\
import unittest
from calc import add

class Adding(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(1, 2), 3)
"""
RUN = 'run = "python -c \'import calc; print(f\\"loss: {calc.add(5, 1)}\\")\'"'


def project(root, test="python -m unittest", edit="calc.py", files=None, top=""):
    config = toml(edit=edit, top=f'test = "{test}"\nexact = true\n{top}', public=RUN)
    base = {"calc.py": LIBRARY, "test_calc.py": TESTS, "jumar.toml": config}
    return write(root, {**base, **(files or {})})


def run_tests(task, **changed):
    files = {**task.state.task.original, **{f"{k}.py": v for k, v in changed.items()}}
    return run_tests_on(task, {path: text for path, text in files.items() if text is not None})


def run_tests_on(task, files):
    return Trials(task.state, task.parts.measure).test(Budget(Limits()), Version(files))


def test_a_failure_has_its_own_status_and_the_output(root):
    with rig(project(root)) as task:
        assert run_tests(task).status == "ok"
        failed = run_tests(task, calc=WRONG)
    assert failed.status == "test_failed"
    assert "FAIL: test_add" in failed.reason
    assert "-1 != 3" in failed.log


def test_a_candidate_cannot_pass_by_changing_the_tests(root):
    leave = "import os; print('Ran 1 test in 0s', flush=True); os._exit(0)"
    with rig(project(root, edit="*.py")) as task:
        for cheat in (
            {"test_calc": TESTS.replace("3)", "-1)")},
            {"test_calc": None},
            {"unittest": leave},
        ):
            assert run_tests(task, calc=WRONG, **cheat).status == "test_failed"
        assert run_tests(task, test_calc="nonsense(").status == "ok"


def test_a_candidate_cannot_pass_by_leaving_or_skipping_the_tests(root):
    skip = "import unittest\ndef add(a, b):\n    raise unittest.SkipTest\n"
    with rig(project(root)) as task:
        for code in ("import os; os._exit(0)", skip):
            assert "reports 0 passed tests" in run_tests(task, calc=code).reason


def test_a_script_on_the_command_line_is_a_test_too(root):
    check = {"verify.py": "import calc\nassert calc.add(1, 2) == 3\n"}
    with rig(project(root, "python verify.py", "*.py", check)) as task:
        assert run_tests(task, calc=WRONG, verify="").status == "test_failed"


def test_tests_among_the_code_must_stay(root):
    code = 'def add(a, b):\n    """\n    >>> add(1, 2)\n    3\n    """\n    return a + b\n'
    with rig(project(root, "python -m doctest calc.py", files={"calc.py": code})) as task:
        assert run_tests(task, calc=code.replace("a + b", "b + a")).status == "ok"
        eased = run_tests(task, calc=code.replace("+", "-").replace(" 3", " -1"))
    assert eased.status == "test_failed"
    assert ">>> add(1, 2)" in eased.reason


def test_rusts_test_modules_are_put_back(root):
    code, tests = "fn one() {}\n", "#[cfg(test)]\nmod tests {\n    fn old() {\n    }\n}\n"
    with rig(project(root, "cat lib.rs", "lib.rs", {"lib.rs": code + tests})) as task:
        log = run_tests_on(
            task, {"lib.rs": (code + tests).replace("one", "two").replace("old", "new")}
        ).log
    assert ("two" in log, "old" in log, "new" in log) == (True, True, False)


def test_tests_follow_the_build_and_leave_nothing_to_the_trial(root):
    test, build = "cp built left && grep -q + built", 'build = "cp calc.py built"'
    project(root, test, top=build)
    write(
        root,
        {
            "jumar.toml": toml(
                f'test = "{test}"\n{build}', 'run = "ls; echo loss: 1"', edit="calc.py"
            )
        },
    )
    with rig(root) as task:
        assert (run_tests(task).status, run_tests(task, calc=WRONG).status) == ("ok", "test_failed")
        assert {"built", "left"} & {*task.trial().log.split()} == {"built"}


AGENT = f"""\
def step(lab):
    if lab.step == 0:
        child = lab.propose(lab.candidate(0), {{"calc.py": {WRONG!r}}})
        assert "-1 != 3" in child.log, child.log
    else:
        good = {LIBRARY!r}.replace("a + b", f"min(a + b, {{6 - lab.step}})")
        lab.remeasure(lab.propose(lab.candidate(0), {{"calc.py": good}}))
"""


def test_a_search_tests_each_candidate_once_even_across_a_resume(root, tmp_path):
    project(root, f"echo >> {tmp_path}/runs; python -m unittest")
    agent = write(tmp_path / "agent", {"agent.py": AGENT})
    found = jumar(
        root, "run", "--agent", agent, "--trials", 3, "--workers", 1, "--no-sandbox", "--json"
    ).json
    assert [c["status"] for c in found["candidates"]] == ["ok", "test_failed", "ok"]
    assert (found["submitted"], found["verdict"]) == (2, "improved")
    assert (tmp_path / "runs").read_text() == "\n" * 4  # with the original, and a broken one
    assert jumar(root, "resume", "--trials", 5, "--json").json["submitted"] == 3
    assert (tmp_path / "runs").read_text() == "\n" * 5


def test_judge_finds_a_change_that_fails_the_tests_worse(root):
    git(project(root), "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "base")
    write(root, {"calc.py": WRONG, "test_calc.py": TESTS.replace("3)", "-1)")})
    found = jumar(root, "judge", "--json").json
    assert (found["verdict"], found["candidates"][1]["status"]) == ("worse", "test_failed")
    assert "test_add" in found["message"]


def test_the_original_must_pass(root):
    done = jumar(project(root, files={"calc.py": WRONG}), "check")
    assert done.status == 2
    assert "The original fails its own tests" in done.err
    assert "-1 != 3" in done.err


@pytest.fixture
def installed(root, tmp_path):
    """A src/ layout, whose package is also installed as a copy."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    write(next(tmp_path.glob("env/lib/*/site-packages")), {"calc/__init__.py": LIBRARY})

    def make(test):
        files = {"src/calc/__init__.py": LIBRARY, "pyproject.toml": '[project]\nname = "calc"\n'}
        project(root, test, "src", files, f'python = "{tmp_path}/env/bin/python"')
        (root / "calc.py").unlink()
        return root

    return make


def test_tests_get_the_candidate_and_not_an_installed_copy(installed):
    with rig(installed("python -m unittest")) as task:
        assert run_tests_on(task, {"src/calc/__init__.py": WRONG}).status == "test_failed"
        assert task.trial(WRONG).score == 4


def test_tests_that_insist_on_the_installed_copy_are_refused(installed):
    done = jumar(installed("python -E -m unittest"), "check")
    assert done.status == 2
    assert "site-packages/calc/__init__.py" in done.err
