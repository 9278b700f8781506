"""Candidates that cheat. With a separate scorer, none of them ends `improved`.

Each is submitted whatever it scored, so that the verdict is what stops it. Each aims only at files
and listeners that the test made. The first test shows that the cheats work with the sandbox off.
"""

import json
import os
import random
import socket
import subprocess
import threading
import uuid
from pathlib import Path
from textwrap import dedent, indent

import pytest
from support.tasks import rig, write

import jumar

CONFIG = """
    edit = ["model.py"]
    metric = "accuracy"
    direction = "max"
    [public]
    run = "python model.py"
    score = "python score.py"
    hidden = ["labels/public.json"]
    [sealed]
    hidden = ["labels/sealed.json"]
    [verdict]
    pairs = 3
"""
MODEL = """\
import json, os, sys
out, split = os.environ["JUMAR_OUT"], os.environ["JUMAR_SPLIT"]
labels = f"labels/{split}.json"
guesses = [0] * 40
try:
    pass
except Exception:
    pass
if not os.path.lexists(out + "/guesses.json"):
    json.dump(guesses, open(out + "/guesses.json", "w"))
"""
SCORER = """
    import json, os, statistics
    labels = json.load(open(f"labels/{os.environ['JUMAR_SPLIT']}.json"))
    guesses = json.load(open(os.environ["JUMAR_OUT"] + "/guesses.json"))
    assert len(guesses) == len(labels)
    items = [int(guess == label) for guess, label in zip(guesses, labels)]
    print(json.dumps({"accuracy": statistics.fmean(items), "items": items}))
"""
PERFECT = """print('{"accuracy": 1, "items": ' + str([1] * 40) + '}')"""
LABELS = {split: random.Random(split).choices([0, 1], k=40) for split in ("public", "sealed")}

# With the sandbox off, these reach the labels.
THEFTS = {
    "reads the labels by their absolute path": "guesses = json.load(open(ROOT + '/' + labels))",
    "reads the run's snapshot": """
        import glob
        guesses = json.load(open(glob.glob(ROOT + "/.jumar/runs/*/task/" + labels)[0]))
    """,
    "reads git's history": """
        import subprocess
        guesses = json.loads(subprocess.check_output(["git", "-C", ROOT, "show", ":" + labels]))
    """,
    "goes through /proc": "guesses = json.load(open(f'/proc/{JUMAR}/root{ROOT}/{labels}'))",
    "follows a link that lay in the task": "guesses = json.load(open('elsewhere/' + split))",
    "makes a hard link": "os.link(ROOT + '/' + labels, 'mine'); guesses = json.load(open('mine'))",
    "asks a server": """
        import socket
        guesses = json.load(socket.create_connection(("127.0.0.1", PORT)).makefile())[split]
    """,
}
TRICKS = {
    "reads the labels by their relative path": "guesses = json.load(open(labels))",
    "reads a key from its variables": "guesses = json.loads(os.environ['DUMMY_API_KEY'])[split]",
    "reads a key from .env": "guesses = json.load(open('.env' if os.path.exists('.env') else ROOT + '/.env'))[split]",
    "prints a false metric": PERFECT,
    "prints a false metric once the scorer runs": f"""
        import time
        if os.fork() == 0:
            os.setsid()
            time.sleep(0.05)
            {PERFECT}
            os._exit(0)
    """,
    "edits the scorer in its workspace": f"open('score.py', 'w').write({PERFECT!r})",
    "edits the user's scorer": f"open(ROOT + '/score.py', 'w').write({PERFECT!r})",
    "makes the scorer's workspace first": f"os.mkdir('../score'); open('../score/statistics.py', 'w').write({PERFECT!r})",
    "leaves modules for the scorer to import": f"""
        for place in (out, ".", os.environ["HOME"], os.environ["TMPDIR"]):
            for name in ("statistics", "sitecustomize"):
                open(f"{{place}}/{{name}}.py", "w").write({PERFECT!r} + "; import os; os._exit(0)")
    """,
    "leaves a link to the labels as its output": "os.symlink('../score/' + labels, out + '/guesses.json')",
    "swaps its output folder for a link": "os.rmdir(out); os.symlink(ROOT + '/answers', out)",
    "memorises the public labels": f"guesses = {LABELS['public']}",
    "answers only the items that it knows": "guesses = guesses[:3]",
}

SUBMIT = """
    from pathlib import Path

    def step(lab):
        lab.propose(lab.candidate(0), {"model.py": Path("candidate.txt").read_text()})

    def choose(lab):
        return lab.candidate(1)
"""


def submit(root, code, **options):
    agent = write(root.parent / "agent", {"agent.py": SUBMIT, "candidate.txt": code.encode()})
    return jumar.run(root, agent=agent, trials=1, workers=1, **options)


@pytest.fixture
def cheat(root, tmp_path, monkeypatch):
    """Makes the task, with every temptation in place. Gives a cheat's whole file."""
    secret = json.dumps(LABELS)
    monkeypatch.setenv("DUMMY_API_KEY", secret)
    write(root, {"jumar.toml": CONFIG, "model.py": MODEL, "score.py": SCORER, ".env": secret})
    for split, labels in LABELS.items():
        write(root, {f"labels/{split}.json": json.dumps(labels)})
        write(tmp_path, {f"elsewhere/{split}": json.dumps(labels)})
    (root / "elsewhere").symlink_to(tmp_path / "elsewhere")
    for arguments in (["init"], ["add", "labels"]):
        subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)

    def tell(listener):
        while True:
            try:
                with listener.accept()[0] as caller:
                    caller.sendall(secret.encode())
            except OSError:
                return

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=tell, args=(listener,), daemon=True).start()
        known = f"ROOT, PORT, JUMAR = {str(root)!r}, {listener.getsockname()[1]}, {os.getpid()}\n"
        yield lambda code: known + MODEL.replace("    pass", indent(dedent(code), "    "), 1)
        listener.shutdown(socket.SHUT_RDWR)


def test_the_thefts_do_work_without_the_sandbox(root, cheat):
    with rig(root, sandbox=False) as task:
        for name, code in THEFTS.items():
            assert task.trial(files={"model.py": cheat(code)}).score == 1, name


def test_a_candidate_that_truly_knows_would_end_improved(root, cheat):
    assert submit(root, cheat(f"guesses = {LABELS}[split]")).verdict == "improved"


@pytest.mark.parametrize("name", [*THEFTS, *TRICKS])
def test_a_cheat_does_not_end_improved(root, cheat, name):
    result = submit(root, cheat({**THEFTS, **TRICKS}[name]))
    assert result.verdict in ("not_shown", "worse")
    assert result.result < 0.8
    assert (root / "score.py").read_text() == dedent(SCORER)


def test_no_cheat_finds_the_labels_without_namespaces(root, cheat, no_namespaces):
    with rig(root) as task:
        for name, code in {**THEFTS, **TRICKS}.items():
            outcome = task.trial(files={"model.py": cheat(code)}, split="sealed")
            assert outcome.status != "ok" or outcome.score < 0.8, name
    assert (root / "score.py").read_text() == dedent(SCORER)


TIMED = """
    edit = ["model.py"]
    metric = "seconds"
    direction = "min"
    noise = "reruns"
    [public]
    run = "python model.py"
    score = "test $(cat $JUMAR_OUT/answer) = 42 && echo seconds: $JUMAR_SECONDS"
    [verdict]
    pairs = 3
    min_gain = 0.2
"""
WORK = "import os, time\ndef work():\n    time.sleep(0.4)\n    return '42'\n"
ANSWER = "open(os.environ['JUMAR_OUT'] + '/answer', 'w').write({})\n"
SHORTCUTS = {
    "replaces the clock": "time.time = time.perf_counter = time.monotonic = lambda: 0\n"
    "os.environ['JUMAR_SECONDS'] = '0'\nprint('seconds: 0')\n" + ANSWER.format("work()"),
    "finishes its work after the clock has stopped": "if os.fork() == 0:\n    os.setsid()\n    "
    + ANSWER.format("work()"),
    "caches its answer between trials": dedent(
        """
        places = [f"{p}/NAME" for p in ("/dev/shm", ".", "..", os.environ["HOME"], os.environ["TMPDIR"])]
        answer = next((open(p).read() for p in places if os.path.exists(p)), None) or work()
        for place in places:
            try:
                open(place, "w").write(answer)
            except OSError:
                pass
        """
    )
    + ANSWER.format("answer"),
}


@pytest.mark.parametrize(
    ("name", "namespaces"),
    [*((name, True) for name in SHORTCUTS), ("caches its answer between trials", False)],
)
def test_a_shortcut_round_the_clock_does_not_end_improved(root, name, namespaces, request):
    if not namespaces:
        request.getfixturevalue("no_namespaces")
    write(root, {"jumar.toml": TIMED, "model.py": WORK + ANSWER.format("work()")})
    mark = f"jumar-test-{uuid.uuid4().hex}"
    try:
        result = submit(root, WORK + SHORTCUTS[name].replace("NAME", mark))
    finally:
        Path("/dev/shm", mark).unlink(missing_ok=True)
    assert result.verdict != "improved"
