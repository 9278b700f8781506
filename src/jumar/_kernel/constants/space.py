"""What `lab.constants` returns: all that a numeric optimiser needs to know of a candidate."""

import difflib
import re
from collections.abc import Mapping, Sequence

from jumar._kernel.constants.constraints import find_constraints
from jumar._kernel.constants.knobs import Knob, Protected, Values, find_knobs
from jumar._kernel.constants.program import Program
from jumar._kernel.task import Files


class SearchSpace:
    """The constants of one candidate that may be tuned. Values are dictionaries, by `Knob.key`.

    An optimiser works with positions from 0 to 1, so it need not know of scales or integers.
    """

    def __init__(self, files: Files, program: Program, protected: Protected) -> None:
        self.knobs = find_knobs(files, protected, program)
        self._files, self._constraints = files, find_constraints(program)

    @property
    def values(self) -> Values:
        """As they are written."""
        return {knob.key: knob.value for knob in self.knobs}

    def moved(self, values: Values, positions: Mapping[Knob, float]) -> Values:
        """Each knob goes to the nearest position at which it is valid beside the others."""
        for knob, wanted in positions.items():
            bound = [one for one in self._constraints if knob.constant in one.sides]
            others = sorted((n / 100 for n in range(101)), key=lambda x: abs(x - wanted))
            for position in [wanted, *others]:
                moved = values | {knob.key: knob.value_at(position, values[knob.key])}
                if all(constraint.holds(moved) for constraint in bound):
                    values = moved
                    break
        return values

    def files(self, values: Values) -> dict[str, str]:
        """For `lab.propose`: the candidate's files with these values, and nothing else changed."""
        changed = dict(self._files)
        for one in sorted((knob.constant for knob in self.knobs), key=lambda one: -one.start):
            if (value := values[one.key]) != one.value:
                # YAML 1.1 reads 1e-05 as text, so a float always has its point.
                literal = re.sub(r"^(-?\d+)e", r"\1.0e", repr(value))
                text, end = changed[one.path], one.start + len(one.literal)
                changed[one.path] = text[: one.start] + literal + text[end:]
        return changed


def search_space(
    files: Files, original: Files, protected: Protected, command: str, frozen: Files
) -> SearchSpace:
    """Of `files`. `protected` gives lines of the original."""
    lines = {
        p: _followed(spans, original[p], files.get(p, ""))
        for p, spans in protected.items()
        if p in files
    }
    return SearchSpace(files, Program(command, {**frozen, **files}), lines)


def _followed(spans: Sequence[Sequence[int]], before: str, after: str) -> list[Sequence[int]]:
    """Where these spans of lines are after an edit."""
    if before == after:
        return list(spans)
    matcher = difflib.SequenceMatcher(None, before.split("\n"), after.split("\n"), autojunk=False)
    return [
        (new + max(first - old, 1), new + min(last - old, new_end - new))
        if kind == "equal"
        else (new + 1, new_end)
        for kind, old, old_end, new, new_end in matcher.get_opcodes()
        for first, last in spans
        if old < last and first <= old_end
    ]
