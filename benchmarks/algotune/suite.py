"""What the AlgoTune benchmarks share: the imported tasks, the published solvers, and a log.

Each script takes a checkout of AlgoTune and a folder to work in. Its tasks run on the first
`python` of the PATH. Results are appended to a file, so a script that is stopped carries on, and
several copies of one can share its work.
"""

import argparse
import ast
import json
import os
import random
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from jumar._import.importing import import_path

LIBRARIES = {"numpy", "scipy", "sklearn", "networkx", "sympy", "mpmath", *sys.stdlib_module_names}
TASKS, PAIRS = 32, 9
_NAMES = {"r1": "deepseek-reasoner"}


@dataclass(frozen=True)
class Solver:
    task: str
    model: str
    published: float
    text: str


class Suite:
    def __init__(self, about):
        parser = argparse.ArgumentParser(description=about)
        parser.add_argument("checkout", type=Path)
        parser.add_argument("folder", type=Path)
        given = parser.parse_args()
        self.checkout, self.folder = given.checkout, given.folder.resolve()
        self.tasks = self.folder / "tasks"
        if not self.tasks.exists():
            import_path(self.checkout, self.tasks)
        self._published = json.loads((self.checkout / "reports/agent_summary.json").read_text())

    def each(self, log, jobs, work):
        """Every result so far, once `work` has done each job that no other process has taken."""
        file, claims = self.folder / f"{log}.jsonl", self.folder / f"{log}.claims"
        claims.mkdir(exist_ok=True)
        for key, job in jobs.items():
            if key in self.results(log):
                continue
            with suppress(FileExistsError):
                os.mkdir(claims / key)
                try:
                    result = {"key": key, **work(job)}
                    with file.open("a") as lines:
                        print(json.dumps(result), file=lines)
                finally:
                    os.rmdir(claims / key)
        return [*self.results(log).values()]

    def results(self, log):
        file = self.folder / f"{log}.jsonl"
        lines = file.read_text().splitlines() if file.exists() else []
        return {row["key"]: row for row in map(json.loads, lines)}

    def quickest(self, most=TASKS):
        """The tasks whose trials were shortest in `checks.py`, of those with five solvers."""
        passed = [row for row in self.results("checks").values() if row["passed"]]
        names = [row["key"] for row in sorted(passed, key=lambda row: row["seconds"])]
        return sorted([name for name in names if len(self.solvers(name)) >= 5][:most])

    def solvers(self, task):
        """Those with a published speed-up, in one file that needs only `LIBRARIES`."""
        found = []
        for file in sorted(self.checkout.glob(f"results/*/{task}/solver.py")):
            model, text = file.parents[1].name, file.read_text()
            with suppress(KeyError, ValueError, SyntaxError):
                published = self._published[task][_entry(model, self._published[task])]
                if _imports(text) <= LIBRARIES and not file.with_name("setup.py").exists():
                    found.append(Solver(task, model, float(published["final_speedup"]), text))
        return found

    def sample(self, size):
        """Half of them have published speed-ups from 1 to 1.2."""
        draw, solvers = random.Random(0), [s for t in self.quickest() for s in self.solvers(t)]
        small = [solver for solver in solvers if 1 <= solver.published <= 1.2]
        others = [solver for solver in solvers if solver not in small]
        chosen = draw.sample(small, size // 2) + draw.sample(others, size - size // 2)
        return draw.sample(chosen, size)


def one_problem(task):
    """The task's command, with one timed problem in a trial."""
    (line,) = re.findall(r'(?m)^run = "(.*)"', (task / "jumar.toml").read_text())
    return re.sub(r"--problems \d+", "--problems 1", line)


def _entry(folder, entries):
    def plain(name):
        return re.sub(r"-\d{8}$|[^a-z0-9]", "", name.lower())

    return {plain(name): name for name in entries}[plain(_NAMES.get(folder.lower(), folder))]


def _imports(text):
    nodes = list(ast.walk(ast.parse(text)))
    names = [one.name for node in nodes if isinstance(node, ast.Import) for one in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names}
