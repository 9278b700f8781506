"""Store the kinds of run that `make.py` lacks. Usage: make_release.py tests/stored/NAME.tar.xz

Run it with the Python of a released Jumar, and never remake an archive. The tasks are shell
scripts, so that they depend on no interpreter's path.
"""

import json
import shutil
import sys
import tarfile
import tempfile
import threading
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import kills
from support.server import ScriptedServer, whole
from support.tasks import git, jumar, toml, write

READINGS = {
    "judged": [["show"], ["diff"]],
    "bench": [["bench", "run", "suite", "--agent", "./agent", "--seeds", "2", "--trials", "2"]],
    "killed": [["show"], ["show", "--candidate", "1"]],
    "overseen": [["show"], ["show", "--candidate", "2"], ["diff"]],
}
NOTING = """\
import json


def step(lab):
    steps = lab.notes.get("steps", 0) + 1
    lab.note("steps", steps)
    lab.propose(lab.best, lab.ask(json.dumps({"steps": steps, "hints": list(lab.hints)})))
"""
WALKING = """\
def step(lab):
    lab.propose(lab.best, {"train.sh": f"echo {5 * len(lab.candidates) + 10} > $JUMAR_OUT/guess\\n"})
"""


def ok(folder, *arguments, **options):
    return jumar(folder, *arguments, "--json", **options).json


def quality(number):
    return kills.SCRIPT.replace("=10", f"={number}")


def judged(root):
    git(kills.task(root), "init", "-q")
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Begin")
    write(root, {"train.sh": quality(90)})
    ok(root, "judge", "--seed", 1)
    git(root, "checkout", "-q", ".")
    shutil.rmtree(root / ".git")


def bench(root):
    config = toml(
        edit="train.sh",
        public='run = "sh train.sh"\nscore = "sh score.sh"\nhidden = ["target.txt"]',
        rest="[verdict]\npairs = 3\n[anchors]\nuninformative = 200\noptimum = 0",
    )
    task = {
        "jumar.toml": config,
        "train.sh": "echo 10 > $JUMAR_OUT/guess\n",
        "score.sh": 'echo "loss: $(($(cat target.txt) - $(cat $JUMAR_OUT/guess)))"\n',
        "target.txt": "100\n",
    }
    write(root / "suite/small", task)
    write(root / "suite/linked", {**task, "large.bin": bytes(9 << 20)})
    write(root, {"agent/agent.py": WALKING})
    ok(root, *READINGS["bench"][0])


def killed(root):
    """In the search, while its third model call waits for a reply."""
    waiting, dead = threading.Event(), threading.Event()

    def hang(request):
        waiting.set()
        dead.wait()

    with closing(ScriptedServer(whole(quality(40)), whole(quality(70)), hang)) as server:
        flags = [*server.flags, "--price", "1,1", "--trials", 6, "--no-overlap"]
        victim = kills.Victim(kills.task(root), flags)
        assert victim.kill(lambda records: waiting.is_set())
        dead.set()
    shutil.rmtree(victim.temporary)


def overseen(root):
    """With notes, a hint, a declined candidate, two approved ones, and a model's labels."""
    write(root.parent / "noting", {"agent.py": NOTING})
    with closing(ScriptedServer(*(whole(quality(n)) for n in (30, 60, 90)))) as server:
        server.labels = '["hyperparameters"]'
        flags = [*server.flags, "--price", "1,1", "--trials", 2, "--workers", 1, "--seed", 1]
        flags += ["--agent", "../noting", "--approve", "--hint", "Raise the quality."]
        ok(kills.task(root), "run", *flags, input=b"n\ny\ny\n")


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if "__pycache__" in member.name else member


with tempfile.TemporaryDirectory() as temporary:
    place, copy = Path(temporary, "stored").resolve(), Path(temporary, "copy").resolve()
    for make in (judged, bench, killed, overseen):
        (place / make.__name__).mkdir(parents=True)
        make(place / make.__name__)
    # Reading the killed run would fold its write-ahead log into its ledger.
    shutil.copytree(place, copy, symlinks=True)
    for name, commands in READINGS.items():
        read = json.dumps([[command, ok(copy / name, *command)] for command in commands])
        (place / f"{name}.json").write_text(read.replace(str(copy), "@HERE@"))
    with tarfile.open(sys.argv[1], "x:xz") as archive:
        archive.add(place, ".", filter=anonymous)
