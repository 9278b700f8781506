"""climber: a bandit over five strategies, which climbs on beliefs and not on single scores."""

import math
import statistics

from jumar import Candidate, Lab

from . import parents, prompts
from .listing import listing
from .parents import View, gain

STRATEGIES = ("conservative", "rewrite", "ensemble", "specialist", "simple")
SOFTMAX_SHARE = 0.3
"""How often the strategy is drawn by its best result, and not chosen by UCB1."""
FORK_EVERY = 5
PUSH_AFTER = 16
"""Proposals with no progress, after which the model is told to think harder, and otherwise."""
DEBUG_DEPTH = 2
MENDABLE = ("crashed", "build_failed", "test_failed", "no_metric", "bad_metric", "invalid")
EFFORTS = ("minimal", "low", "medium", "high")
MEDIAN_PENALTY = 0.1


def step(lab: Lab) -> None:
    view = View(lab)
    stalled, strategy = view.stall >= PUSH_AFTER, pick_strategy(view)
    overtaken = lab.best.id and lab.best.reason  # it won a race, so any draft must now beat it
    if lab.step < len(STRATEGIES) and not overtaken:
        role, parent, strategy = "draft", lab.candidate(0), STRATEGIES[lab.step]
    elif lab.step % FORK_EVERY == 0:
        others = [name for name in STRATEGIES if name != lab.best.tags.get("strategy")]
        role, parent, strategy = "improve", parents.leader(view), lab.random.choice(others)
    else:
        role, parent = "improve", parents.pick_parent(view, strategy)
    child = attempt(lab, role, parent, strategy, stalled)
    for _ in range(DEBUG_DEPTH):
        if child.status in MENDABLE:
            child = attempt(lab, "debug", child, strategy, stalled=False)
    lab.settle(child)


def choose(lab: Lab) -> Candidate:
    """The gain that is surest, less a penalty for lying far from the median on few trials."""
    scored = [c for c in lab.candidates if c.ok]
    median = statistics.median(statistics.fmean(c.scores) for c in scored)

    def merit(candidate: Candidate) -> float:
        distance = min(abs(statistics.fmean(candidate.scores) - median), 3 * lab.noise)
        penalty = MEDIAN_PENALTY * distance / len(candidate.scores)
        return gain(candidate) - 0.5 * (candidate.doubt or 0) - penalty

    return max(scored, key=merit)


def attempt(lab: Lab, role: str, parent: Candidate, strategy: str, stalled: bool) -> Candidate:
    """Ask for an edit. If it does not apply, say why; then ask for whole files instead."""
    effort = lab.task.effort
    if stalled and effort in (None, *EFFORTS[:-1]):
        effort = EFFORTS[EFFORTS.index(effort) + 1] if effort else "high"  # type: ignore[assignment]
    system, prompt = prompts.system(lab), prompts.move(lab, role, parent, strategy, stalled)
    retry, tags = "", {"role": role, "strategy": strategy, "line": parents.line_of(parent)}
    for form in ("Send a corrected edit.", "Send each changed file whole, in a fenced block.", ""):
        reply = lab.ask(
            prompt + retry, system=system, unchanged=listing(lab, parent), effort=effort
        )
        idea = f"Mended: {parent.idea.removeprefix('Mended: ')}" if role == "debug" else ""
        child = lab.propose(parent, reply, idea=idea, tags=tags)
        if child.status != "unusable":
            break
        retry = prompts.retry(lab, reply, child, form)
    return child


def pick_strategy(view: View) -> str:
    """An arm is rewarded when its child beats the parent."""
    lab = view.lab
    pulls: dict[str, list[Candidate]] = {name: [] for name in STRATEGIES}
    for candidate in view.recent:
        pulls.get(candidate.tags.get("strategy", ""), []).append(candidate)
    if untried := [name for name, children in pulls.items() if not children]:
        return lab.random.choice(untried)
    if lab.random.random() < SOFTMAX_SHARE:
        bests = [max(0.0, *(view.gain[c] for c in children)) for children in pulls.values()]
        heat = statistics.pstdev(bests) or 1.0
        return lab.random.choices(STRATEGIES, [math.exp((b - max(bests)) / heat) for b in bests])[0]

    def upper_bound(name: str) -> float:
        wins = statistics.fmean([view.change[c] > 0 for c in pulls[name]])
        return wins + math.sqrt(2 * math.log(sum(map(len, pulls.values()))) / len(pulls[name]))

    return max(STRATEGIES, key=upper_bound)
