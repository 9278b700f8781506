"""A trial that starts warm must be one that starts cold, only sooner."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.private.trials import script_of
from support.tasks import descendants, gone, rig, simple, until

ORIGINAL = "import numpy as np\nfrom sklearn.linear_model import Ridge\nprint('loss:', 1)\n"
WHERE = "import sys; print('loss:', int('SavedState' in repr(sys.meta_path[0])))"
PROGRAMS = {
    "its own name and surroundings": """
        import os, sys
        env = {k: v for k, v in os.environ.items() if k not in ("PYTHONHASHSEED", "_", "SHLVL")}
        print(__name__, __file__, sys.argv, sys.path, sorted(globals()), sorted(env.items()))
        print(sorted(sys.modules), sys.flags.safe_path, os.listdir("/proc/self/fd"), sys.stdin.read())
        print(sys.stdout.seekable(), sys.stdout.encoding)
        """,
    "seeded numbers": """
        import os, random
        random.seed(os.environ["JUMAR_SEED"])
        import numpy as np
        np.random.seed(3)
        from sklearn.linear_model import Ridge
        from sklearn.svm import SVR
        x = np.random.rand(50, 3)
        print("loss:", Ridge().fit(x, x[:, 0]).coef_[0] + SVR().fit(x, x[:, 0]).score(x, x[:, 1]) + random.random())
        """,
    "numbers that are seeded after the imports": """
        import random, numpy as np, sklearn.linear_model
        random.seed(1), np.random.seed(2)
        print("loss:", random.random() + np.random.rand())
        """,
    "numbers that are seeded between a library and its part": """
        import random, sklearn
        random.seed(1)
        from sklearn import linear_model
        print("loss:", random.random())
        """,
    "a traceback": "def f():\n    raise ValueError('no')\nf()",
    "a syntax error": "def f(:",
    "an exit with words": "import sys; sys.exit('enough')",
    "an exit with a number": "print('loss: 1'); raise SystemExit(3)",
    "a signal": "import os, signal; signal.signal(2, signal.SIG_DFL); os.kill(os.getpid(), signal.SIGINT)",
    "what is left for the end": """
        import atexit, ctypes, os, threading, time
        class Last:
            def __del__(self):
                print("deleted", NAME)
        NAME, last, unclosed = "last", Last(), open(os.dup(1), "w")
        unclosed.write("loss: 2\\n")
        atexit.register(print, "at exit")
        threading.Thread(target=lambda: (time.sleep(0.1), print("joined"))).start()
        """,
    "workers": """
        import multiprocessing, tempfile
        def square(x):
            import numpy
            return int(numpy.square(x))
        if __name__ == "__main__":
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(2) as pool:
                    print("loss:", sum(pool.map(square, range(4))), tempfile.gettempdir())
        """,
    "a variable set before the import": """
        import os, numpy
        os.environ["SKLEARN_ASSUME_FINITE"] = "1"
        import sklearn
        print("loss:", int(sklearn.get_config()["assume_finite"]))
        """,
    "a module by a library's name": """
        import sys, tempfile
        open((folder := tempfile.mkdtemp()) + "/numpy.py", "w").write("own = 5")
        sys.path.insert(0, folder)
        import numpy
        print("loss:", numpy.own)
        """,
    "a module by a standard name, on a path that comes late": """
        import json, sys, tempfile
        open((folder := tempfile.mkdtemp()) + "/signal.py", "w").write("own = 5")
        sys.path.insert(0, folder)
        import signal
        print("loss:", getattr(signal, "own", 0))
        """,
    "many orphans": """
        import os, time
        for _ in range(540):
            os.system("(true &)")
        time.sleep(0.3)
        """,
    "a look before the import": """
        import importlib.util
        print(importlib.util.find_spec("numpy").origin, importlib.util.find_spec("absent"))
        """,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return simple(tmp_path_factory.mktemp("warm"), {"train.py": ORIGINAL})


@pytest.fixture(scope="module")
def task(folder):
    with rig(folder) as task:
        yield task


pytestmark = pytest.mark.xdist_group("warm")


@pytest.mark.parametrize("name", PROGRAMS)
def test_warm_and_cold_give_the_same(task, name):
    warm_start = task.parts.measure._warm_start
    assert (task.trial(WHERE).score, task.trial(WHERE, for_verdict=True).score) == (1, 0)
    warm, cold = (
        task.trial(PROGRAMS[name], for_verdict=for_verdict) for for_verdict in (False, True)
    )
    task.parts.measure._warm_start = warm_start  # one that needed a cold start has turned it off
    assert (warm.status, warm.score) == (cold.status, cold.score)
    assert warm.log.split(" ") == cold.log.split(" ")


def test_unseeded_numbers_differ_in_every_trial(task):
    code = """
        import random, tempfile, uuid, numpy, scipy.stats
        print(random.random(), numpy.random.rand(), scipy.stats.norm.rvs(), uuid.uuid4(), tempfile.mktemp())
        """
    draws = [task.trial(code).log.split() for _ in range(3)]
    assert [len(set(column)) for column in zip(*draws, strict=True)] == [3] * 5


def test_nothing_of_one_trial_is_left_for_the_next(task):
    task.trial("import numpy, builtins, os\nnumpy.left = builtins.left = os.environ['LEFT'] = '1'")
    code = "import numpy, builtins, os\nprint('loss:', hasattr(numpy, 'left') + hasattr(builtins, 'left') + ('LEFT' in os.environ))"
    assert task.trial(code).score == 0


def warm_processes():
    return descendants(lambda argv: "_sandbox.warm" in " ".join(argv))


def test_the_warm_process_holds_no_key_and_no_output(root, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", key := os.urandom(12).hex())
    output, others = os.urandom(12).hex(), warm_processes()
    with rig(simple(root, top='env = ["SOME_API_KEY"]')) as task:
        assert (
            task.trial(
                f"import os\nprint('{output}', 'loss:', len(os.environ['SOME_API_KEY']))"
            ).score
            == 24
        )
        (warm,) = {*warm_processes()} - {*others}
        held = b""
        with open(f"/proc/{warm.pid}/maps") as maps, open(f"/proc/{warm.pid}/mem", "rb") as memory:
            for start, end in re.findall(r"^(\w+)-(\w+) rw", maps.read(), re.MULTILINE):
                memory.seek(int(start, 16))
                held += memory.read(int(end, 16) - int(start, 16))
        assert b"PYTHONUNBUFFERED" in held
        assert key.encode() not in held and output.encode() not in held


@pytest.mark.parametrize("moment", ["idle", "as it is given a trial", "during a trial"])
def test_a_trial_starts_cold_if_the_warm_process_is_lost(root, moment):
    slow_if_warm = (
        f"{WHERE}\nimport time; time.sleep(30 * ('SavedState' in repr(sys.meta_path[0])))"
    )
    others = warm_processes()
    with rig(simple(root)) as task, ThreadPoolExecutor() as pool:
        assert task.trial(WHERE).score == 1
        (warm,) = {*warm_processes()} - {*others}
        if moment == "idle":
            warm.kill()
            until(lambda: gone([warm]))
            trial = pool.submit(task.trial, slow_if_warm)
        elif moment == "as it is given a trial":
            warm.suspend()  # so it seems alive, but never answers
            trial = pool.submit(task.trial, slow_if_warm)
            time.sleep(0.5)
            warm.kill()
        else:
            trial = pool.submit(task.trial, slow_if_warm)
            until(warm.children)
            time.sleep(0.2)
            warm.kill()
        assert (trial.result().status, trial.result().score) == ("ok", 0)
        assert task.trial(WHERE).score == 0
        assert {*warm_processes()} <= {*others}  # its child has the same command line


@pytest.mark.parametrize(
    "parts",
    [
        {"top": "exclusive = true"},
        {"public": 'run = "python train.py"\nmemory = "200MB"'},
        {"public": 'run = "python train.py | cat"'},
    ],
)
def test_it_starts_cold_where_a_fork_would_show(root, parts):
    with rig(simple(root, **parts)) as task:
        assert task.trial(WHERE).score == 0


def test_a_file_that_is_never_closed_is_still_finished(root):
    score = (
        "import gzip, os\nprint('loss:', gzip.open(os.environ['JUMAR_OUT'] + '/x', 'rt').read())"
    )
    code = """
        import gzip, os
        class Last:
            def __del__(self):
                print("deleted", NAME)
        NAME, last, file = "last", Last(), open(os.environ["JUMAR_OUT"] + "/x", "wb")
        file.write(gzip.compress(b"4"))
        """
    with rig(
        simple(
            root, {"score.py": score}, public='run = "python train.py"\nscore = "python score.py"'
        )
    ) as task:
        warm, cold = (task.trial(code, for_verdict=for_verdict) for for_verdict in (False, True))
    assert (warm.score, warm.log) == (cold.score, cold.log)
    assert "deleted last" in warm.log


def test_an_original_that_fails_only_when_warm_turns_that_off(root):
    with rig(
        simple(root, {"train.py": f"{WHERE}\nassert 'SavedState' not in repr(sys.meta_path[0])"})
    ) as task:
        assert (task.trial(WHERE).score, task.trial().score, task.trial(WHERE).score) == (1, 0, 0)


def test_jax_gives_the_same_warm(root):
    code = "import jax\nprint('loss:', jax.jit(jax.random.normal)(jax.random.key(1)))\n"
    with rig(simple(root, {"train.py": code})) as task:
        assert task.trial().score == pytest.approx(task.trial(for_verdict=True).score, abs=0)
        assert task.trial(WHERE).score == 1


def test_a_module_is_run_as_python_runs_it(root):
    files = {
        "pack/__init__.py": "",
        "pack/go.py": "import sys, train\nprint(sys.argv, __spec__.name)",
    }
    with rig(simple(root, files, public="run = \"python3 -u -m pack.go --x 'a b'\"")) as task:
        warm, cold = task.trial(WHERE), task.trial(WHERE, for_verdict=True)
    assert (warm.score, cold.score) == (1, 0)
    assert (
        warm.log.split("\n")[1] == cold.log.split("\n")[1] == "['pack/go.py', '--x', 'a b'] pack.go"
    )


@pytest.mark.parametrize(
    "line",
    ["python a.py $X", "python a.py *", "X=1 python a.py", "python -O a.py", "python a.py 'b"],
)
def test_a_line_that_needs_the_shell_gets_it(line):
    assert script_of(line) is None


def test_a_large_task_is_as_fresh_in_each_trial_as_a_copy(root):
    files = {f"data/{n}.txt": str(n) for n in range(150)}
    score = "import os\nprint('loss:', open('data/1.txt').read(), os.path.exists('train.py'), os.path.exists('h'))"
    public = 'run = "python train.py"\nscore = "python score.py"\nhidden = ["h"]'
    simple(root, files | {"score.py": score, "h": "hidden"}, public=public)
    code = """
        import os, shutil
        print(len(os.listdir("data")), open("data/1.txt").read(), os.path.exists("h"))
        open("data/1.txt", "w").write("9")
        os.remove("data/2.txt")
        shutil.move("data", "moved")
        """
    with rig(root) as task:
        logs = {
            task.trial(code, for_verdict=for_verdict).log for for_verdict in (False, False, True)
        }
    assert logs == {"150 1 False\n[score]\nloss: 1 False True\n"}
