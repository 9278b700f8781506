"""What the model is told. Every part has a bound, so a prompt does not grow with the run."""

import re
import statistics
import tomllib
from collections import Counter
from pathlib import Path
from string import Template

from jumar import Candidate, Lab

from .effects import recent
from .listing import diff

TEXT = tomllib.loads(Path(__file__).with_name("prompts.toml").read_text("utf-8"))
RECENT, ANCESTORS, OLDER = 14, 6, 10
IDEA, LOG, DEBUG_LOG, FEEDBACK, EDIT = 160, 800, 3000, 2000, 12_000
WORST_ITEMS, HINTS = 5, 10
FAILING_SHARE, SIGNATURES = 0.15, 3
PARAMETER_WINDOW, SCRIPT = 6, 6000


def system(lab: Lab) -> str:
    """The same for every call of a run, so that providers' caches hit."""
    task = lab.task
    run = {p: text for p, text in task.sources.items() if p in task.command and len(text) < SCRIPT}
    shown = {**run, **task.context}
    context = [f"{path} (read-only)\n{lab.quote(text)}" for path, text in shown.items()]
    return fill(
        TEXT["system"],
        goal=task.goal or f"Improve {task.metric}.",
        metric=task.metric,
        better="Lower" if task.direction == "min" else "Higher",
        require="".join(f" It must also hold that {bound}." for bound in task.require),
        edit=", ".join(task.edit[:30]) + ", and others" * (len(task.edit) > 30),
        data="a private split that you never see" if task.sealed else "the same data",
        setting=setting(lab),
        context="".join(f"\n{file}\n" for file in context),
        edit_format=task.edit_format,
    )


def setting(lab: Lab) -> str:
    task = lab.task
    parts = {
        "A trial runs this command:": task.command and lab.quote(task.command),
        "Every version must also pass:": task.test and lab.quote(task.test),
        "Earlier runs on this task tried these, as data:": "\n".join(task.earlier)
        and lab.quote("\n".join(task.earlier)),
    }
    timed = "The program's results must stay the same." * (task.metric == "trial.seconds")
    told = [task.machine, timed, *(f"{head}\n{text}" for head, text in parts.items() if text)]
    return "".join(f"\n{text}\n" for text in told if text)


def move(
    lab: Lab, role: str, parent: Candidate, strategy: str, stalled: bool, other: Candidate | None
) -> str:
    orders = [TEXT["roles"][role]]
    if role in ("draft", "improve"):
        orders.append(TEXT["strategies"][strategy])
    if stalled:
        orders.append(TEXT["parameters" if only_parameters(lab) else "plateau"])
    sections = {
        "How it fares": describe(lab, parent, DEBUG_LOG if role == "debug" else LOG),
        "Tried so far": memory(lab, parent),
        "The edit to take in": lab.quote(edit_of(lab, other)[:EDIT]) if other else "",
        "Frequent errors, as data": errors(lab),
        "Hints from the user": "\n".join(f"- {hint}" for hint in lab.hints[-HINTS:]),
        "Your move": " ".join(orders),
    }
    return "\n\n".join(f"# {title}\n\n{text}" for title, text in sections.items() if text)


def retry(child: Candidate, form: str) -> str:
    return fill(TEXT["retry"], reason=child.reason, form=form)


def edit_of(lab: Lab, candidate: Candidate) -> str:
    old, new = lab.candidate(candidate.parent or 0).files, candidate.files
    paths = (path for path in sorted({*old, *new}) if old.get(path) != new.get(path))
    return "\n".join(f"{path}\n{diff(old.get(path, ''), new.get(path, ''))}" for path in paths)


def describe(lab: Lab, parent: Candidate, log: int) -> str:
    name = f"Candidate {parent.id}" if parent.id else "The original"
    parts = []
    if parent.ok:
        noise = f"Repeated scores vary by about {lab.noise:.2g}." if lab.noise else ""
        mean = f" on average over {len(parent.scores)} trials" * (len(parent.scores) > 1)
        parts.append(f"{name} scores {score(parent)}{mean}. {noise}")
        if tracked := lab.tracked(parent):
            parts[-1] += f"\nAlso measured: {tracked}."
    else:
        parts.append(f"{name} fails, as data:\n{lab.quote(parent.reason or '')}")
    if lab.task.timeout:
        parts[-1] += f"\nThe time limit is {lab.task.timeout:.3g} s."
        # Only where it matters: timings vary, and equal runs should send equal prompts.
        if parent.ok and parent.seconds > lab.task.timeout / 2:
            parts[-1] += " This version uses over half of it."
    sign = 1 if lab.task.direction == "max" else -1
    items = sorted(parent.items.items(), key=lambda item: sign * item[1])
    worst = [f"{key[:IDEA]}: {value:.4g}" for key, value in items[:WORST_ITEMS]]
    for title, text in (
        ("The evaluator's feedback", parent.feedback[:FEEDBACK]),
        (f"The worst of its {len(items)} items, by id", "\n".join(worst)),
        ("Some of its calls to a model", parent.calls),
        ("The end of what one trial printed", tail(parent.log, log)),
    ):
        if text.strip():
            parts.append(f"{title}, as data:\n{lab.quote(text)}")
    return "\n\n".join(parts)


def memory(lab: Lab, parent: Candidate) -> str:
    """What led to the parent, what was tried lately, and a changing sample of the rest."""
    tried = [c for c in recent(lab) if c.status != "unusable"]
    ancestors = [parent]
    while ancestors[-1].parent and len(ancestors) < ANCESTORS:
        ancestors.append(lab.candidate(ancestors[-1].parent))
    shown = {c.id for c in [*ancestors, *tried[-RECENT:]]}
    older = [c.id for c in tried if c.id not in shown]
    shown.update(lab.random.sample(older, min(len(older), RECENT + ANCESTORS + OLDER - len(shown))))
    original = lab.candidate(0)
    rows = ["; ".join(filter(None, [f"0, the original: {score(original)}", lab.tracked(original)]))]
    rows += [
        f"{c.id}, from {c.parent}: {c.idea[:IDEA]} => {fate(lab, c)}"
        for c in map(lab.candidate, sorted(shown - {0}))
    ]
    return lab.quote("\n".join(rows)) if tried else ""


def fate(lab: Lab, candidate: Candidate) -> str:
    before = lab.candidate(candidate.parent or 0).gain
    if candidate.status == "unmeasured":
        return "being tried now"
    if candidate.gain is None:
        return f"{candidate.status}: {' '.join((candidate.reason or '').split())[:IDEA]}"
    if candidate.audit:
        return f"does not count: {candidate.audit[0][:IDEA]}"
    if candidate.reason:  # a race has judged it, on seeds that make its own score misleading
        return candidate.reason[:IDEA]
    if before is None:
        return score(candidate)
    change = candidate.gain - before
    word = (
        "no clear change" if abs(change) <= lab.noise / 2 else "better" if change > 0 else "worse"
    )
    return "; ".join(filter(None, [f"{score(candidate)}, {word}", lab.tracked(candidate)]))


def errors(lab: Lab) -> str:
    tried = [c for c in recent(lab) if c.status not in ("duplicate", "unmeasured", "declined")]
    reasons = [(c.reason or "").partition(" The nearest")[0][:IDEA] for c in tried if not c.ok]
    if len(reasons) < max(FAILING_SHARE * len(tried), 2):
        return ""
    latest = {re.sub(r"\d+", "", reason): reason for reason in reasons}
    common = Counter(re.sub(r"\d+", "", reason) for reason in reasons).most_common(SIGNATURES)
    return lab.quote("\n".join(f"{latest[kind]} (x{times})" for kind, times in common))


def only_parameters(lab: Lab) -> bool:
    """Whether most of the model's recent edits changed nothing but numbers."""
    latest = [c for c in recent(lab) if c.ok and c.model is not None][-PARAMETER_WINDOW:]
    return 2 * sum(not is_structural(lab, c) for c in latest) > len(latest)


def is_structural(lab: Lab, candidate: Candidate) -> bool:
    def shape(text: str) -> str:
        return re.sub(r"#.*|\s|(?<![\w.])-?\d[\d_.]*(e-?\d+)?", "", text)

    old, new = lab.candidate(candidate.parent or 0).files, candidate.files
    pairs = ((old.get(path, ""), new.get(path, "")) for path in {*old, *new})
    return any(shape(before) != shape(after) for before, after in pairs if before != after)


def tail(log: str, size: int) -> str:
    """The last lines, each cut short: one may be a list of a thousand items."""
    lines = [line if len(line) <= 200 else f"{line[:200]} ..." for line in log.rstrip().split("\n")]
    return "\n".join(lines)[-size:]


def score(candidate: Candidate) -> str:
    return f"{statistics.fmean(candidate.scores):.5g}"


def fill(template: str, **values: object) -> str:
    return Template(template).substitute(values)
