"""Jumar and OpenEvolve, on one instant model and one trivial evaluator.

Usage: side_by_side.py OPENEVOLVE_RUN [CANDIDATES] [ROUNDS]

OPENEVOLVE_RUN is `openevolve-run`, in an environment of its own that has openevolve==0.4.0.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rig import JUMAR, PROGRAM, cpu_of, ledger_of, make_task, search, search_trials, serve

WORKERS = 2
# Its defaults, but for whole-file replies, and no cascade: there is only one stage.
CONFIG = """\
diff_based_evolution: false
llm: {{api_base: "{url}", api_key: none, models: [{{name: scripted}}]}}
evaluator: {{cascade_evaluation: false, parallel_evaluations: {workers}}}
"""
EVALUATOR = """\
import runpy

def evaluate(path):
    return {"combined_score": -abs(runpy.run_path(path)["value"]() - 0.5)}
"""


def openevolve(program, folder, candidates):
    folder.mkdir()
    asked = []
    url = serve(heard=asked.append)
    (folder / "program.py").write_text(PROGRAM.format(0.0))
    (folder / "evaluator.py").write_text(EVALUATOR)
    (folder / "config.yaml").write_text(CONFIG.format(url=url, workers=WORKERS))
    command = [program, "program.py", "evaluator.py", "-c", "config.yaml", "-i", str(candidates)]
    seconds = cpu_of(command, folder)
    assert len(asked) >= candidates
    return seconds / candidates


def jumar(folder, candidates):
    seconds = cpu_of(search(serve(), candidates, WORKERS), make_task(folder))
    trials = [trial for _, trial in search_trials(ledger_of(folder)) if trial["status"] == "ok"]
    assert len({trial["candidate"] for trial in trials}) == candidates
    return seconds / candidates


def help_seconds(program):
    began = time.perf_counter()
    subprocess.run([program, "--help"], check=True, capture_output=True)
    return time.perf_counter() - began


def show(what, pairs, target):
    ours, theirs = (1000 * statistics.median(side) for side in zip(*pairs, strict=True))
    each = ", ".join(f"{a / b:.2f}" for a, b in pairs)
    print(f"{what}: Jumar {ours:.1f} ms, OpenEvolve {theirs:.1f} ms")
    print(f"  ratio {ours / theirs:.2f} (target {target}); by round: {each}", flush=True)


if __name__ == "__main__":
    program, candidates, rounds = [*sys.argv[1:], *[None, 1000, 3][len(sys.argv) - 1 :]]
    show("--help", [(help_seconds(JUMAR), help_seconds(program)) for _ in range(7)], 0.25)
    pairs = []
    for _ in range(int(rounds)):
        with tempfile.TemporaryDirectory() as place:
            ours = jumar(Path(place, "jumar"), int(candidates))
            pairs.append((ours, openevolve(program, Path(place, "other"), int(candidates))))
    show(f"CPU a candidate over {candidates}", pairs, 0.6)
