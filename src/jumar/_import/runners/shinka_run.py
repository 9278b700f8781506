"""Scores a program with a ShinkaEvolve evaluator, and prints one line for Jumar to read.

Evaluators often print their private metrics, so nothing that one prints is passed on.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# The messages of these name code. Those of other exceptions may quote a private value.
QUOTABLE = ("SyntaxError", "IndentationError", "ImportError", "ModuleNotFoundError", "NameError")
LONGEST_VALUE = 4000
CALL = """
import os, runpy, sys
file, name, program, results = os.path.abspath(sys.argv[1]), *sys.argv[2:]
sys.path[:1] = os.path.dirname(file), os.getcwd()
os.chdir(sys.path[0])
runpy.run_path(file)[name](program_path=program, results_dir=results)
"""


def evaluate(options: argparse.Namespace, folder: Path) -> dict[str, Any]:
    program, results = folder / f"main{Path(options.program).suffix}", folder / "results"
    shutil.copyfile(options.program, program)
    results.mkdir()
    command = [sys.executable, options.evaluator, "--program_path", str(program)]
    command += ["--results_dir", str(results), *options.extra]
    if options.function:
        command = [sys.executable, "-c", CALL, options.evaluator, options.function]
        command += [str(program), str(results)]
    path = [os.path.dirname(os.path.abspath(__file__)), os.environ.get("PYTHONPATH")]
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, path))}
    with (folder / "errors").open("w+b") as errors:
        status = subprocess.call(command, stdout=subprocess.DEVNULL, stderr=errors, env=variables)
        errors.seek(max(0, errors.seek(0, os.SEEK_END) - 20_000))
        last_words = errors.read().decode(errors="replace")

    metrics, verdict = read(results / "metrics.json"), read(results / "correct.json")
    score, error = metrics.get("combined_score"), ""
    if verdict and not verdict.get("correct"):
        error = f"The program is incorrect: {verdict.get('error') or 'no reason was given'}"
    elif status:
        error = f"{options.evaluator} exited with status {status}. {cause(last_words)}".strip()
    elif not verdict:
        error = f"{options.evaluator} wrote no readable correct.json."
    elif not isinstance(score, (int, float)):
        error = f"{options.evaluator} gave no number as combined_score in metrics.json."
    return {
        "combined_score": None if error or score is None else float(score),
        "error": error,
        "feedback": feedback(metrics, text=not options.no_text_feedback),
    }


def read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def cause(errors: str) -> str:
    """The kind and the place of the exception that ended the evaluator."""
    missing = re.search(r"the following arguments are required: [-\w, ]+$", errors)
    if missing:
        return f"It says that {missing[0]}."
    frames = list(re.finditer(r'^  File "(.+)", line (\d+)', errors, re.MULTILINE))
    raised = frames and re.search(r"\n([A-Za-z_][\w.]*)(:.*)?(?:\n|$)", errors[frames[-1].end() :])
    if not raised:
        return ""
    message = raised[2] if raised[1] in QUOTABLE else None
    return f"{Path(frames[-1][1]).name}, line {frames[-1][2]}: {raised[1]}{message or ''}"


def feedback(metrics: dict[str, Any], *, text: bool) -> str:
    public, words = metrics.get("public"), metrics.get("text_feedback") if text else None
    lines = [*map(str, words)] if isinstance(words, list) else [str(words or "")]
    if isinstance(public, dict):
        lines += [f"{name}: {value}"[:LONGEST_VALUE] for name, value in public.items()]
    return "\n".join(lines).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-text-feedback", action="store_true")
    parser.add_argument("--function", help="of the evaluator, to call in place of running it")
    parser.add_argument("program")
    parser.add_argument("evaluator")
    parser.add_argument("extra", nargs=argparse.REMAINDER, help="passed on to the evaluator")
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(evaluate(parser.parse_args(), Path(folder))))


if __name__ == "__main__":
    main()
