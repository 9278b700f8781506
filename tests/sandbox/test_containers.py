"""`container`, under real podman. The first test runs the others, as an ordinary user."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import containers
from support.containers import IMAGE
from support.private.kernel import InputError
from support.private.sandbox import Engine
from support.server import chat
from support.tasks import descendants, git, gone, jumar, rig, simple, started, until, write

import jumar as api

inside = pytest.mark.skipif(not containers.INSIDE, reason="it is run inside namespaces")
NAMED = f'container = "{IMAGE}"'
RUN = 'run = "python3 train.py"'
SCORED = f'{RUN}\nscore = "python3 score.py"\nhidden = ["valid.txt"]'
SCORER = {
    "train.py": "import os\nopen(os.environ['JUMAR_OUT'] + '/x', 'w').write('2')",
    "score.py": "import os\nprint('loss:', int(open(os.environ['JUMAR_OUT'] + '/x').read()) + int(open('valid.txt').read()))",
    "valid.txt": "40",
}


@pytest.mark.skipif(containers.INSIDE, reason="this is it")
def test_under_podman():
    if reason := containers.why_not():
        pytest.skip(reason)
    here = Path(__file__)
    files = [
        here,
        here.with_name("test_runner.py"),
        here.parents[1] / "import/test_in_containers.py",
    ]
    with tempfile.TemporaryDirectory(prefix="p", ignore_cleanup_errors=True) as home:
        words = [sys.executable, "-m", "pytest", "-n0", "-q", "-p", "no:cacheprovider", *files]
        done = subprocess.run(containers.command(home, *words), capture_output=True, text=True)
    assert done.returncode == 0 and " passed" in done.stdout, done.stdout[-6000:] + done.stderr


@inside
def test_a_trial_has_its_image_and_its_own_files_and_nothing_else(root, tmp_path, serve):
    write(tmp_path, {"beside.txt": "private", "a,b/rows.txt": "shared"})
    (root / "data").symlink_to(tmp_path / "a,b")
    simple(root, SCORER, top=f'{NAMED}\nshare = ["data"]', public=SCORED)
    server = serve("unheard")
    probe = f"""
        import os, socket
        for path in ["valid.txt", {str(root / "valid.txt")!r}, {str(tmp_path / "beside.txt")!r}, {sys.prefix!r}]:
            assert not os.path.exists(path), path
        assert open("data/rows.txt").read() == "shared" and not os.access("data/rows.txt", os.W_OK)
        assert socket.socket().connect_ex(("127.0.0.1", {server.url.split(":")[2].split("/")[0]}))
        assert not os.path.exists("/left")
        open("/left", "w").close()
        open(os.environ["JUMAR_OUT"] + "/x", "w").write("1")
        """
    with rig(root) as task:
        assert task.parts.measure.verify(task.meter) == []
        outcomes = [task.trial(probe) for _ in range(2)]
    assert [outcome.score for outcome in outcomes] == [41, 41], outcomes[0].log
    assert not server.requests and not containers.containers()


@inside
def test_limits_hold_and_usage_is_the_commands_own(root):
    simple(root, top=NAMED, public=f'{RUN}\nmemory = "200MB"')
    busy = "import time\nkept = bytearray(b'x') * (150 << 20)\nwhile time.process_time() < 0.3: pass\nprint('loss: 1')"
    with rig(root) as task:
        hungry = task.trial("import time\nkept = bytearray(b'x') * (300 << 20)\ntime.sleep(60)")
        used = task.trial(busy).metrics
        killed = task.trial("import os\nos.kill(os.getpid(), 9)")
    assert hungry.status == "memory" and "SIGKILL" in killed.reason
    assert used["trial.cpu_seconds"] >= 0.25 and 0.14 < used["trial.memory_gb"] < 0.19


@inside
def test_a_trial_reaches_its_models_through_the_gateway(root, serve, monkeypatch):
    server = serve(chat("7"))
    monkeypatch.setenv("JUMAR_API_KEY", "dummy-real-key")
    asking = """
        import json, os, urllib.request
        assert "dummy-real-key" not in repr(os.environ)
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hi"}]}).encode()
        heads = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, heads)
        print("loss:", json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
        """
    simple(root, top=f'{NAMED}\nmodels = ["m"]', public=RUN)
    with rig(root, model="m", base_url=server.url, price=(1, 1)) as task:
        outcome = task.trial(asking)
    assert outcome.score == 7, outcome.log


@inside
def test_an_image_is_built_once_without_hidden_files_and_is_named_in_the_report(root):
    dockerfile = f"FROM {IMAGE}\nCOPY . /app\nRUN ls /app > /seen"
    check = "import os\nassert 'valid.txt' not in open('/seen').read() and os.path.exists('/app/score.py')\n"
    files = {**SCORER, "Dockerfile": dockerfile, "train.py": check + SCORER["train.py"]}
    simple(root, files, top='container = "Dockerfile"\nexact = true', public=SCORED)
    git(root, "init", "-q"), git(root, "add", "."), git(root, "commit", "-qm", "first")
    first = jumar(root, "check")
    write(root, {"train.py": files["train.py"].replace("'2'", "'1'")})
    second = jumar(root, "judge", "--json", "--pairs", "3")
    assert "COPY" in first.err and "COPY" not in second.err
    assert (second.json["verdict"], second.json["gain"]) == ("improved", 1)
    jumar(root, "report", "-o", "page.html")
    images = subprocess.check_output(["podman", "images", "-q", "--no-trunc", "localhost/jumar"])
    assert any(image in (root / "page.html").read_bytes() for image in images.split())
    write(root, {"Dockerfile": f"{dockerfile}\nENV FAST=1"})
    assert "both sides run in one image" in jumar(root, "judge").err


@inside
def test_nothing_is_left_when_jumar_is_killed(root):
    simple(root, top=NAMED, public='run = "sleep 602 & sleep 602"')
    with started(root, "check") as process:
        until(lambda: len(descendants(lambda argv: argv == ["sleep", "602"])) == 2)
        everything = descendants(lambda argv: True)
        process.kill()
    until(lambda: gone(everything))
    assert not containers.containers() and not [*Path(tempfile.gettempdir()).glob("jumar-job-*")]


@pytest.mark.parametrize(
    ("top", "message"),
    [
        (NAMED, "podman or docker, which is not on your PATH"),
        (f'{NAMED}\npython = "python3"', "only the image's"),
    ],
)
def test_a_container_that_cannot_be_had_is_refused(root, monkeypatch, top, message):
    monkeypatch.setenv("PATH", str(root))
    with pytest.raises(InputError, match=message):
        api.check(simple(root, top=top))


def test_each_engine_gets_its_own_flags(tmp_path):
    programs = {
        "docker": "#!/bin/sh\necho Docker version 28",
        "podman": "#!/bin/sh\necho podman version 4",
    }
    for name in programs:
        (write(tmp_path, programs) / name).chmod(0o755)
    docker, podman = (Engine(str(tmp_path / name)) for name in programs)
    assert (docker.user, podman.user) == (f"{os.getuid()}:{os.getgid()}", "0:0")
    assert docker.gpu_flags(["1", "3"]) == ['--gpus="device=1,3"']
    assert podman.gpu_flags(["1"]) == ["--device=nvidia.com/gpu=1"]
