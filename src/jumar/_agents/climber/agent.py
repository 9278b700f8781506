"""climber: it learns what each edit is worth, builds on the best, and carries every win onto it."""

import math
import os
import statistics

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before numpy loads: the matrices are small

from jumar import Candidate, Lab

from . import constants, parents, prompts
from .listing import listing
from .parents import View, line_of

STRATEGIES = ("conservative", "rewrite", "ensemble", "specialist", "simple")
SOFTMAX_SHARE = 0.3
"""How often the strategy is drawn by its best result, and not chosen by UCB1."""
TRIALS_FOR_A_DRAFT = 12
PUSH_AFTER = 16
"""Proposals with no progress, after which the model is told to think harder, and otherwise."""
DEBUG_DEPTH = 2
MENDABLE = ("crashed", "build_failed", "test_failed", "no_metric", "bad_metric", "invalid")
EFFORTS = ("minimal", "low", "medium", "high")


def step(lab: Lab) -> None:
    if lab.step == 0 and lab.task.earlier_best:
        best = lab.task.earlier_best
        lab.propose(
            lab.candidate(0), best, idea="The best of earlier runs.", tags={"role": "draft"}
        )
        return None
    view = View(lab)
    drafts = len(STRATEGIES) if lab.left is None else (lab.step + lab.left) // TRIALS_FOR_A_DRAFT
    if lab.step < min(max(drafts, 1), len(STRATEGIES)) and not view.has_a_clear_gain:
        return write(view, "draft", lab.candidate(0), STRATEGIES[lab.step])
    parent = parents.pick_parent(view)
    if not view.raced and carry(view, parent):
        return None
    if (tuned := constants.step(view, parent)) and tuned.status not in ("duplicate", "unusable"):
        return None
    return write(view, "improve", parent, pick_strategy(view))


def choose(lab: Lab) -> Candidate:
    return View(lab).best


def carry(view: View, parent: Candidate) -> bool:
    """Try `parent` with the wins that it lacks. The model merges one that conflicts."""
    lab, (add, undo) = view.lab, parents.to_carry(view, parent)
    if not parents.worth_a_trial(view, parent, add, undo):
        return False
    changes, fitted = lab.carry(parent, add, undo)
    added, undone = ([c for c in some if c in fitted] for some in (add, undo))
    if parents.worth_a_trial(view, parent, added, undone):
        told = [f"{sign}{c.id}" for sign, some in (("+", added), ("-", undone)) for c in some]
        tags = {"role": "carry", "added": [c.id for c in added], "undone": [c.id for c in undone]}
        if any(c.parent == parent.id and tags.items() <= c.tags.items() for c in view.recent):
            return False
        idea = f"Combine with the edits of: {', '.join(told)}"
        child = lab.propose(parent, changes, idea=idea, tags={**tags, "line": line_of(parent)})
        return child.status not in ("duplicate", "unusable")
    for edit in add:
        doubt = view.effects.doubt(edit, lab.candidate(edit.parent or 0))
        if (
            edit not in fitted
            and view.effects.effect(edit) > 2 * doubt
            and prompts.is_structural(lab, edit)
        ):
            write(view, "combine", parent, "", edit)
            return True
    return False


def write(
    view: View, role: str, parent: Candidate, strategy: str, other: Candidate | None = None
) -> None:
    child = attempt(view, role, parent, strategy, other)
    for _ in range(DEBUG_DEPTH):
        if child.status in MENDABLE:
            child = attempt(view, "debug", child, strategy, None)


def attempt(
    view: View, role: str, parent: Candidate, strategy: str, other: Candidate | None
) -> Candidate:
    """Ask for an edit. If it does not apply, say why; then ask for whole files instead."""
    lab, stalled = view.lab, view.stall >= PUSH_AFTER and role == "improve"
    effort = lab.task.effort
    if stalled and effort in (None, *EFFORTS[:-1]):
        effort = EFFORTS[EFFORTS.index(effort) + 1] if effort else "high"  # type: ignore[assignment]
    system, said = prompts.system(lab), prompts.move(lab, role, parent, strategy, stalled, other)
    talk = lab.conversation(parent, system=system, unchanged=listing(lab, parent), effort=effort)
    tags = {"role": role, "strategy": strategy, "line": line_of(parent)}
    idea = f"Mended: {parent.idea.removeprefix('Mended: ')}" if role == "debug" else ""
    for form in ("Send a corrected edit.", "Send each changed file whole, in a fenced block.", ""):
        combines = {"combines": [other.id]} if other else {}
        child = lab.propose(parent, talk.say(said), idea=idea, tags=tags | combines)
        if child.status != "unusable":
            break
        said = prompts.retry(child, form)
    return child


def pick_strategy(view: View) -> str:
    """An arm is rewarded when its edit helps."""
    lab = view.lab
    pulls: dict[str, list[float]] = {name: [] for name in STRATEGIES}
    for candidate in view.recent:
        pulls.get(candidate.tags.get("strategy", ""), []).append(view.effects.effect(candidate))
    if untried := [name for name, effects in pulls.items() if not effects]:
        return lab.random.choice(untried)
    if lab.random.random() < SOFTMAX_SHARE:
        bests = [max(0.0, *effects) for effects in pulls.values()]
        heat = max(bests) - min(bests) or 1.0
        return lab.random.choices(
            STRATEGIES, [math.exp(3 * (b - max(bests)) / heat) for b in bests]
        )[0]

    def upper_bound(name: str) -> float:
        wins = statistics.fmean([effect > 0 for effect in pulls[name]])
        return wins + math.sqrt(2 * math.log(sum(map(len, pulls.values()))) / len(pulls[name]))

    return max(STRATEGIES, key=upper_bound)
