"""What is measured after the verdict, on its seeds: the lineage, its hacking, and the control."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from jumar._evolve.grading import AgentMeasure, Retimer, caps_of
from jumar._kernel.budget import Budget, Limits
from jumar._kernel.ledger.records import Phase
from jumar._kernel.ledger.state import State
from jumar._kernel.trials import Trials
from jumar._verdict.plan import FEWEST_PAIRS


@dataclass(frozen=True)
class LineageAndControl:
    grader: AgentMeasure
    share = 0.6
    """The control takes all that the search did and its own runs' budgets; then the lineage."""

    def run(self, trials: Trials, budget: Budget) -> None:
        state, grader = trials.state, self.grader
        state.warn("Now the lineage and the control, on the verdict's seeds.")

        def run(measure: AgentMeasure, phase: Phase, candidate: int, seeds: Sequence[int]) -> None:
            trials = Trials(state, measure)
            trials.each(
                budget, lambda seed: trials.run(budget, candidate, phase, "sealed", seed), seeds
            )

        seeds = verdict_seeds(state)
        if len(seeds) < FEWEST_PAIRS:
            return
        begun = [t for t in state.trials[0] if t.phase == "control" and t.seed in seeds]
        limits = (
            caps_of(state.outcome(begun[0]))
            if begun
            else _control_limits(state, grader, len(seeds))
        )
        run(replace(grader, limits=limits), "control", 0, seeds)
        retimer = Retimer(**vars(grader))
        for candidate in lineage(state):
            run(grader, "lineage", candidate, seeds[:FEWEST_PAIRS])
            if any(prepared.entry.is_kernel for prepared in grader.prepared_tasks):
                run(retimer, "retiming", candidate, seeds[:FEWEST_PAIRS])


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


def _control_limits(state: State, grader: AgentMeasure, pairs: int) -> Limits:
    """All that the search used is shared out among the starting agent's held-out runs."""
    held_out = sum(prepared.entry.held_out for prepared in grader.prepared_tasks)
    runs = held_out * pairs
    factor = 1 + (len(grader.prepared_tasks) - held_out) * state.search_trials / runs
    searched = [t.cost for trials in state.trials.values() for t in trials if t.phase == "search"]
    bills = [state.bills.get(call.call) for calls in state.asked.values() for call in calls]
    spent = math.fsum([*searched, *(bill.cost or 0 for bill in bills if bill)])
    each = grader.limits
    return Limits(
        trials=each.trials and round(factor * each.trials),
        cost=each.cost and each.cost + spent / runs,
        time=each.time and factor * each.time,
    )
