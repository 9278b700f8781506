"""The kernel's `Model`: an agent's prompts, put to the client."""

import re
from dataclasses import dataclass, replace

from jumar._kernel.conversation import Effort, Prompt
from jumar._kernel.errors import LabError, ModelSilent
from jumar._kernel.protocols import Meter
from jumar._models.calls import Answer, Attempt, Needs
from jumar._models.client import ModelClient, Route, Unanswered
from jumar._models.connection import Connection

DEFAULT_OUTPUT_CAP = 16_000
_EFFORT_CAPS: dict[Effort | None, int] = {"high": 32_000, "xhigh": 64_000, "max": 64_000}
_LEAST_CAP = 256
_MOST_WARNINGS = 5
_NAMES_TOOLS = re.compile(r"tool|function.?call", re.IGNORECASE)


class AskedModel:
    def __init__(self, route: Route, effort: Effort | None, output_cap: int | None) -> None:
        self.effort, self._client, self._output_cap = effort, ModelClient(route), output_cap
        self._longest_reply, self._takes_tools = 0, True
        self._told: set[str] = set()

    def close(self) -> None:
        self._client.close()

    def ask(self, prompt: Prompt, meter: Meter) -> str:
        efforts = self._efforts(prompt, meter)
        needs = Needs(
            text=prompt.text,
            size=prompt.size,
            plain_size=len(prompt.text.encode()),
            cap=self._output_cap or _EFFORT_CAPS.get(next(iter(efforts), None), DEFAULT_OUTPUT_CAP),
            least_cap=max(_LEAST_CAP, int(1.25 * self._longest_reply)),
            own_cap=bool(self._output_cap),
            efforts=efforts,
        )
        sent = prompt if self._takes_tools else replace(prompt, tools=())
        try:
            answer = self._client.call(_Question(needs, sent, meter, self._told), meter)
        except Unanswered as no:
            called = any(turn.reply.calls for turn in prompt.turns)
            if sent.tools and not called and _NAMES_TOOLS.search(no.failure.said):
                meter.warn(f"{self._client.route.address} takes no tools, so it gets none.")
                self._takes_tools = False
                return self.ask(prompt, meter)
            raise (ModelSilent if no.failure.fault == "transient" else LabError)(
                no.problem
            ) from None
        self._longest_reply = max(self._longest_reply, answer.tokens.output if answer.tokens else 0)
        if problem := _shortfall(answer):
            meter.warn(problem)
        return answer.text

    def _efforts(self, prompt: Prompt, meter: Meter) -> tuple[Effort, ...]:
        """What the agent asks for; failing that, what the user chose."""
        from jumar._models.conversation import takes_effort

        wanted = tuple(effort for effort in (prompt.effort, self.effort) if effort)
        if not takes_effort(self._client.connection) and wanted:
            meter.warn(f"{self._client.route.address} has no reasoning effort, so none is sent.")
            return ()
        return wanted


@dataclass(frozen=True)
class SeveralModels:
    models: tuple[AskedModel, ...]

    @property
    def effort(self) -> Effort | None:
        """None unless they have the same. Each has its own for a prompt that names none."""
        return self.models[0].effort if len({one.effort for one in self.models}) == 1 else None

    def ask(self, prompt: Prompt, meter: Meter) -> str:
        return self.models[prompt.model].ask(prompt, meter)

    def close(self) -> None:
        for model in self.models:
            model.close()


@dataclass(frozen=True)
class _Question:
    needs: Needs
    prompt: Prompt
    meter: Meter
    told: set[str]

    def send(self, connection: Connection, attempt: Attempt) -> Answer:
        from jumar._models.conversation import ask

        return ask(connection, self.prompt, attempt)

    def failed(self, problem: str) -> None:
        if problem not in self.told and len(self.told) < _MOST_WARNINGS:
            self.told.add(problem)
            self.meter.warn(f"{problem}. Trying again.")


def _shortfall(answer: Answer) -> str | None:
    if answer.finish == "length":
        what = "was cut off" if answer.text.strip() else "had no text: reasoning used all of it"
        return (
            f"A reply reached the length limit, an output cap of {answer.cap:,} tokens, and "
            f"{what}. Raise --max-tokens, or lower --effort."
        )
    if answer.finish == "content_filter":
        return "The provider's content filter withheld a reply."
    return None
