"""AIDE²'s ignition test: which of two agents is the better outer agent?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jumar._evolve.create import EvolveRequest, or_default, start
from jumar._evolve.result import EvolveResult
from jumar._evolve.run import EvolveRun
from jumar._evolve.task_sets import choose
from jumar._kernel.errors import InputError, JumarError
from jumar._project.stamps import content_hash
from jumar._runs.folder import RunFolder, list_runs
from jumar._runs.parts import find_agent
from jumar._runs.run import Callbacks, opened, resume
from jumar._runs.settings import Placement
from jumar._text import number
from jumar._verdict.statistics.intervals import mean, mean_interval


def ignition(
    request: EvolveRequest, agents: Sequence[str], repeats: int, user: Callbacks
) -> dict[str, Any]:
    """Both evolve the same agent on the same seeds. A run that is already there is carried on."""
    if len({find_agent(agent, request.outer) for agent in agents}) < 2:
        raise InputError("Name two different outer agents.")
    method = request.method.model_copy(update={"follow_up": False})
    results: dict[str, list[EvolveResult]] = {agent: [] for agent in agents}
    for repeat in range(repeats):
        for agent in agents:
            outer = request.outer.model_copy(update={"agent": agent})
            one = replace(request, outer=outer, method=method, seed=(request.seed or 0) + repeat)
            with opened(_finished(one, user), EvolveRun) as run:
                results[agent].append(run.result())
    if unscored := [r.run for runs in results.values() for r in runs if r.result is None]:
        raise JumarError(f"The budget of run {unscored[0]} ran out before it had a final grade.")
    return compare(results)


def compare(results: dict[str, list[EvolveResult]]) -> dict[str, Any]:
    """The final grade is on the held-out tasks. Steps are rewrites, up to the last one accepted.

    A run that accepted none reached nothing, so it has no steps.
    """
    rows = {
        agent: [
            {"run": r.run, "seed": r.seed, "grade": r.result, "steps": r.submitted or None}
            for r in runs
        ]
        for agent, runs in results.items()
    }
    report: dict[str, Any] = {"agents": [{"agent": a, "runs": runs} for a, runs in rows.items()]}
    for key in ("grade", "steps"):
        first, second = ([run[key] for run in agent["runs"]] for agent in report["agents"])
        for agent, values in zip(report["agents"], (first, second), strict=True):
            agent[key] = mean(values)
        differences = [a - b for a, b in zip(first, second, strict=True) if None not in (a, b)]
        report[key] = {
            "difference": mean(differences),
            "interval": mean_interval(differences),
        }
    (a, b), interval = results, report["grade"]["interval"]
    report["better"] = interval and (a if interval[0] > 0 else b if interval[1] < 0 else None)
    within = " (95% interval {} to {})".format(*map(number, interval)) if interval else ""
    report["message"] = (
        f"{report['better']} is the better outer agent" if report["better"] else "Inconclusive"
    ) + f": {a} less {b} is {number(report['grade']['difference'])} in final grade{within}."
    return report


def _finished(request: EvolveRequest, user: Callbacks) -> RunFolder:
    for folder in reversed(list_runs(request.root)):
        with opened(folder, EvolveRun) as run:
            if run.stored_setup.kind != "evolve" or not _same(run, request):
                continue
            if run.state.finished:
                return folder
        resume(folder, EvolveRun, Placement(request.outer.workers, request.outer.ray or ""), user)
        return folder
    return start(request, user)


def _same(run: EvolveRun, request: EvolveRequest) -> bool:
    setup, started, inner = run.evolution, run.state.started, request.method.settings
    outer = request.outer.model_copy(update=setup.settings.model_dump(include={"workers", "ray"}))
    if (setup.settings, setup.method, started.seed) != (outer, request.method, request.seed):
        return False
    sources = [(find_agent(outer.agent or "", outer), run.folder.agent)]
    if not setup.method.branch:
        sources.append((find_agent(inner.agent or "", inner), run.folder.snapshot))
    same_code = all(content_hash(now) == content_hash(then) for now, then in sources)
    tasks = [task.config for _, task in choose(request.root, request.method)[0]]
    return same_code and run.state.limits == or_default(request, tasks)
