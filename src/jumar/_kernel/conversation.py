"""What is said to a model, and what it says back."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Effort = Literal["minimal", "low", "medium", "high", "xhigh", "max"]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON schema."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Reply:
    text: str
    calls: tuple[ToolCall, ...] = ()
    whole: dict[str, Any] = field(default_factory=dict)
    """What the model's client needs to send it back in a later turn."""

    def encode(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @classmethod
    def decode(cls, reply: str) -> "Reply":
        """A reply that calls no tool is plain text."""
        try:
            found = json.loads(reply)
            return cls(found["text"], tuple(ToolCall(**c) for c in found["calls"]), found["whole"])
        except (ValueError, TypeError, KeyError, RecursionError):
            return cls(reply)


@dataclass(frozen=True)
class Turn:
    """An earlier reply, and what it is answered with."""

    reply: Reply
    results: tuple[str, ...] = ()
    """One for each of its calls."""
    user: str = ""


@dataclass(frozen=True, kw_only=True)
class Prompt:
    system: str = ""
    unchanged: tuple[str, ...] = ()
    """What comes before `user`, and is the same in many prompts. Each is marked for the cache."""
    user: str
    turns: tuple[Turn, ...] = ()
    tools: tuple[Tool, ...] = ()
    last: bool = False
    """Whether the model must now answer with no call of a tool."""
    effort: Effort | None = None
    model: int = 0
    """Which of the run's models is asked."""

    @property
    def opening(self) -> str:
        return "\n\n".join([*self.unchanged, self.user])

    @property
    def text(self) -> str:
        """The whole prompt, as the ledger keeps it."""
        said = [("system", self.system), ("tools", ", ".join(tool.name for tool in self.tools))]
        said.append(("user", self.opening))
        for turn in self.turns:
            said.append(("assistant", turn.reply.text))
            for call, result in zip(turn.reply.calls, turn.results, strict=True):
                said.append((f"{call.name} {json.dumps(call.arguments)}", result))
            said.append(("user", turn.user))
        told = [f"[{who}]\n{text}" for who, text in said if text]
        return "\n\n".join(told) if told[1:] or self.system else self.opening

    @property
    def size(self) -> int:
        """In bytes, with all that goes along with its text."""
        unseen = [*map(asdict, self.tools), *(turn.reply.whole for turn in self.turns)]
        return len(self.text.encode()) + (len(json.dumps(unseen)) + 2000) * bool(self.tools)
