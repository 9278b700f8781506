"""best-of-n: independent attempts from the original. The control that a search must beat."""

from pathlib import Path
from string import Template

from jumar import Lab


def step(lab: Lab) -> None:
    task, original = lab.task, lab.candidate(0)
    tracked = [f"The original has {told}." for told in [lab.tracked(original)] if told]
    prompt = Template(Path(__file__).with_name("prompt.txt").read_text("utf-8")).substitute(
        goal="\n".join([task.goal, *task.require, *tracked, *lab.hints]),
        metric=task.metric,
        direction=task.direction,
        context="".join(
            f"{path} (read-only)\n{lab.quote(t)}\n" for path, t in task.context.items()
        ),
        files="\n".join(f"{path}\n{lab.quote(text)}" for path, text in original.files.items()),
        edit_format=task.edit_format,
    )
    attempt = (
        f"This is attempt {lab.step + 1} of many that cannot see each other, so do not always take "
        "the most obvious idea."
    )
    lab.propose(original, lab.ask(attempt, unchanged=[prompt.rstrip()]))
