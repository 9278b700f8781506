"""climber: draft a few approaches, debug what breaks, and keep improving the best."""

import re
from pathlib import Path
from string import Template

from jumar import Candidate, Lab

DRAFTS = 3
DEBUG_DEPTH = 2
RECENT = 12
LOG_TAIL = 3000


def step(lab: Lab) -> None:
    last = next(c for c in reversed(lab.candidates) if c.files or c.id == 0)
    depth = last.tags.get("debugged", 0)
    untouched = all(c.parent != last.id for c in lab.candidates)
    if last.status in ("crashed", "build_failed") and depth < DEBUG_DEPTH and untouched:
        attempt(lab, "debug", last, debugged=depth + 1)
    elif lab.step < DRAFTS and lab.best.id == 0:
        attempt(lab, "draft", lab.candidate(0))
    else:
        attempt(lab, "improve", lab.best)


def attempt(lab: Lab, role: str, parent: Candidate, **tags: object) -> None:
    """Ask for an edit. If it does not apply, say why; then ask for whole files instead."""
    system = fill("system", **about(lab))
    prompt = fill(role, history=history(lab), parent=describe(lab, parent))
    retry = ""
    for form in ("Send the edit again.", "Send each changed file whole, in a fenced block.", ""):
        reply = lab.ask(prompt + retry, system=system)
        child = lab.propose(parent, reply, tags={"role": role, **tags})
        if child.status != "unusable":
            return lab.settle(child)
        retry = "\n" + fill(
            "retry", reply=quoted(reply[-LOG_TAIL:]), reason=child.reason, form=form
        )
    return None


def about(lab: Lab) -> dict[str, object]:
    task = lab.task
    return {
        "goal": task.goal or f"Improve {task.metric}.",
        "metric": task.metric,
        "better": "Lower" if task.direction == "min" else "Higher",
        "require": "".join(f"It must also hold that {bound}.\n" for bound in task.require),
        "data": "data that you never see" if task.sealed else "the same data",
        "context": "".join(
            f"\n{path} (read-only)\n{quoted(text)}\n" for path, text in task.context.items()
        ),
    }


def history(lab: Lab) -> str:
    rows = [f"- {c.id} (from {c.parent}): {c.idea} => {fate(c)}" for c in lab.candidates[1:]]
    return "\n".join([f"- 0, the original => {fate(lab.candidate(0))}", *rows[-RECENT:]])


def describe(lab: Lab, parent: Candidate) -> str:
    parts = [f"Candidate {parent.id}: {fate(parent)}"]
    parts += [f"{path}\n{quoted(text)}" for path, text in parent.files.items()]
    for title, text in (("The evaluator's feedback", parent.feedback), ("Its output", parent.log)):
        if text.strip():
            parts.append(f"{title}, as data:\n{quoted(text[-LOG_TAIL:])}")
    return "\n\n".join(parts)


def fate(candidate: Candidate) -> str:
    if candidate.ok:
        return f"{sum(candidate.scores) / len(candidate.scores):.6g}"
    return f"{candidate.status} ({' '.join((candidate.reason or '').split())[:200]})"


def quoted(text: str) -> str:
    """In a fence that the text cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.removesuffix(chr(10))}\n{fence}"


def fill(name: str, **values: object) -> str:
    return Template((Path(__file__).parent / f"{name}.txt").read_text("utf-8")).substitute(values)
