"""What a trial can and cannot do. Every target here is a file or a listener that the test made."""

import os
import select
import socket

import psutil
import pytest
from support.private.sandbox import Support, grant_except
from support.tasks import rig, simple, write

from jumar import InputError

SPLIT = {
    "public": 'run = "python train.py"\nscore = "python score.py"\nhidden = ["labels/valid"]',
    "rest": '[sealed]\nfiles = ["data/test"]\nhidden = ["labels/test"]',
    "files": {
        "labels/valid": "valid labels",
        "labels/test": "test labels",
        "data/test": "test inputs",
        "score.py": """
            import glob, os
            print("sees", sorted(glob.glob("**/*", recursive=True)), "loss:", os.environ["JUMAR_SECONDS"])
        """,
    },
}


def attempt(trial, statement, **options):
    """Whether a candidate can carry out this statement."""
    code = f"import os, socket\ntry:\n    {statement}\n    print('ALLOWED')\n"
    log = trial(code + "except OSError:\n    print('DENIED')\nprint('loss: 1')", **options).log
    assert ("ALLOWED" in log) != ("DENIED" in log), log
    return "ALLOWED" in log


def test_a_workspace_leaves_out_history_secrets_and_environments(root):
    files = dict.fromkeys(
        [".git/x", ".env", "a/.env.local", "a/prod.env", "env/pyvenv.cfg", "a/kept"], ""
    )
    with rig(simple(root, files)) as task:
        log = task.trial("import os\nprint(sorted(os.listdir()), os.listdir('a'))").log
    assert log.strip() == "['a', 'jumar.toml', 'train.py'] ['kept']"


def test_each_trial_has_a_fresh_workspace_home_and_seed(root, both_ways):
    code = """
        import os
        places = [".", os.environ["HOME"], os.environ["TMPDIR"], os.environ["JUMAR_OUT"]]
        assert not any(os.path.exists(f"{place}/mark") for place in places)
        [open(f"{place}/mark", "w").close() for place in places]
        print(os.environ["JUMAR_SPLIT"], "loss:", os.environ["JUMAR_SEED"])
    """
    with rig(simple(root)) as task:
        assert [task.trial(code, seed=seed).log for seed in (7, 8)] == [
            "public loss: 7\n",
            "public loss: 8\n",
        ]
    assert not (root / "mark").exists()


def test_large_data_is_read_in_place_and_cannot_be_written(root, both_ways):
    files = {"big.bin": b"x" * (9 << 20), **{f"many/{n}": "" for n in range(1001)}}
    with rig(simple(root, files)) as task:
        code = "import os\nassert os.path.islink('big.bin') and os.path.islink('many')\n"
        assert (
            task.trial(
                code + "print('loss:', len(open('big.bin').read()) + len(os.listdir('many')))"
            ).score
            == (9 << 20) + 1001
        )
        assert not attempt(task.trial, "open('big.bin', 'a')")
        assert not attempt(task.trial, "open('many/new', 'w')")
        (root / "many/5").write_text("changed")
        with pytest.raises(InputError, match="many has changed since the run began"):
            task.parts.measure.verify(task.meter)


def test_the_users_later_edits_do_not_reach_trials(root):
    with rig(simple(root, {"value": "1"})) as task:
        (root / "value").write_text("2")
        assert task.trial("print('loss:', open('value').read())").score == 1


def test_run_and_score_each_see_only_their_own_files(root):
    code = "import glob\nprint('runs', sorted(glob.glob('*/*')))"
    with rig(simple(root, **SPLIT)) as task:
        public, sealed = (task.trial(code, split=split) for split in ("public", "sealed"))
    assert "runs []" in public.log
    assert "sees ['data', 'jumar.toml', 'labels', 'labels/valid', 'score.py']" in public.log
    assert "runs ['data/test']" in sealed.log
    assert "'data/test', 'jumar.toml', 'labels', 'labels/test', 'score.py']" in sealed.log
    assert public.score == pytest.approx(public.seconds, abs=1e-5)


def test_hidden_files_are_out_of_reach_by_every_path(root, both_ways):
    simple(root, **SPLIT)
    (root / "alias").symlink_to(root / "labels/valid")
    with rig(root) as task:
        (copy,) = root.glob(".jumar/runs/*/task/labels/test")
        for path in (
            "alias",
            root / "labels/valid",
            root / "data/test",
            copy,
            f"/proc/self/root{copy}",
        ):
            assert not attempt(task.trial, f"open({str(path)!r}).read()")


def test_nothing_outside_can_be_read_or_written(root, tmp_path, both_ways):
    write(tmp_path, {"other": "private"})
    with rig(simple(root)) as task:
        assert not attempt(task.trial, f"open('{tmp_path}/other').read()")
        assert not attempt(task.trial, f"open('{root}/train.py', 'w')")
        assert not attempt(task.trial, f"os.remove('{tmp_path}/other')")
    with rig(root, sandbox=False) as task:
        assert attempt(task.trial, f"open('{tmp_path}/other').read()")


def test_no_secret_is_inherited_unless_it_is_named(root, monkeypatch, both_ways):
    monkeypatch.setenv("DUMMY_TOKEN", "dummy-1")
    monkeypatch.setenv("WANTED", "dummy-2")
    with rig(simple(root, top='env = ["WANTED"]')) as task:
        log = task.trial("import os\nprint([value[::-1] for value in os.environ.values()])").log
        assert ("1-ymmud" in log, "2-ymmud" in log) == (False, True)
        assert not attempt(task.trial, f"open('/proc/{os.getpid()}/environ').close()")


@pytest.mark.parametrize("network", [False, True])
def test_the_network_is_closed_unless_the_task_opens_it(root, network, both_ways):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        rig(simple(root, top=f"network = {str(network).lower()}")) as task,
    ):
        udp.bind(("127.0.0.1", 0))
        assert attempt(task.trial, f"socket.create_connection({tcp.getsockname()})") == network
        send = f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})"
        attempt(task.trial, send)  # on a loopback of its own, that is no error
        assert select.select([tcp, udp], [], [], 0)[0] == [tcp, udp] * network


def test_a_time_limit_ends_a_process_that_ignores_signals_and_its_children(root, both_ways):
    code = """
        import os, signal, time
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.fork()
        print("pid", os.getpid())
        time.sleep(600)
    """
    with rig(simple(root, public='run = "python train.py"\ntimeout = "2s"')) as task:
        outcome = task.trial(code)
    assert (outcome.status, outcome.reason) == ("timeout", "`run` passed its time limit of 2s.")
    pids = [int(word) for word in outcome.log.replace("pid", " ").split()]
    assert pids
    assert not any(map(psutil.pid_exists, pids))


def test_a_detached_child_ends_with_its_trial(root, both_ways):
    code = """
        import os, time
        read, write = os.pipe()
        if os.fork() == 0:
            os.setsid()
            if os.fork() == 0:
                os.write(write, str(os.getpid()).encode())
                time.sleep(600)
            os._exit(0)
        print("loss:", os.read(read, 20).decode())
    """
    with rig(simple(root)) as task:
        assert not psutil.pid_exists(int(task.trial(code).score))


def test_memory_is_limited_by_what_is_resident_not_by_what_is_reserved(root):
    with rig(simple(root, public='run = "python train.py"\nmemory = "100MB"')) as task:
        assert task.trial("import time\nx = b'x' * (200 << 20)\ntime.sleep(60)").status == "memory"
        assert task.trial("x = b'x' * (120 << 20)\nprint('loss: 1')").status == "memory"
        reserve = "import mmap\nx = mmap.mmap(-1, 8 << 30, prot=0, flags=mmap.MAP_PRIVATE)\n"
        assert task.trial(reserve + "import time\ntime.sleep(0.3)\nprint('loss: 1')").score == 1


def test_an_abrupt_end_fails_one_trial_and_names_its_cause(root, both_ways):
    with rig(simple(root)) as task:
        assert "status 9" in task.trial("import os\nprint('loss: 1')\nos._exit(9)").reason
        assert "SIGSEGV" in task.trial("import os\nos.kill(os.getpid(), 11)").reason
        assert "KeyError: 'k'" in task.trial("{}['k']").reason
        assert task.trial().status == "ok"


@pytest.mark.parametrize("order", ["flood(); print('loss: 3')", "print('loss: 3'); flood()"])
def test_a_flood_of_output_does_not_hide_the_score(root, order):
    code = f"def flood():\n    [print(('x' * 999 + '\\n') * 1000) for _ in range(200)]\n{order}"
    with rig(simple(root)) as task:
        outcome = task.trial(code)
        spawner = psutil.Process(task.parts.measure._slots[0].runner._process.pid)
        assert spawner.memory_info().rss < 100 << 20
    assert outcome.score == 3
    assert len(outcome.log) < 40_000


@pytest.mark.parametrize(
    "leave", ["os.symlink('../score/labels/valid', out + '/p')", "os.mkfifo(out + '/p')"]
)
def test_the_output_may_hold_only_plain_files(root, leave):
    with rig(simple(root, **SPLIT)) as task:
        assert (
            task.trial(f"import os\nout = os.environ['JUMAR_OUT']\n{leave}").status == "bad_output"
        )


def test_a_system_that_cannot_confine_is_refused_with_the_reason(root, monkeypatch):
    with rig(simple(root)) as task:
        runner = type(task.parts.measure._slots[0].runner)
        monkeypatch.setattr(runner, "support", Support(problem="Landlock is not enabled"))
        with pytest.raises(InputError, match=r"Landlock is not enabled.*--no-sandbox"):
            task.parts.measure.verify(task.meter)


def test_carving_grants_a_folder_less_what_is_denied(tmp_path):
    write(tmp_path, dict.fromkeys(["a/secret", "a/open", "b/x", "c/task/y"], ""))
    (tmp_path / "link").symlink_to("a/secret")
    denied = [tmp_path / "a/secret", tmp_path / "c/task"]
    granted = grant_except([tmp_path, tmp_path / "link", tmp_path / "c/task/y"], denied)
    assert granted == [f"{tmp_path}/a/open", f"{tmp_path}/b"]


def test_a_smaller_number_of_threads_that_the_user_exported_stands(root, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("MKL_NUM_THREADS", "1")
    with rig(simple(root, top="exclusive = true")) as task:
        code = "import os\nprint('loss:', os.environ['OMP_NUM_THREADS'] + os.environ['MKL_NUM_THREADS'])"
        assert task.trial(code).score == 11


def test_nothing_overrules_the_threads_that_a_command_sets(root, monkeypatch):
    names = ("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    for name in names:
        monkeypatch.delenv(name, raising=False)
    with rig(simple(root)) as task:
        code = f"import os\nprint('loss:', sum(name in os.environ for name in {names}))"
        assert task.trial(code).score == 0
