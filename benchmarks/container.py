"""What a container adds to a trial, beside the sandbox: python benchmarks/container.py IMAGE"""

import sys
import tempfile
import time
from pathlib import Path

import jumar

AGENT = "def step(lab):\n    lab.propose(lab.best, {'a.sh': f'echo loss: {99 + lab.step}'})"
TASK = 'edit = ["a.sh"]\nmetric = "loss"\ndirection = "min"\nexact = true\n[public]\n'
COMMANDS = {
    "one command": 'run = "sh a.sh"',
    "with a scorer": 'run = "sh a.sh > $JUMAR_OUT/x"\nscore = "cat $JUMAR_OUT/x"',
}
FEW, MANY = 5, 35


def seconds(trials, lines, container):
    with tempfile.TemporaryDirectory() as place:
        files = {"task/a.sh": "echo loss: 1", "task/jumar.toml": TASK + lines, "a/agent.py": AGENT}
        for name, text in files.items():
            Path(place, name).parent.mkdir(exist_ok=True)
            Path(place, name).write_text(text)
        began = time.monotonic()
        flags = {"trials": trials, "workers": 1, "container": container}
        jumar.run(Path(place, "task"), agent=Path(place, "a"), **flags)
        return time.monotonic() - began


for name, lines in COMMANDS.items():
    sandbox, container = (
        (seconds(MANY, lines, image) - seconds(FEW, lines, image)) / (MANY - FEW)
        for image in (None, sys.argv[1])
    )
    print(f"{name}: {sandbox:.3f} s in the sandbox; a container adds {container - sandbox:.3f} s")
