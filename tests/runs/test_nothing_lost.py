"""Kills, full disks and second Jumars lose no finished work, and `apply` is all or nothing."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from support import kills
from support.kills import Victim, of_kind
from support.private.kernel import Version
from support.private.project import apply_files
from support.private.runs import find_run, opened
from support.private.top import any_kind
from support.server import block
from support.tasks import JUMAR, Done, jumar, toml, until, write

import jumar as api


def proposing(folder, files):
    """An agent that needs no model, and so starts quickly."""
    code = f"def step(lab):\n    lab.propose(lab.candidate(0), {files!r})\n"
    return write(folder, {"agent.py": code})


def held(tmp_path, before="", after=""):
    """A run whose only candidate is a gain, and waits for as long as the file `hold` is there."""
    root = write(kills.task(tmp_path / "task", pairs=3), {"hold": ""})
    wait = f"while [ -e {root}/hold ]; do sleep 0.05; done"
    script = f"{before}\n{wait}\n{after}\n{kills.SCRIPT.replace('=10', '=90')}"
    agent = proposing(tmp_path / "agent", {"train.sh": script})
    return Victim(root, ["--agent", agent, "--trials", 1])


def test_a_run_killed_in_the_search_and_in_the_verdict_equals_an_unbroken_one(tmp_path, serve):
    server = serve(kills.reply)
    unbroken, victim = (
        Victim(kills.task(tmp_path / name, pairs=20), [*server.flags, "--trials", 5])
        for name in ("unbroken", "killed")
    )
    api.run(unbroken.root, model="scripted", base_url=server.url, trials=5, workers=1, seed=1)
    assert victim.kill(lambda records: len(kills.answered(records)) >= 2)
    assert victim.kill(lambda records: of_kind(records, "Measured", phase="verdict"))
    server.requests.clear()
    assert victim.finish()["verdict"] == "improved"
    assert kills.story(victim.records()) == kills.story(unbroken.records())
    assert server.requests == []


def test_a_second_jumar_is_refused_and_a_kill_ends_a_detached_child(tmp_path):
    victim = held(tmp_path, before="(setsid sleep 100 >/dev/null 2>&1 &)")
    detached = []

    def once_the_child_runs(records):
        for process in victim.workers():
            with suppress(Exception):  # the short sleeps come and go
                if process.cmdline() == ["sleep", "100"] and os.getsid(process.pid) == process.pid:
                    detached.append(process)
        if detached:
            before = victim.records(), victim.scratches()
            second = jumar(victim.root, "resume")
            assert (second.status, "Another Jumar is working" in second.err) == (2, True)
            assert (victim.records(), victim.scratches()) == before
        return detached

    assert victim.kill(once_the_child_runs)
    assert not detached[0].is_running()
    assert victim.scratches()
    (victim.root / "hold").unlink()
    assert victim.finish()["verdict"] == "improved"


@dataclass
class Disk:
    """A tmpfs that only the processes in one mount namespace see."""

    holder: int
    path: Path

    def outside(self, path):
        return Path(f"/proc/{self.holder}/root{path}")

    def fill(self, leaving=0):
        filler = self.outside(self.path / "filler")
        with filler.open("wb", buffering=0) as file, pytest.raises(OSError, match="No space"):
            for _ in range(1024):
                file.write(bytes(1 << 16))
        os.truncate(filler, filler.stat().st_size - leaving)

    def free(self):
        self.outside(self.path / "filler").unlink()

    def jumar(self, victim, *arguments):
        enter = ["nsenter", "-t", str(self.holder), "-U", "-m", "--preserve-credentials"]
        command = [*enter, "env", "-C", victim.root, *JUMAR, *arguments]
        done = subprocess.run(
            command, env=victim.environment, capture_output=True, text=True, timeout=120
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Done(done.returncode, done.stdout, done.stderr)


@contextmanager
def small_disk(path):
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("a small disk needs unshare and nsenter")
    path.mkdir(exist_ok=True)
    script = 'mount -t tmpfs -o size=24m tmpfs "$0" && echo ready && exec cat'
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["unshare", "-Urm", "sh", "-c", script, path], **pipes) as holder:
        if holder.stdout.readline() != b"ready\n":
            pytest.skip(f"no tmpfs can be mounted here: {holder.stderr.read().decode().strip()}")
        yield Disk(holder.pid, path)


def test_a_reply_that_arrives_on_a_full_disk_is_kept(root, serve):
    def fill_then_answer(request):
        disk.fill()
        return block("QUALITY=10", "QUALITY=90")

    server = serve(fill_then_answer)
    victim = Victim(kills.task(root, pairs=3), [*server.flags, "--trials", 1])
    with small_disk(root / ".jumar") as disk:
        stopped = disk.jumar(victim, *victim.arguments)
        assert stopped.status == 1
        assert "No space left" in stopped.err and "jumar resume" in stopped.err
        disk.free()
        result = disk.jumar(victim, "resume", "--json").json
    assert (result["verdict"], len(server.requests)) == ("improved", 1)
    assert [candidate["status"] for candidate in result["candidates"]] == ["ok", "ok"]


def test_no_candidate_is_blamed_when_the_workspaces_disk_is_full(tmp_path):
    # It hides the failure, as a program that catches every error would.
    victim = held(tmp_path, after="head -c 1000000 /dev/zero > weights || exit 0")

    def fill_during_the_trial():
        until(lambda: of_kind(victim.records(), "Proposed"))
        disk.fill(leaving=200_000)
        (victim.root / "hold").unlink()

    with small_disk(victim.temporary) as disk:
        (filling := threading.Thread(target=fill_during_the_trial)).start()
        stopped = disk.jumar(victim, *victim.arguments)
        filling.join()
        assert stopped.status == 1
        assert "the disk is full" in stopped.err and "jumar resume" in stopped.err
        assert of_kind(victim.records(), "Measured", candidate=1) == []
        disk.free()
        assert disk.jumar(victim, "resume", "--json").json["verdict"] == "improved"
        assert list(disk.outside(victim.temporary).glob("jumar-*")) == []


SUBMISSION = {"src/a.sh": "A=2\n", "src/b.sh": "B=2\n", "src/new/c.sh": "C=2\n"}
DIE_AT_THE_SECOND_RENAME = """
import os, pathlib, signal, jumar
renames, replace = [], pathlib.Path.replace
def dying(source, target):
    if renames:
        os.kill(os.getpid(), signal.SIGKILL)
    renames.append(replace(source, target))
pathlib.Path.replace = dying
jumar.apply()
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    files = {
        "src/a.sh": "A=1\n",
        "src/b.sh": "B=1\n",
        "run.sh": "set -e\n. src/a.sh\n. src/b.sh\necho loss: $((10 - A - B))\n",
        "jumar.toml": toml("exact = true", 'run = "sh run.sh"', edit="src"),
    }
    root = write(folder / "task", files)
    (root / "src/a.sh").chmod(0o755)
    result = api.run(root, agent=proposing(folder / "agent", SUBMISSION), trials=1, workers=1)
    assert result.verdict == "improved"
    return root


@pytest.fixture
def task(finished, root):
    return shutil.copytree(finished, root, dirs_exist_ok=True)


def tree(root):
    return {
        str(path.relative_to(root)): (path.read_text(), path.stat().st_mode, path.stat().st_mtime)
        if path.is_file()
        else None
        for path in (root / "src").rglob("*")
    }


def texts(root):
    return {name: found[0] for name, found in tree(root).items() if found}


@pytest.mark.parametrize("failing", [2, 3])
@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_apply_that_fails_on_a_later_file_changes_nothing(task, monkeypatch, call, failing):
    before, real, calls = tree(task), getattr(os, call), []

    def full(*arguments):
        calls.append(arguments)
        if len(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, call, full)
    with pytest.raises(api.JumarError, match=r"Nothing was applied.*No space left"):
        api.apply(task=task)
    assert tree(task) == before
    api.apply(task=task)
    assert texts(task) == SUBMISSION


@pytest.mark.parametrize("mine", ["src/b.sh", "src/new/c.sh"])
def test_apply_with_a_conflict_in_one_file_changes_nothing(task, mine):
    before = tree(write(task, {mine: "# mine\n"}))
    with pytest.raises(api.InputError, match=f"{mine} has changed"):
        api.apply(task=task)
    assert tree(task) == before


def test_apply_that_was_killed_between_renames_is_finished_by_a_repeat(task):
    killed = subprocess.run([sys.executable, "-c", DIE_AT_THE_SECOND_RENAME], cwd=task)
    assert killed.returncode == -signal.SIGKILL
    assert (texts(task)["src/a.sh"], texts(task)["src/b.sh"]) == ("A=2\n", "B=1\n")
    assert api.apply(task=task) == [task / "src/b.sh", task / "src/new/c.sh"]
    assert texts(task) == SUBMISSION
    assert os.access(task / "src/a.sh", os.X_OK)


@pytest.mark.parametrize("edited", [False, True])
def test_a_later_submission_removes_an_earlier_ones_file_unless_it_was_edited(task, edited):
    later, mine = {"src/a.sh": "A=3\n", "src/b.sh": "B=1\n"}, {"src/new/c.sh": "# mine\n"}
    api.apply(task=task)
    write(task, mine if edited else {})
    with opened(find_run(None, task), any_kind) as run:
        apply_files(run.snapshot, Version(later), [Version(SUBMISSION)])
    assert texts(task) == later | (mine if edited else {})


def test_resume_sweeps_what_a_kill_just_after_the_verdict_left(task, tmp_path):
    left = write(tmp_path / "jumar-0000", {"0/run/file": "a workspace"})
    (left / "run").symlink_to(find_run(None, task).path)
    (find_run(None, task).path / "scratch").symlink_to(left)
    assert api.resume(task=task).verdict == "improved"
    assert not left.exists()
