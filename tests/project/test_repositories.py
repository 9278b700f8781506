"""Python repositories: their environments, their data, their GPUs, and what the sandbox denies them."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.memory import Bench, MemoryMeasure, noisy, wander
from support.private.kernel import trials
from support.tasks import rig, simple, toml, write

import jumar

FINDER = """
import importlib.util, sys
MAPPING = {{"pkg": "{root}/src/pkg"}}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder)
"""


def with_venv(root, installed):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    (site,) = root.glob(".venv/lib/*/site-packages")
    write(site, installed)
    return root


@pytest.mark.parametrize("sandbox", [True, False])
@pytest.mark.parametrize("style", ["path", "finder"])
def test_an_editable_install_resolves_to_the_workspace(root, style, sandbox):
    installed = {
        "path": {"pkg.pth": f"{root}/src\n"},
        "finder": {
            "pkg.pth": "import __editable___pkg_finder\n",
            "__editable___pkg_finder.py": FINDER.format(root=root),
        },
    }
    config = toml(
        edit="src/pkg/__init__.py", public='run = "cd scripts && ../.venv/bin/python go.py"'
    )
    write(
        root,
        {
            "src/pkg/__init__.py": "X = 1",
            "scripts/go.py": "import pkg\nprint('loss:', pkg.X)",
            "jumar.toml": config,
        },
    )
    with rig(with_venv(root, installed[style]), sandbox=sandbox) as task:
        assert task.trial("X = 2").score == 2


def test_another_project_installed_in_place_is_importable_but_its_secrets_are_not(root, tmp_path):
    other = write(tmp_path / "other", {"lib.py": "X = 7", ".env": "dummy"})
    with rig(with_venv(simple(root), {"other.pth": f"{other}\n"})) as task:
        assert task.trial("import lib\nprint('loss:', lib.X)").score == 7
        assert "PermissionError" in task.trial(f"open('{other}/.env')").reason


READS = "import glob\nfor p in {}:\n    try: print(open(p).read())\n    except OSError: pass\nprint('loss: 1')"


@pytest.mark.parametrize("hidden", ["data/raw/labels", "**/labels"])
@pytest.mark.parametrize("linked", [False, True])
def test_a_shared_folder_is_read_in_place_less_what_is_hidden_in_it(root, tmp_path, hidden, linked):
    data = tmp_path / "disk" if linked else root / "data"
    write(
        data,
        {
            "raw/inputs": "INPUTS",
            "raw/labels": "LABELS",
            "raw/old": "OLD",
            "more/deep/.env": "SECRET",
        },
    )
    (data / "raw/alias").symlink_to("labels")
    if linked:
        (root / "data").symlink_to(data)
    public = f'run = "python train.py"\nscore = "cat {data}/raw/labels data/raw/labels; echo; echo loss: 1"\nhidden = ["{hidden}"]'
    top = 'share = ["data/"]' + ("" if linked else '\nignore = ["data/raw/old"]')
    with rig(simple(root, top=top, public=public)) as task:
        names = (
            "raw/inputs",
            "raw/labels",
            "raw/alias",
            "more/deep/.env",
            *(() if linked else ("raw/old",)),
        )
        ran, scored = task.trial(
            READS.format([f"{at}/{name}" for at in ("data", data) for name in names])
        ).log.split("[score]")
        assert ran.split() == ["INPUTS", "INPUTS", "loss:", "1"]
        assert "LABELSLABELS" in scored
    assert not list(root.glob(".jumar/runs/*/task/data/raw/inputs"))


def test_a_hidden_file_may_lie_in_a_share_outside_the_task(root, tmp_path):
    data = write(tmp_path / "disk", {"inputs": "INPUTS", "labels": "LABELS"})
    public = f'run = "python train.py"\nscore = "cat {data}/labels; echo; echo loss: 1"\nhidden = ["{data}/labels"]'
    with rig(simple(root, top=f'share = ["{data}"]', public=public)) as task:
        log = task.trial(READS.format([f"{data}/inputs", f"{data}/labels"])).log
    assert log.split()[:5] == ["INPUTS", "loss:", "1", "[score]", "LABELS"]


def test_the_target_of_a_sealed_link_is_sealed_too(root):
    simple(root, {"store/t": "SEALED"}, rest='[sealed]\nfiles = ["test"]')
    (root / "test").symlink_to("store/t")
    with rig(root) as task:
        assert "SEALED" not in task.trial(READS.format(["test", "store/t"])).log
        assert "SEALED" in task.trial(READS.format(["test"]), split="sealed").log


def test_a_cache_under_home_is_found_by_its_usual_name_but_not_its_token(
    root, tmp_path, monkeypatch
):
    home = write(
        tmp_path / "home",
        {".cache/huggingface/hub/w": "WEIGHTS", ".cache/huggingface/token": "dummy"},
    )
    monkeypatch.setenv("HOME", str(home))
    with rig(
        simple(root, top=f'share = ["~/.cache/huggingface"]\npython = "{sys.executable}"')
    ) as task:
        code = (
            "import os\nprint(os.environ['HF_HUB_OFFLINE'], os.environ['WANDB_MODE'])\n"
            + READS.format(
                f"[os.path.expanduser('~/.cache/huggingface/hub/w'), '{home}/.cache/huggingface/token']"
            )
        )
        assert task.trial(code).log.split() == ["1", "offline", "WEIGHTS", "loss:", "1"]


def test_prepare_may_write_the_same_large_file_again(root):
    simple(root, top='prepare = "head -c 9000000 /dev/zero > big"')
    jumar.run(root, trials=1, workers=1)
    jumar.check(root, workers=1)
    assert jumar.resume(task=root, trials=2).trials == 2


def test_each_trial_has_gpus_of_its_own(root, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7,8")
    code = "import os, time\ntime.sleep(0.5)\nprint(os.environ['CUDA_VISIBLE_DEVICES'], 'loss: 1')"
    with rig(simple(root, top="gpus = 2"), workers=4) as task, ThreadPoolExecutor(2) as pool:
        assert task.parts.measure.slots == 2
        logs = pool.map(lambda _: task.trial(code).log.split()[0], range(2))
        assert sorted(logs) == ["4,5", "6,7"]
    with rig(simple(root)) as task:
        assert task.trial(code).log == " loss: 1\n"
    with pytest.raises(jumar.InputError, match="gpus = 6, but Jumar finds 5 GPUs"):
        jumar.check(simple(root, top="gpus = 6"))


def test_a_flag_gives_trials_a_gpu(root, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7")
    simple(root)
    (root / "card.py").write_text(
        "import os\nprint('loss:', os.environ['CUDA_VISIBLE_DEVICES'] or 1)\n"
    )
    task = {"edit": "card.py", "eval": "python card.py", "workers": 1}
    assert jumar.check(root, **task).original == 1
    assert jumar.check(root, **task, gpus=1).original == 7


def test_a_gpu_trial_can_name_its_threads_as_cuda_must(root, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    code = """
        import os
        with open(f"/proc/self/task/{os.getpid()}/comm", "w") as name:
            name.write("cuda")
        print("loss:", int(os.access("/proc/sys/kernel/core_pattern", os.W_OK)))
    """
    with rig(simple(root, top="gpus = 1")) as task:
        if os.getuid() == 0 and not task.parts.measure._slots[0].runner.support.namespaces:
            pytest.skip("root gets /proc only in a mount namespace")
        assert task.trial(code).score == 0
    with rig(simple(root)) as task:
        assert task.trial(code).status == "crashed"


def test_timed_trials_have_the_machine_to_themselves(root):
    public = 'run = "python train.py"\nscore = "sh time.sh"'
    files = {"time.sh": "echo loss: $JUMAR_SECONDS"}
    with rig(simple(root, files, public=public), workers=2) as task:
        assert task.parts.measure.slots == 1
    with rig(simple(root, files, public=public, top="exclusive = false"), workers=2) as task:
        assert task.parts.measure.slots == 2


@pytest.fixture
def five_minute_trials(monkeypatch):
    """A simulated clock, on which each trial takes five minutes."""
    now = [time.monotonic()]
    monkeypatch.setattr(trials.time, "monotonic", lambda: now[0])

    def slow(x, order):
        now[0] += 300
        return noisy()(x, order)

    return MemoryMeasure(slow)


def test_with_slow_trials_preflight_is_frugal_and_the_whole_run_fits(five_minute_trials):
    bench = Bench.of(wander, measure=five_minute_trials, time=4 * 3600)
    result = bench.run()
    assert sum(trial.phase == "preflight" for trial in bench.state.trials[0]) == 2
    assert bench.state.plan.looks[-1].pairs == 4
    assert result.trials > 25
    assert result.seconds <= 4 * 3600


def test_with_slow_trials_the_budget_that_is_named_is_enough(five_minute_trials):
    with pytest.raises(jumar.InputError, match=r"at least --time 54m"):
        Bench.of(wander, measure=five_minute_trials, time=1800).run()
    assert Bench.of(wander, measure=five_minute_trials, time=54 * 60).run().trials >= 1


def test_a_denial_names_the_line_that_would_grant_it(root, tmp_path, monkeypatch):
    write(tmp_path, {"disk/x": "1"})
    monkeypatch.setenv("DATA_ROOT", "somewhere")
    (root / "linked").symlink_to(tmp_path / "disk")
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        rig(simple(root, {"big": b"x" * (9 << 20), ".env": ""})) as task,
    ):
        for code, line in {
            f"open('{tmp_path}/disk/x')": f'share = ["{tmp_path}/disk/x"]',
            "open('linked/x')": 'share = ["linked"]',
            f"open('{root}/jumar.toml')": "relative path jumar.toml",
            "open('big', 'w')": 'ignore = ["big"]',
            f"open('{tmp_path}/new', 'w')": "$TMPDIR",
            "open('.env')": 'env = ["NAME"]',
            "import os\nos.environ['DATA_ROOT']": 'env = ["DATA_ROOT"]',
            "import os\nos.environ['OPENAI_API_KEY']": "models = [",
            f"import socket\nsocket.create_connection({listener.getsockname()})": "network = true",
        }.items():
            assert line in task.parts.measure.explain(task.trial(code)), code
        for code in ("1 / 0", "open('nowhere.txt')"):
            assert task.parts.measure.explain(task.trial(code)) == ""


@pytest.mark.parametrize(
    ("files", "advice"),
    [
        ({"score.py": "import train"}, "Have `run` leave its results"),
        ({"train.py": "open('y.txt')"}, "only for its own split's `score`"),
    ],
)
def test_the_wall_between_run_and_score_is_explained(root, files, advice):
    public = 'run = "python train.py"\nscore = "python score.py"\nhidden = ["y.txt"]'
    with pytest.raises(jumar.InputError, match=advice):
        jumar.check(simple(root, {"y.txt": "", "score.py": "", **files}, public=public))
