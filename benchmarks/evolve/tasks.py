"""Writes twelve selection and twelve held-out tasks for evolving `tuner`, with very short trials.

    python benchmarks/evolve/tasks.py FOLDER OPENEVOLVE_CHECKOUT

Eleven of each set are in methods.py. The twelfth is imported from OpenEvolve's examples.
"""

import inspect
import re
import sys
from pathlib import Path

from methods import HELD_OUT, SELECTION

from jumar._import.importing import import_path

RUN = """import os, sys
import numpy as np
from method import loss

rng = np.random.default_rng(int(os.environ["JUMAR_SEED"]))
print("loss:", np.mean([loss(rng) for _ in range(int(sys.argv[1]))]))
"""
SETTINGS = """edit = ["method.py"]
metric = "loss"
direction = "min"
python = "{python}"

[public]
run = "python run.py 2"

[sealed]
run = "python run.py 40"

[anchors]
uninformative = inf
optimum = 0

[bench]
family = "{family}"
"""
IMPORTED = """
[sealed]

[anchors]
uninformative = {}
optimum = {}

[bench]
family = "imported"
"""


def write(folder, family, function):
    defaults = [p for p in inspect.signature(function).parameters.values() if p.name != "rng"]
    constants = "".join(f"{p.name} = {p.default}\n" for p in defaults)
    body = re.sub(r"(?s)def \w+\(.*?\):", "def loss(rng):", inspect.getsource(function), count=1)
    (task := folder / function.__name__).mkdir(parents=True)
    (task / "method.py").write_text(f"import numpy as np\n\n{constants}\n\n{body}")
    (task / "run.py").write_text(RUN)
    (task / "jumar.toml").write_text(SETTINGS.format(python=sys.executable, family=family))


folder, examples = Path(sys.argv[1]), Path(sys.argv[2], "examples")
for name, families, example, anchors in (
    ("selection", SELECTION, "circle_packing", (0, 1)),
    ("held-out", HELD_OUT, "function_minimization", (0, 1.5)),
):
    for family, functions in families.items():
        for function in functions:
            write(folder / name, family, function)
    task = import_path(examples / example, folder / name / example).task
    with (task / "jumar.toml").open("a") as file:
        file.write(IMPORTED.format(*anchors))
