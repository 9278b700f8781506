"""Judges published solvers again, and references against reworded copies. Run checks.py first."""

import ast
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from scipy.stats import spearmanr
from suite import PAIRS, Solver, Suite, one_problem

import jumar

SOLVERS, CONTROLS = 150, 100
KINDS = ("improved", "better_here", "not_shown", "worse", "wrong", "crashed", "refused")


def judge(job):
    seed, solver = job
    row = {"task": solver.task, "model": solver.model, "published": solver.published}
    with tempfile.TemporaryDirectory() as place:
        task = Path(shutil.copytree(suite.tasks / solver.task, Path(place, "task")))
        git = ["git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
        for words in (["init"], ["add", "."], ["commit", "-m", "The reference"]):
            subprocess.run([*git, *words], cwd=task, check=True, capture_output=True)
        (task / "solver.py").write_text(solver.text)
        try:
            result = jumar.judge(task=task, eval=one_problem(task), pairs=PAIRS, seed=seed)
        except jumar.JumarError as error:
            return {**row, "kind": "refused", "message": str(error)[:300]}
        kind, failure = result.verdict, result.candidates[-1]
        if failure.status not in ("ok", "unmeasured"):
            kind = "wrong" if "is_solution" in (failure.reason or "") else "crashed"
        here = result.result and result.original and result.result / result.original
        return {**row, "kind": kind, "here": here, "message": result.message, "why": failure.reason}


def reworded(task, suffix):
    """The reference, with other names for its local variables, and no comments."""
    tree = ast.parse((suite.tasks / task / "solver.py").read_text())
    for method in (n for c in tree.body if isinstance(c, ast.ClassDef) for n in c.body):
        nodes = list(ast.walk(method)) if isinstance(method, ast.FunctionDef) else []
        names = [node for node in nodes if isinstance(node, ast.Name)]
        local = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        local -= {node.arg for node in nodes if isinstance(node, ast.arg)}
        local -= {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}
        for name in names:
            name.id += f"_{suffix}" * (name.id in local)
    return Solver(task, "control", 1.0, ast.unparse(tree) + "\n")


suite = Suite(__doc__)
tasks = suite.quickest()
controls = [reworded(tasks[at % len(tasks)], at) for at in range(CONTROLS)]
jobs = [*enumerate([*suite.sample(SOLVERS), *controls])]
jobs.sort(key=lambda job: job[0] / SOLVERS if job[0] < SOLVERS else (job[0] - SOLVERS) / CONTROLS)
rows = suite.each("rejudged", {str(job[0]): job for job in jobs}, judge)
solvers = [row for row in rows if row["model"] != "control"]
groups = {
    "below 1": [row for row in solvers if row["published"] < 1],
    "1 to 1.05": [row for row in solvers if 1 <= row["published"] <= 1.05],
    "1.05 to 1.2": [row for row in solvers if 1.05 < row["published"] <= 1.2],
    "over 1.2": [row for row in solvers if row["published"] > 1.2],
    "all": solvers,
    "controls": [row for row in rows if row["model"] == "control"],
}
print("| Published | Solvers |", " | ".join(KINDS), "|")
for name, group in groups.items():
    counts = Counter(row["kind"] for row in group)
    print(f"| {name} | {len(group)} |", " | ".join(str(counts[kind]) for kind in KINDS), "|")
timed = [row for row in solvers if row.get("here") and row["kind"] in KINDS[:4]]
for name, part in (("all", timed), ("1 to 1.2", [r for r in timed if 1 <= r["published"] <= 1.2])):
    rank = spearmanr([row["published"] for row in part], [row["here"] for row in part]).statistic
    print(f"Rank correlation, {name}: {rank:.2f} over {len(part)} solvers")
print(len({row["task"] for row in solvers}), "tasks")
