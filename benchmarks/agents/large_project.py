"""The first prompt, and Jumar's own time for a step, with 2,000 editable files and 20 MB."""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests"))

from support.server import ScriptedServer, block
from support.tasks import TRAIN, jumar, simple

STEPS = 14
asked = []


def reply(request):
    asked.append(time.monotonic())
    name = len(asked)
    return block(f"def f_{name}_0(x):", f"def f_{name}_0(y):", f"lib/p{name % 40}/m{name}.py")


def module(n):
    return "".join(f"def f_{n}_{k}(x):\n    return x + {k}\n\n" for k in range(290))


with tempfile.TemporaryDirectory() as folder:
    files = {f"lib/p{n % 40}/m{n}.py": module(n) for n in range(2000)}
    files["train.py"] = f"# PROTECT-START\n{TRAIN}# PROTECT-END\n"
    root = simple(Path(folder), files, top="# protect: by its marks", edit="**/*.py")
    server, began = ScriptedServer(reply), time.monotonic()
    result = jumar(root, "run", *server.flags, "--trials", STEPS, "--workers", 1, "--json").json
    server.close()
print(f"{sum(map(len, files.values())) / 1e6:.0f} MB")
size = len(server.requests[0].text)
print(f"the first prompt: {size / 1000:.0f} KB, after {asked[0] - began:.0f} s")
print(f"a step, with its trial: {(asked[-1] - asked[0]) / (result['trials'] - 1):.2f} s")
