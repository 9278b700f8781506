"""aide: AIDE's tree search (arXiv 2502.13138), as the starting agent of arXiv 2609.26457.

A few drafts; then debug a failed leaf, or else improve the best node. It trusts single scores, and
its prompt carries the whole history. It is meant to be improved upon.
"""

from pathlib import Path
from string import Template

from jumar import Candidate, Lab

DRAFTS = 5
DEBUG_CHANCE = 0.5
DEBUG_DEPTH = 3
ORDERS = {
    "draft": "Draft a new solution, unlike the earlier ones. Keep it fairly simple.",
    "debug": "This solution is faulty. Mend it.",
    "improve": "Improve this solution with one change, so that its effect can be measured.",
}


def step(lab: Lab) -> None:
    nodes = [c for c in lab.candidates[1:] if c.status not in ("unusable", "duplicate")]
    parents = {c.parent for c in nodes}
    failed = [c for c in nodes if c.status not in ("ok", "unmeasured", "declined")]
    leaves = [c for c in failed if c.id not in parents and c.tags.get("depth", 0) < DEBUG_DEPTH]
    if sum(c.tags.get("role") == "draft" for c in nodes) < DRAFTS:
        role, parent = "draft", lab.candidate(0)
    elif leaves and lab.random.random() < DEBUG_CHANCE:
        role, parent = "debug", lab.random.choice(leaves)
    else:
        role, parent = "improve", choose(lab)
    depth = parent.tags.get("depth", 0) + 1 if role == "debug" else 0
    solution, heading, rest = prompt(lab, role, parent).rpartition("# Every attempt so far")
    reply = lab.ask(heading + rest, unchanged=[solution.rstrip()])
    lab.propose(parent, reply, tags={"role": role, "depth": depth})


def choose(lab: Lab) -> Candidate:
    best = max if lab.task.direction == "max" else min
    return best((c for c in lab.candidates if c.ok), key=lambda c: c.scores[0])


def prompt(lab: Lab, role: str, parent: Candidate) -> str:
    task = lab.task
    history = [
        f"{c.id}: {c.idea}\nResult: {c.scores[0] if c.ok else c.reason}\n{lab.tracked(c)}".rstrip()
        for c in lab.candidates
    ]
    return Template(Path(__file__).with_name("prompt.txt").read_text("utf-8")).substitute(
        goal="\n".join([task.goal, *task.require, *lab.hints]),
        metric=task.metric,
        direction=task.direction,
        context="".join(
            f"{path} (read-only)\n{lab.quote(t)}\n" for path, t in task.context.items()
        ),
        history=lab.quote("\n\n".join(history)),
        files="\n".join(f"{path}\n{lab.quote(text)}" for path, text in parent.files.items()),
        output=lab.quote(parent.log[-5000:]),
        order=ORDERS[role],
        edit_format=task.edit_format,
    )
