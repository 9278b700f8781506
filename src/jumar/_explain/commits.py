"""`apply --trimmed --branch`: a commit for each independent part."""

from jumar._kernel.ledger.records import Explained, Part
from jumar._kernel.ledger.state import State
from jumar._kernel.task import Version
from jumar._text import number, one_line


def commits_of(state: State, found: Explained, verdict: str) -> list[tuple[Version, str]]:
    """`verdict` is the message for the whole, and ends each commit's."""
    modes, steps = state.proposals[found.trimmed or found.candidate].modes, []
    for commit in found.commits:
        texts = {path: key and state.ledger.get(key) for path, key in commit.changes.items()}
        files = {
            p: text for p, text in {**state.task.original, **texts}.items() if text is not None
        }
        parts = [part for part in found.parts if part.id in commit.parts]
        title = one_line(max(parts, key=lambda part: part.effect or 0).idea).rstrip(".")[:72]
        effects = "\n".join(_effect(part, state.task.public.metric) for part in parts)
        together = "The verdict is on all of this branch's parts together:"
        message = f"{title}\n\n{effects}\n\n{together}\n\n{verdict.partition(chr(10))[2].lstrip()}"
        steps.append(
            (Version(files, {p: mode for p, mode in modes.items() if p in files}), message)
        )
    return steps


def _effect(part: Part, metric: str) -> str:
    if part.effect is None:
        return f"Part {part.id}: its effect could not be measured apart."
    span = f" ({' to '.join(map(number, part.interval))})" if part.interval else ""
    return one_line(f"Part {part.id}: an effect of {number(part.effect)}{span} on public {metric}.")
