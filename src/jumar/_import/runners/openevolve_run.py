"""Scores a program with an OpenEvolve evaluator, and prints one line for Jumar to read."""

from __future__ import annotations

import argparse
import importlib.util
import json
import math
import os
import shutil
import sys
import tempfile
import threading
import traceback
from typing import Any, NoReturn

SIGNS_OF_FAILURE = ("error", "exception", "traceback", "failure_stage")
SIGNS_OF_SUCCESS = ("validity", "valid", "runs_successfully")
LONGEST_VALUE = 4000


class Failure(Exception):
    pass


class Evaluation:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.metrics: dict[str, Any] = {}
        self.artifacts: dict[str, Any] = {}
        self.remark = ""
        self.ending = threading.Lock()
        # Whatever the evaluator prints goes to the log, where it cannot pass for the score.
        self.report = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)

    def score(self) -> float:
        options = self.options
        suffix = options.suffix or os.path.splitext(options.program)[1]
        handle, program = tempfile.mkstemp(suffix=suffix)
        os.close(handle)
        shutil.copyfile(options.program, program)
        evaluator = load(os.path.abspath(options.evaluator))
        if options.cascade is None or not hasattr(evaluator, "evaluate_stage1"):
            self.stage(evaluator.evaluate, "evaluate", program)
        else:
            self.cascade(evaluator, program)
        return fitness(self.metrics, options.feature)

    def cascade(self, evaluator: Any, program: str) -> None:
        self.stage(evaluator.evaluate_stage1, "evaluate_stage1", program)
        for name, threshold in (("evaluate_stage2", 0), ("evaluate_stage3", 1)):
            if not hasattr(evaluator, name) or threshold >= len(self.options.cascade):
                return
            needed = self.options.cascade[threshold]
            if not gate(self.metrics) >= needed:
                self.remark = f"The score is below {needed}, so {name} was not run."
                return
            earlier = numbers(self.metrics)
            self.stage(getattr(evaluator, name), name, program)
            self.metrics = {**earlier, **numbers(self.metrics)}

    def stage(self, function: Any, name: str, program: str) -> None:
        limit = self.options.timeout
        late = f"{name} passed its time limit of {limit:g} s."
        alarm = threading.Timer(limit, self.end, [None, late])
        alarm.daemon = True
        alarm.start()
        try:
            result = function(program)
        finally:
            alarm.cancel()
        metrics = result if isinstance(result, dict) else getattr(result, "metrics", None)
        if not isinstance(metrics, dict):
            raise Failure(f"{name} returned {type(result).__name__}, not metrics.")
        artifacts = dict(getattr(result, "artifacts", None) or {})
        self.metrics = metrics
        self.artifacts.update(artifacts)
        problem = failure(metrics, artifacts)
        if problem:
            raise Failure(f"{name}: {problem}")

    def end(self, score: float | None, error: str) -> NoReturn:
        """Exits at once, since a thread that the evaluator gave up on may never finish."""
        self.ending.acquire()
        shown = [*self.metrics.items(), *self.artifacts.items()]
        if self.options.no_artifacts:
            shown = [*self.metrics.items()]
        lines = [self.remark, *(f"{name}: {text(value)}" for name, value in shown)]
        result = {"combined_score": score, "error": error, "feedback": "\n".join(lines).strip()}
        for stream in (sys.__stdout__, sys.__stderr__):
            if stream and not stream.closed:
                stream.flush()
        print(json.dumps(result), file=self.report, flush=True)
        os._exit(0)


def load(path: str) -> Any:
    stand_ins = os.path.dirname(os.path.abspath(__file__))
    inherited = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [stand_ins, inherited]))
    sys.path.insert(0, os.path.dirname(path))
    sys.argv = [path]
    spec = importlib.util.spec_from_file_location("evaluation_module", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def numbers(metrics: dict[str, Any]) -> dict[str, float]:
    """What a cascade carries on. Here, and only here, a flag counts as 0 or 1."""
    return {k: float(v) for k, v in metrics.items() if isinstance(v, (int, float)) and k != "error"}


def gate(metrics: dict[str, Any]) -> float:
    values = numbers(metrics)
    return values.get("combined_score", sum(values.values()) / len(values) if values else math.nan)


def failure(metrics: dict[str, Any], artifacts: dict[str, Any]) -> str:
    """Why these results stand for a failure, if they do. A number in `error` is a metric."""
    error = metrics.get("error")
    if error is True or (error and not hasattr(error, "__float__")):
        return text(error)
    if metrics.get("timeout") is True:
        return "the evaluator reports a timeout."
    if "combined_score" not in metrics and not numbers(metrics):
        return "the evaluator gave no score."
    signs = [f"the artifacts have `{name}`" for name in SIGNS_OF_FAILURE if artifacts.get(name)]
    signs += [f"so is `{name}`" for name in SIGNS_OF_SUCCESS if numbers(metrics).get(name) == 0]
    if signs and gate(metrics) == 0:
        return f"the score is 0, and {signs[0]}."
    return ""


def fitness(metrics: dict[str, Any], features: list[str]) -> float:
    if "combined_score" in metrics:
        return float(metrics["combined_score"])
    usable = {
        name: float(value)
        for name, value in metrics.items()
        if isinstance(value, (int, float)) and not isinstance(value, bool) and not math.isnan(value)
    }
    values = [value for name, value in usable.items() if name not in features] or [*usable.values()]
    if not values:
        raise Failure("The evaluator gave no score.")
    return sum(values) / len(values)


def text(value: object) -> str:
    shown = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return shown[:LONGEST_VALUE] + "..." * (len(shown) > LONGEST_VALUE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("evaluator")
    parser.add_argument("--timeout", type=float, required=True, help="seconds for each stage")
    parser.add_argument("--cascade", type=json.loads, help="thresholds, such as [0.5,0.8]")
    parser.add_argument("--feature", action="append", default=[], help="left out of a mean")
    parser.add_argument("--suffix", help="of the copy that the evaluator gets")
    parser.add_argument("--no-artifacts", action="store_true")
    evaluation = Evaluation(parser.parse_args())
    try:
        score = evaluation.score()
    except Failure as problem:
        evaluation.end(None, str(problem))
    except BaseException as problem:  # a program may also call exit()
        traceback.print_exc()
        evaluation.end(None, f"{type(problem).__name__}: {problem}")
    evaluation.end(score, "")


if __name__ == "__main__":
    main()
