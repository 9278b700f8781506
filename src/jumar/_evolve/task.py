"""An agent's folder, as a task for the outer agent."""

import inspect
from collections.abc import Sequence
from pathlib import Path

from jumar._evolve.setup import EvolveOptions, TaskEntry
from jumar._kernel.budget import Limits
from jumar._kernel.constants.knobs import Knob
from jumar._kernel.constants.space import SearchSpace
from jumar._kernel.lab.history import Candidate
from jumar._kernel.lab.lab import Lab, TaskInfo
from jumar._kernel.task import Objective, Task, matches
from jumar._project.line_endings import read_text
from jumar._text import count, dollars, duration

_EDITABLE = ("*.py", "*.txt", "*.md", "*.toml", "*.json", "*.yaml")
_SHOWN = Lab, TaskInfo, Candidate, SearchSpace, Knob
_GOAL = """\
The editable files are an AI agent that improves other programs. Make it a better one.

`agent.py` has `step(lab)`, one attempt, and may have `choose(lab)`, the final pick. An inner run \
puts the agent on one task, and calls `step` again and again until its budget is spent: {budget}. \
{model} `lab.left` says how many trials are left, and the agent sees only public scores. \
Its pick is then scored once on private data, on a \
scale from 0 (useless, or the agent failed) to 1 (the best possible). The grade is the mean of \
those scores over tasks of these kinds: {families}. It will finally be judged on other tasks, so \
change how it searches, and write nothing about any one task into it.

The agent runs in a sandbox, with numpy and scipy, and reaches only `lab`, whose source is \
given. It keeps state only in tags and notes, and takes chance only from `lab.random`. \
A rewrite is accepted if it beats the incumbent, \
the last one accepted, on the same tasks and seeds. \
Grades are noisy, so a \
small gain will not show."""


def task_of(folder: Path, method: EvolveOptions, tasks: Sequence[TaskEntry]) -> Task:
    """Files of other kinds, and those in subfolders, go with every rewrite unchanged."""
    names = sorted(path.name for path in folder.iterdir())
    editable = [
        name
        for name in names
        if matches(name, _EDITABLE) and (folder / name).is_file() and not name.startswith(".")
    ]
    grade = Objective("grade", "max")
    return Task(
        goal=_GOAL.format(
            budget=in_words(method.limits),
            model="`lab.ask` spends from it." if method.settings.model else "It has no model.",
            families=", ".join(dict.fromkeys(t.family for t in tasks if not t.held_out)),
        ),
        public=grade,
        sealed=grade,
        original={name: read_text(folder / name, name) for name in editable},
        edit=_EDITABLE,
        off_limits=tuple(name for name in names if name not in editable),
        context={"jumar/lab.py": "\n\n".join(map(_public_source, _SHOWN))},
        strata=True,
        noise="reruns",
        pairs=method.pairs,
    )


def in_words(limits: Limits) -> str:
    return " or ".join(
        [
            *([count(limits.trials, "trial")] if limits.trials else []),
            *([dollars(limits.cost)] if limits.cost else []),
            *([duration(limits.time)] if limits.time else []),
        ]
    )


def _public_source(kind: type) -> str:
    source = inspect.getsource(kind)
    for name, member in vars(kind).items():
        if name.startswith("_") and inspect.isfunction(member) and kind is Lab:
            source = source.replace("\n" + inspect.getsource(member), "")
    return source
