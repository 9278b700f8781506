"""An evaluator, as a task for the researcher. The original is a random sample of the pool."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.resources import files
from string import Template

import numpy as np

from jumar._kernel.task import Objective, Task
from jumar._proxy.assess.references import References
from jumar._proxy.evaluators import flaws
from jumar._proxy.evaluators.evaluator import FORMAT, PROGRAM, SETTINGS, Header
from jumar._proxy.evaluators.questions import Question
from jumar._proxy.research.setup import ResearchSetup
from jumar._tables.groups import grouped
from jumar._text import count, dollars, toml

SAMPLE = 120
"""As in the paper's baseline."""
_CATALOGUE, _MATERIAL, _PROMPT = 30_000, 60_000, 160


def task_of(
    setup: ResearchSetup, pool: Sequence[Question], header: Header, material: Mapping[str, str]
) -> Task:
    score, caps = Objective("score", "max"), setup.caps
    bounds = [(caps.evaluator, "in all"), (caps.model, "for any one")]
    text = files("jumar._proxy.research").joinpath("goal.txt").read_text("utf-8")
    goal = Template(text).substitute(
        domains=", ".join(sorted({target.domain for target in setup.targets})),
        piloted=count(len(setup.development.models), "development model"),
        judge="" if setup.judge else " There is no judge in this run, so do not use it.",
        fewest=setup.fewest,
        effective=flaws.FEWEST_EFFECTIVE,
        heaviest=flaws.HEAVIEST,
        truncated=f"{flaws.MOST_TRUNCATED:.0%}",
        cost=" and ".join(f"{dollars(cap)} {of}" for cap, of in bounds if cap) or "any amount",
    )
    share = _MATERIAL // max(len(material), 1)
    return Task(
        goal=goal.strip(),
        public=score,
        sealed=score,
        original={
            SETTINGS: _sample(pool, header, max(SAMPLE, setup.fewest)),
            "questions.jsonl": "",
            **({PROGRAM: material[PROGRAM]} if PROGRAM in material else {}),
        },
        edit=(SETTINGS, PROGRAM, "*.jsonl"),
        context={
            "targets.txt": _targets(setup.development),
            "pool.txt": _catalogue(pool),
            **{
                f"material/{name}": text[:share]
                for name, text in material.items()
                if name != PROGRAM
            },
        },
        exact=True,
    )


def _sample(pool: Sequence[Question], header: Header, size: int) -> str:
    """The pool is shuffled, so its first questions are a simple random sample."""
    drawn = Counter(question.group_name for question in pool[:size])
    sizes = sorted(Counter(question.group_name for question in pool).items())
    quoted = {group: toml(group) for group, _ in sizes}
    return "\n".join(
        [
            f"format = {FORMAT}  # tune: off",
            f"allowance = {header.allowance}",
            f"system = {toml(header.system)}",
            "\n[pool]",
            *(f"{quoted[group]} = {drawn[group]}  # tune: 0..{size}" for group, size in sizes),
            "\n[weights]",
            *(f"{quoted[group]} = {header.weights.get(group, 1.0)}" for group, _ in sizes),
            "",
        ]
    )


def _targets(references: References) -> str:
    lines = []
    for target, values in zip(references.targets, references.values.T, strict=True):
        known = zip(references.models, values, strict=True)
        scores = ", ".join(f"{model} {value:.3f}" for model, value in known if not np.isnan(value))
        lines += [f"{target.name} ({target.domain}): {target.description}", f"  {scores or 'none'}"]
    return "\n".join(lines)


def _catalogue(pool: Sequence[Question]) -> str:
    """Each group gets an equal share of the room."""
    groups = grouped(pool, lambda question: question.group_name)
    shown, lines = max(_CATALOGUE // (len(groups) * _PROMPT), 1), []
    for group, questions in sorted(groups.items()):
        kinds = ", ".join(sorted({f"{q.domain}, {q.grader}" for q in questions}))
        lines.append(f"{group}: {count(len(questions), 'question')} ({kinds}), in the order drawn")
        lines += [f"  {q.id}: {' '.join(q.prompt.split())[:_PROMPT]}" for q in questions[:shown]]
    return "\n".join(lines)
