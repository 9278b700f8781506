"""The tools with which a model may look around, and a conversation in which it uses them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from jumar._kernel.conversation import Reply, Tool, ToolCall, Turn

PROBE_SECONDS, MOST_PROBES = 60, 4
"""The limit on one probe, and on those of one step."""
MOST_ROUNDS, MOST_CALLS = 8, 8
"""Of tools before a reply, and of calls in each round."""
_READ = re.compile(r"(?m)^READ +`?([^\s`]+)`? *$")


def _tool(name: str, description: str, required: str, **parameters: tuple[str, str]) -> Tool:
    described = {
        key: {"type": kind, "description": text} for key, (kind, text) in parameters.items()
    }
    schema = {"type": "object", "properties": described, "required": required.split()}
    return Tool(name, description, schema)


READING = (
    _tool(
        "list_files",
        "The project's files with their sizes, and the shapes of data files.",
        "",
        path=("string", "A folder or a glob. By default, all."),
    ),
    _tool(
        "read_file",
        "The text of a source file in the version that you are editing.",
        "path",
        path=("string", "From the project's folder."),
        first_line=("integer", "By default 1. A long file comes in parts."),
        last_line=("integer", "By default, as far as fits."),
    ),
    _tool(
        "search",
        "The lines of source that have any of these words, with their paths and numbers.",
        "text",
        text=("string", "Plain text, in any case. Put | between alternatives."),
        path=("string", "A folder or a glob. By default, all."),
    ),
)
PROBE = _tool(
    "run",
    f"Run a shell command, such as a profiler, for up to {PROBE_SECONDS} s in a fresh copy of the "
    f"version that you are editing. It has no network, and nothing that it writes is kept. At most "
    f"{MOST_PROBES} for each edit.",
    "command",
    command=("string", "For sh."),
)


@dataclass
class Conversation:
    """What `lab.conversation` returns."""

    _ask: Callable[[dict[str, Any]], str]
    _look: Callable[[str, dict[str, Any]], str]
    _opening: str | None = None
    _turns: list[Turn] = field(default_factory=list)
    _last: Reply = field(default_factory=lambda: Reply(""))

    def say(self, text: str) -> str:
        """The model's reply, once it has used what tools it wants. It remembers what went before.

        A model that has no tools may answer with lines such as `READ path`, and nothing else.
        """
        if self._opening is None:
            self._opening = text
        else:
            self._turns.append(Turn(self._last, user=text))
        for left in range(MOST_ROUNDS, -1, -1):
            asked = {
                "prompt": self._opening,
                "turns": [*map(asdict, self._turns)],
                "last": not left,
            }
            reply = Reply.decode(self._ask(asked))
            paths = [] if re.search("```|=======", reply.text) else _READ.findall(reply.text)
            if not left or not (reply.calls or paths):
                break
            hurry = "That was your last look. Now reply with your edit." * (left == 1)
            if reply.calls:
                self._turns.append(Turn(reply, tuple(self._results(reply.calls)), hurry))
            else:
                files = self._results(ToolCall("", "read_file", {"path": path}) for path in paths)
                self._turns.append(Turn(reply, user="\n\n".join([*files, hurry]).rstrip()))
        self._last = Reply(reply.text)
        return reply.text

    def _results(self, calls: Iterable[ToolCall]) -> list[str]:
        return [
            self._look(call.name, call.arguments) if at < MOST_CALLS else "Too many calls at once."
            for at, call in enumerate(calls)
        ]
