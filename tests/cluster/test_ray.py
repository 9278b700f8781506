"""--ray, on a real cluster of two nodes. The first test runs the others, inside a namespace."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import cluster
from support.cluster import HEAD, OTHER
from support.private.cluster import SlotSize, slot_size
from support.private.kernel import InputError, TrialRequest
from support.private.project import load
from support.private.runs import find_run, list_runs, opened
from support.private.top import any_kind
from support.tasks import TRAIN, gone, jumar, rig, simple, started, toml, until, write

inside = pytest.mark.skipif(not cluster.INSIDE, reason="it is run inside a network namespace")
SEALED = {
    "public": 'run = "python train.py"\nscore = "python score.py"\nhidden = ["valid.txt"]',
    "rest": '[sealed]\nhidden = ["test.txt"]\n[anchors]\nuninformative = 20\noptimum = 0\n[verdict]\npairs = 4',
}
FILES = {
    "train.py": TRAIN.replace(
        'print("loss:", ', 'open(os.environ["JUMAR_OUT"] + "/x", "w").write(str('
    )[:-1]
    + ")\n",
    "score.py": """
        import os
        name = "valid.txt" if os.environ["JUMAR_SPLIT"] == "public" else "test.txt"
        print("loss:", float(open(os.environ["JUMAR_OUT"] + "/x").read()) + float(open(name).read()))
        """,
    "valid.txt": "0.25000000001",
    "test.txt": "0.50000000001",
}
AGENT = """
def step(lab):
    old = lab.candidate(0).files["train.py"]
    lab.propose(lab.candidate(0), {"train.py": old.replace("= 1.0", f"= {1.2 + lab.step / 5}")})
"""


@pytest.mark.skipif(cluster.INSIDE, reason="this is it")
def test_on_two_nodes(tmp_path):
    if not (namespace := cluster.namespace()):
        pytest.skip("Ray may start only in a network namespace, and none can be made here.")
    tests = [__file__, Path(__file__).parents[1] / "kernel/test_contracts.py"]
    pytests = [sys.executable, "-m", "pytest", "-n0", "-qx", f"--basetemp={tmp_path}/t"]
    done = subprocess.run(
        [*namespace, *pytests, "-k", "cluster", *tests], capture_output=True, text=True, timeout=800
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
    assert "3 skipped" in done.stdout  # those that run out here


def trials_of(root):
    if not list_runs(root):
        return []
    with opened(find_run(None, root), any_kind) as run:
        return [trial for trials in run.state.trials.values() for trial in trials]


def scores(result):
    return (
        sorted(sorted(c["scores"]) for c in result["candidates"]),
        result["original"],
        result["result"],
    )


@inside
def test_a_run_loses_a_node_and_still_equals_one_on_a_single_machine(root, two_nodes):
    slow = FILES | {"train.py": "import time\ntime.sleep(0.3)\n" + FILES["train.py"]}
    simple(root, slow, **SEALED)
    flags = ["--agent", write(root.parent / "a", {"agent.py": AGENT}), "--trials", 14, "--seed", 1]
    here = jumar(root, "run", *flags, "--json").json
    with started(root, "run", *flags, "--json", "--ray", two_nodes.address) as process:
        until(lambda: len(list_runs(root)) == 2, 120)
        until(lambda: len({t.node for t in trials_of(root) if t.phase == "search"}) == 2, 120)
        until(lambda: any(map(_is_job, two_nodes.processes(OTHER))))
        two_nodes.kill(OTHER)
        out, err = process.communicate(timeout=200)
    two_nodes.start(OTHER)
    assert process.returncode == 0, err
    there = json.loads(out)
    assert {c["status"] for c in there["candidates"]} == {"ok"}
    assert (there["trials"], there["verdict"]) == (14, "improved")
    assert scores(there) == scores(here)
    assert any("was lost" in warning for warning in there["warnings"])


def _is_job(process):
    with suppress(psutil.Error):
        return process.cwd().endswith("/run")


@inside
def test_files_travel_once_and_the_sandbox_gpus_and_gateway_go_with_them(
    root, two_nodes, serve, monkeypatch
):
    server = serve("7")
    monkeypatch.setenv("JUMAR_API_KEY", "the-drivers-own-key")
    monkeypatch.setenv("COLOUR", "red")
    top = 'gpus = 1\nenv = ["COLOUR"]\nmodels = ["scripted"]\nshare = ["shared/"]'
    big = {"big.bin": os.urandom(40 << 20), "shared/note.txt": "shared"}
    simple(root, FILES | big, top=top, **SEALED)
    code = """
        import glob, json, os, urllib.request
        for path in ["valid.txt", *{paths!r}]:
            try:
                print("opened", open(path).read())
            except OSError:
                pass
        body = json.dumps(dict(model="scripted", messages=[dict(role="user", content="?")])).encode()
        key = dict(Authorization="Bearer " + os.environ["OPENAI_API_KEY"])
        asked = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, key)
        said = json.load(urllib.request.urlopen(asked))["choices"][0]["message"]["content"]
        print(os.path.getsize("big.bin"), open("shared/note.txt").read(), dict(os.environ))
        open(os.environ["JUMAR_OUT"] + "/x", "w").write(said)
        """
    seen = []
    for _ in range(2):
        with rig(
            root, ray=two_nodes.address, workers=None, base_url=server.url, price=(1, 1)
        ) as task:
            until(lambda task=task: len({task.trial().node for _ in range(2)}) == 2)
            blobs = list(two_nodes.home.glob("*/jumar-depot-*/blobs/*hidden"))
            outcome = task.trial(code.format(paths=[*map(str, blobs), str(root / "valid.txt")]))
            pairs = [
                {task.trial(seed=seed, for_verdict=True).node for _ in "ab"} for seed in (1, 2)
            ]
            assert task.state.cost == pytest.approx(150e-6)
        seen.append([two_nodes.blobs(host) for host in (HEAD, OTHER)])
        assert outcome.score == pytest.approx(7.25), outcome.log
        assert blobs and "opened" not in outcome.log and "drivers-own" not in outcome.log
        for text in (f"{40 << 20} shared", "'CUDA_VISIBLE_DEVICES': '0'", "'COLOUR': 'red'"):
            assert text in outcome.log
        assert list(map(len, pairs)) == [1, 1]
    assert seen[0] == seen[1] and all(seen[0])
    assert server.requests[0].headers["authorization"] == "Bearer the-drivers-own-key"
    assert not list(two_nodes.home.glob("*/jumar-depot-*/w*/*/task/big.bin"))


@inside
def test_a_node_that_cannot_run_the_original_fails_no_candidate(root, two_nodes):
    fussy = f"import os\nassert {OTHER!r} not in os.getcwd(), 'no such library'\n{TRAIN}"
    with rig(simple(root, {"train.py": fussy}), ray=two_nodes.address, workers=2) as task:
        measure, order = (
            task.parts.measure,
            TrialRequest(files={"train.py": fussy}, split="public", seed=1, default_timeout=60),
        )
        with pytest.raises(
            InputError, match=f"original fails on the node {OTHER}.*no such library"
        ):
            until(lambda: measure.measure(order, task.meter).status != "ok")


@inside
def test_a_killed_driver_leaves_no_trial_and_bench_and_evolve_use_the_cluster(root, two_nodes):
    simple(root, {"train.py": "import os, time\nos.fork()\ntime.sleep(200)"})
    with started(root, "run", "--ray", two_nodes.address) as process:
        nodes = (HEAD, OTHER)
        jobs = until(
            lambda: (
                len(j := [p for n in nodes for p in two_nodes.processes(n) if _is_job(p)]) > 1 and j
            )
        )
        process.kill()
        until(lambda: gone(jobs))
    tasks = [
        simple(root.parent / name, FILES | {"test.txt": f"0.{n}0000000001"}, **SEALED)
        for n, name in enumerate(("one", "two"), 6)
    ]
    on_ray = ["--ray", two_nodes.address, "--json"]
    board = jumar(root, "bench", "run", tasks[0], "--trials", 2, *on_ray).json
    assert board["runs"][0]["status"] == "ok" and all(t.node for t in trials_of(tasks[0]))
    small = ["--inner-trials", 1, "--seeds", 1, "--pairs", 3, "--trials", 1]
    jumar(root, "evolve", "--selection", tasks[0], "--held-out", tasks[1], *small, *on_ray).json  # noqa: B018
    assert all(any(".sealed_hidden" in blob for blob in two_nodes.blobs(n)) for n in nodes)


@pytest.mark.skipif(cluster.INSIDE, reason="it needs no cluster")
@pytest.mark.parametrize("address", ["local", "ray://127.0.0.1:10001"])
def test_an_address_that_is_none_is_refused_before_ray_is_asked(root, address):
    done = jumar(simple(root), "run", "--ray", address)
    assert done.status == 2 and "HOST:PORT" in done.err and not list_runs(root)


def test_slots_are_shaped_to_the_nodes(root):
    def shape(top="", workers=None, memory="", **more):
        config = load(
            write(root, {"jumar.toml": toml(top, f'run = "x"\n{memory}')}) / "jumar.toml", {}
        )
        return slot_size(
            [{"CPU": 4, "memory": 8 << 30}, {"CPU": 32, "GPU": 4, "memory": 32 << 30}],
            [config],
            workers,
            **more,
        )

    assert shape() == SlotSize(36, 1, 0, 0, 1 << 30)
    assert shape(most=8) == SlotSize(8, 1, 0, 0, 2 << 30)
    assert shape(memory='memory = "10GB"').slots == 3
    assert shape("gpus = 2") == SlotSize(2, 16, 2, 0, 16 << 30)
    assert shape(alone=True, workers=5) == SlotSize(1, 32, 0, 0, 32 << 30)
    assert shape("gpus = 8", workers=3).slots == 3
    with pytest.raises(InputError, match="8 GPUs"):
        shape("gpus = 8")
