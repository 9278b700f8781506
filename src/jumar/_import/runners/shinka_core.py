"""Stands in for the one function of ShinkaEvolve's that evaluators import."""

from __future__ import annotations

import importlib.util
import json
import math
import os
import statistics
import time
from typing import Any


def run_shinka_eval(
    program_path: str,
    results_dir: str,
    experiment_fn_name: str,
    num_runs: int,
    get_experiment_kwargs: Any = None,
    aggregate_metrics_fn: Any = None,
    validate_fn: Any = None,
    plotting_fn: Any = None,
    default_metrics_on_error: dict[str, Any] | None = None,
    early_stop_method: Any = None,
    early_stop_threshold: float | None = None,
    early_stop_score_fn: Any = None,
    early_stop_kwargs: dict[str, Any] | None = None,
    run_workers: int = 1,
    max_workers_cap: int | None = None,
    verbose: bool | None = None,
) -> tuple[dict[str, Any], bool, str | None]:
    """Makes every run, one after another, and draws no plots."""
    results, seconds, complaints = [], [], []
    try:
        experiment = getattr(load_program(program_path), experiment_fn_name)
        for run in range(num_runs):
            arguments = get_experiment_kwargs(run) if get_experiment_kwargs else {"seed": run + 1}
            start = time.perf_counter()
            results.append(experiment(**arguments))
            seconds.append(time.perf_counter() - start)
            valid, complaint = validate_fn(results[-1]) if validate_fn else (True, None)
            if not valid:
                complaints.append(str(complaint or "no reason was given"))
        metrics = {"num_successful_runs": len(results)}
        if aggregate_metrics_fn:
            metrics = aggregate_metrics_fn(results)
        metrics.update(_tally(seconds, complaints))
        error = f"Validation failed: {complaints[0]}" if complaints else None
        if not math.isfinite(metrics.get("combined_score", 0)):
            error = error or "combined_score is not a finite number."
    except Exception as problem:
        error = f"{type(problem).__name__}: {problem}"
        metrics = {"combined_score": 0, "num_successful_runs": 0, **_tally([], [])}
        metrics.update(default_metrics_on_error or {})
    metrics.pop("extra_data", None)
    save_json_results(results_dir, metrics, error is None, error)
    return metrics, error is None, error


def load_program(program_path: str) -> Any:
    spec = importlib.util.spec_from_file_location("program", program_path)
    assert spec and spec.loader, f"{program_path} is not a Python file"
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def save_json_results(
    results_dir: str,
    metrics: dict[str, Any],
    correct: bool,
    error: str | None = None,
    verbose: bool = True,
) -> None:
    os.makedirs(results_dir, exist_ok=True)
    for name, content in (("metrics", metrics), ("correct", {"correct": correct, "error": error})):
        with open(os.path.join(results_dir, f"{name}.json"), "w") as file:
            json.dump(content, file, default=_plain)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _tally(seconds: list[float], complaints: list[str]) -> dict[str, Any]:
    return {
        "execution_time_mean": statistics.mean(seconds or [0.0]),
        "execution_time_std": statistics.pstdev(seconds or [0.0]),
        "num_valid_runs": len(seconds) - len(complaints),
        "num_invalid_runs": len(complaints),
        "all_validation_errors": [*dict.fromkeys(complaints)],
    }
