"""The contract of `Runner`. A new runner joins `FACTORIES`."""

import pickle
import socket
from contextlib import closing
from functools import partial

import pytest
from support import containers
from support.private.kernel import InfrastructureError
from support.private.sandbox import (
    DEVICES,
    ContainerRunner,
    Grants,
    Job,
    SandboxedRunner,
    UnconfinedRunner,
    system_paths,
)
from support.tasks import descendants, gone, until

FACTORIES = [SandboxedRunner, UnconfinedRunner]
if containers.INSIDE:  # test_containers.py runs this file there
    FACTORIES = [partial(ContainerRunner, containers.IMAGE)]


@pytest.fixture(params=FACTORIES)
def new_runner(request):
    return pickle.loads(pickle.dumps(request.param))


@pytest.fixture
def runner(new_runner):
    with closing(new_runner()) as runner:
        yield runner


@pytest.fixture
def job(tmp_path):
    (work := tmp_path / "work").mkdir()
    programs = [] if containers.INSIDE else [*map(str, system_paths())]
    grants = Grants(read=programs, write=[str(work), *DEVICES])

    def make(line, **fields):
        given = {"cwd": str(work), "env": {"PATH": "/usr/bin:/bin", "WORD": "given"}, **fields}
        return Job(argv=["/bin/sh", "-c", line], grants=grants, **given)

    return make


def carry_on():
    pass


def sleepers():
    return descendants(lambda argv: argv == ["sleep", "601"])


def test_a_job_gives_its_status_its_log_and_the_watched_lines(runner, job):
    done = runner.run(job("echo loss: 3; echo oops >&2; exit 4", watch=["loss"]), carry_on)
    assert (done.ending, done.code, done.lines) == ("exited", 4, ["loss: 3"])
    assert "oops" in done.log


def test_a_job_has_its_own_folder_and_variables(new_runner, job, tmp_path, monkeypatch):
    monkeypatch.setenv("OURS", "leaked")
    with closing(new_runner()) as runner:
        runner.run(job('echo "$WORD$OURS" > seen'), carry_on)
    assert (tmp_path / "work/seen").read_text() == "given\n"


def test_grants_hold_if_and_only_if_it_says_that_it_confines(runner, job, tmp_path):
    (tmp_path / "outside").write_text("text")
    assert not (runner.confines and runner.support.problem)
    assert bool(runner.run(job("cat ../outside"), carry_on).code) == runner.confines


def test_a_job_ends_at_its_timeout_and_the_next_one_runs(runner, job):
    assert runner.run(job("sleep 601", timeout=0.1), carry_on).ending == "timeout"
    assert runner.run(job("true"), carry_on).code == 0


def test_a_check_that_raises_ends_all_that_the_job_started(runner, job):
    started = []

    def check():
        if len(found := sleepers()) == 2:
            started.extend(found)
            raise KeyError

    with pytest.raises(KeyError):
        runner.run(job("sleep 601 & sleep 601", timeout=60), check)
    assert gone(started)
    assert runner.run(job("true"), carry_on).code == 0


def test_a_job_that_cannot_start_is_no_fault_of_the_candidates(runner, job, tmp_path):
    with pytest.raises(InfrastructureError):
        runner.run(job("true", cwd=str(tmp_path / "absent")), carry_on)


def test_a_started_job_talks_over_its_descriptor_until_it_is_cancelled(new_runner, job):
    ours, theirs = socket.socketpair()
    ours.settimeout(60)
    with ours, theirs, closing(new_runner(pass_fds=[theirs.fileno()])) as runner:
        runner.start(job("echo hello >&0; sleep 601", stdin=theirs.fileno()))
        assert ours.recv(64) == b"hello\n"
        assert runner.cancel().ending == "cancelled"


def test_closing_ends_a_started_job(runner, job):
    runner.start(job("sleep 601"))
    started = until(sleepers)
    runner.close()
    assert gone(started)
