"""The contract of a handle, for each command that gives one."""

import subprocess
from contextlib import contextmanager

import pytest
from support.private.kernel import Judged, Planned, Submitted
from support.private.top import start
from support.tasks import TRAIN, descendants, gone, simple, until, write

import jumar


def gain(root):
    """Its trials wait for as long as the file `hold` is there."""
    wait = f"import time\nwhile os.path.exists('{root}/hold'):\n    time.sleep(0.02)\n"
    return TRAIN.replace("1.0", "4.0") + wait


def run(root):
    step = f"def step(lab):\n    lab.propose(lab.candidate(0), {{'train.py': {gain(root)!r}}})\n"
    agent = write(root.parent / "agent", {"agent.py": step})
    return start("run", task=root, agent=agent, trials=1, seed=1)


def resume(root):
    first = run(root)
    first.cancel()
    with pytest.raises(jumar.JumarError, match="Cancelled"):
        first.result()
    return start("resume", task=root)


def judge(root):
    git = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com"]
    for words in (["init"], ["add", "train.py", "jumar.toml"], ["commit", "-m", "Begin"]):
        subprocess.run([*git, *words], cwd=root, check=True, capture_output=True)
    write(root, {"train.py": gain(root)})
    return start("judge", task=root, seed=1)


@contextmanager
def begun(begin, root, files=None):
    handle = begin(simple(root, files, rest="[verdict]\npairs = 5"))
    try:
        yield handle
    finally:
        handle.cancel()
        list(handle.events())


each_command = pytest.mark.parametrize("begin", [run, resume, judge])


@each_command
def test_events_come_in_order_and_the_result_is_the_stored_one(root, begin):
    with begun(begin, root) as handle:
        kinds = [type(record) for record in handle.events()]
        assert [k for k in kinds if k in (Planned, Submitted, Judged)] == [
            Planned,
            Submitted,
            Judged,
        ]
        assert handle.result().verdict == "improved"
        assert handle.result() == jumar.show(task=root)
        assert list(handle.events()) == []


@each_command
def test_a_cancelled_run_leaves_no_process_and_resumes(root, begin):
    earlier = {*descendants(lambda words: True)}
    with begun(begin, root, {"hold": ""}) as handle:
        assert any(isinstance(record, Planned) for record in handle.events())
        processes = until(lambda: {*descendants(lambda words: True)} - earlier)
        handle.cancel()
        with pytest.raises(jumar.JumarError, match=r"Cancelled\..*Carry on with: jumar resume"):
            handle.result()
    assert gone(processes)
    assert jumar.show(task=root).verdict is None
    (root / "hold").unlink()
    assert jumar.resume(task=root).verdict == "improved"


@pytest.mark.parametrize("command", ["run", "resume", "judge"])
def test_bad_input_is_raised_by_the_result(root, command):
    handle = start(command, task=root / "missing")
    assert list(handle.events()) == []
    with pytest.raises(jumar.InputError, match="There is no"):
        handle.result()
