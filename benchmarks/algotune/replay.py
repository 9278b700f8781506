"""Searches whose proposer replays the published solvers. Run checks.py first.

It compares Jumar's pick with the solver that had the best single timing. Each is measured again.
"""

import json
import random
import shutil
import tempfile
from pathlib import Path
from statistics import geometric_mean

from suite import PAIRS, Suite, one_problem

import jumar

SEARCHES = 20
AGENT = """
import json
from pathlib import Path


def step(lab):
    solvers = json.loads(Path(__file__).with_name("solvers.json").read_text())
    if lab.step >= len(solvers):
        return lab.stop()
    model, text = solvers[lab.step]
    lab.settle(lab.propose(lab.candidate(0), {"solver.py": text}, idea=model))
"""


def search(name):
    solvers = [(solver.model, solver.text) for solver in suite.solvers(name)]
    random.Random(name).shuffle(solvers)
    with tempfile.TemporaryDirectory() as place:
        task = Path(shutil.copytree(suite.tasks / name, Path(place, "task")))
        (agent := Path(place, "agent")).mkdir()
        (agent / "agent.py").write_text(AGENT)
        (agent / "solvers.json").write_text(json.dumps(solvers))
        flags = {
            "eval": one_problem(task),
            "trials": 3 * len(solvers) // 2,
            "pairs": PAIRS,
            "seed": 0,
        }
        ours = jumar.run(task, agent=agent, **flags)
        timed = [candidate for candidate in ours.candidates[1:] if candidate.scores]
        luckiest = max(timed, key=lambda candidate: candidate.scores[0])
        same = luckiest.id == ours.submitted
        theirs = ours if same else jumar.judge(task=task, candidate=luckiest.id, pairs=PAIRS)
    original = ours.candidates[0].scores
    return {
        "solvers": len(solvers),
        "same": same,
        "single": luckiest.scores[0] / (sum(original) / len(original)),
        **{f"{who}_verdict": one.verdict for who, one in (("our", ours), ("their", theirs))},
        **{f"{who}_speedup": ratio(one) for who, one in (("our", ours), ("their", theirs))},
    }


def ratio(result):
    """A pick that fails is no use, so the reference stays."""
    return result.result / result.original if result.result and result.original else 1.0


suite = Suite(__doc__)
names = suite.quickest(SEARCHES)
rows = suite.each("replayed", {name: name for name in names}, search)
print(f"{len(rows)} searches; the same pick in {sum(row['same'] for row in rows)}")
print(f"The best single timing says {geometric_mean(row['single'] for row in rows):.2f}")
for who, name in (("our", "Jumar's pick"), ("their", "That timing's solver")):
    shown = [row[f"{who}_verdict"] == "improved" for row in rows]
    speedups = [row[f"{who}_speedup"] for row in rows]
    confirmed = geometric_mean(s if yes else 1 for s, yes in zip(speedups, shown, strict=True))
    print(
        f"{name}: {geometric_mean(speedups):.2f} when measured again; improved on {sum(shown)} "
        f"tasks; {confirmed:.2f} if the others count as 1"
    )
