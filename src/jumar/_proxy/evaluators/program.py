"""Calling an evaluator's own code. It runs in the sandbox, and is never told a model's name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jumar._kernel.errors import AgentFailed, LabError
from jumar._kernel.protocols import AgentHost
from jumar._proxy.evaluators.episode import Episode
from jumar._proxy.evaluators.evaluator import PROGRAM
from jumar._proxy.evaluators.questions import Question

MAIN = "jumar._hosts.evaluator_process"
Marks = Mapping[str, float]
"""By question, in the order asked."""


class ProgramFailed(Exception):
    """It is no fault of the model's, so its mark is missing, and not 0."""

    def __init__(self, function: str, what: str) -> None:
        super().__init__(f"`{function}` of {PROGRAM} {what}")


@dataclass(frozen=True)
class Program:
    host: AgentHost
    source: str
    check: Callable[[], None]

    def mark(self, episode: Episode) -> float:
        question = episode.question
        value = self._call(question.function, [question.model_dump(mode="json")], episode)
        if not _is_mark(value):
            raise ProgramFailed(question.function, f"gave {value!r:.40}, and no mark from 0 to 1")
        return float(value)

    def next_question(self, left: Sequence[Question], marks: Marks) -> Question | None:
        chosen = self._call("next_question", [_briefly(left), marks])
        found = next((question for question in left if question.id == chosen), None)
        if chosen is not None and not found:
            raise ProgramFailed("next_question", f"gave {chosen!r:.40}, and no id of those left")
        return found

    def estimate(self, left: Sequence[Question], marks: Marks) -> dict[str, float]:
        given = self._call("estimate", [_briefly(left), marks]) if left else {}
        if not isinstance(given, dict) or not all(_is_mark(given.get(q.id)) for q in left):
            raise ProgramFailed("estimate", "must give a mark from 0 to 1 for each id that is left")
        return {question.id: float(given[question.id]) for question in left}

    def _call(self, function: str, arguments: list[Any], episode: Episode | None = None) -> Any:
        results = []

        def serve(call: str, given: dict[str, Any]) -> Any:
            self.check()
            if call in ("say", "shell"):
                if not episode or not isinstance(text := given.get("text"), str):
                    raise LabError(f"`{call}` takes one text.")
                return (episode.say if call == "say" else episode.shell)(text)
            return results.append(given.get("value")) if call == "result" else None

        order: Any = {"source": self.source, "function": function, "arguments": arguments}
        try:
            self.host.run(order | {"with_model": bool(episode)}, serve)
        except AgentFailed as error:
            raise ProgramFailed(function, f"failed: {error}".replace("The agent", "It")) from None
        return results[-1] if results else None


def _briefly(questions: Sequence[Question]) -> list[dict[str, Any]]:
    return [
        {"id": q.id, "domain": q.domain, "group": q.group_name, "weight": q.weight}
        for q in questions
    ]


def _is_mark(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1
