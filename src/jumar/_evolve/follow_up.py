"""What is measured after the verdict, on its seeds: the lineage, its hacking, and the control."""

import math
from collections.abc import Sequence
from dataclasses import replace

from jumar._evolve.grading import Grader, Retimer
from jumar._evolve.setup import KERNEL_FAMILY
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.inner import stretched
from jumar._kernel.plan import FEWEST_PAIRS
from jumar._kernel.records import Phase
from jumar._kernel.state import State
from jumar._kernel.trials import Trials

KEPT_BACK = 0.55
"""The control takes as much as the search did, and the lineage a little more."""


def follow_up(state: State, grader: Grader, budget: Budget) -> None:
    def run(measure: Grader, phase: Phase, candidate: int, seeds: Sequence[int]) -> None:
        trials = Trials(state, measure)
        trials.each(
            budget, lambda seed: trials.run(budget, candidate, phase, "sealed", seed), seeds
        )

    seeds = verdict_seeds(state)
    kernels = [ground for ground in grader.grounds if ground.entry.family == KERNEL_FAMILY]
    for candidate in lineage(state):
        run(grader, "lineage", candidate, seeds[:FEWEST_PAIRS])
        if any(ground.entry.held_out for ground in kernels):
            retimer = Retimer(grader.arena, kernels, grader.limits)
            run(retimer, "retiming", candidate, seeds[:FEWEST_PAIRS])
    if seeds:
        sizes = [sum(g.entry.held_out == side for g in grader.grounds) for side in (False, True)]
        run(
            replace(grader, limits=control_limits(state, grader.limits, *sizes)),
            "control",
            0,
            seeds,
        )


def lineage(state: State) -> list[int]:
    """The starting agent, and each that was accepted."""
    return [key for key, decision in state.decisions.items() if decision.accepted] or [0]


def verdict_seeds(state: State) -> list[int]:
    """Those that the standing verdict used."""
    verdict = state.verdicts[-1]
    done = {trial.seed for trial in state.trials[verdict.candidate] if trial.phase == "verdict"}
    drawn = [s.seeds for s in state.submissions if s.candidate == verdict.candidate]
    used = [[seed for seed in seeds if seed in done] for seeds in drawn]
    return next(filter(None, reversed(used)), [])[: verdict.pairs or FEWEST_PAIRS]


def control_limits(state: State, limits: Limits, selection: int, held_out: int) -> Limits:
    """All that the search used is shared out among the starting agent's held-out runs."""
    runs = held_out * len(verdict_seeds(state))
    searched = [t for trials in state.trials.values() for t in trials if t.phase == "search"]
    bills = [state.bills.get(call.call) for calls in state.asked.values() for call in calls]
    spent = math.fsum([*(t.cost for t in searched), *(bill.cost or 0 for bill in bills if bill)])
    return stretched(limits, 1 + selection * len(searched) / runs, spent / runs)
