"""Command-line coding agents: how to start each without a terminal, and what it says it cost."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from jumar._trials.metric.read import read_outcome

COST = "total_cost_usd"
_PATIENCE = 7 * 24 * 3600
"""The seconds that an agent is to wait for a command, since one may be a trial."""


@dataclass(frozen=True)
class Preset:
    """Any command. It is metered if its last JSON line has `total_cost_usd`."""

    words: str
    names: ClassVar[tuple[str, ...]] = ()
    variables: ClassVar[tuple[str, ...]] = ()
    """Passed on without being named."""
    takes_a_limit: ClassVar[bool] = False

    def line(self, limit: float | None) -> str:
        """The prompt is on its standard input."""
        return self.words

    def cost(self, lines: Sequence[str], report: Any) -> float | None:
        """`report` is the JSON that it left in $JUMAR_REPORT, if any."""
        return _dollars(read_outcome(lines, COST).score)


class ClaudeCode(Preset):
    names = ("claude-code", "claude")
    variables = (
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_BASE_URL",
        "CLAUDE_CODE_OAUTH_TOKEN",
    )
    takes_a_limit = True

    def line(self, limit: float | None) -> str:
        cap = f" --max-budget-usd {limit:.4f}" if limit else ""
        tools = "--permission-mode acceptEdits --allowedTools Bash,Read,Edit,Write"
        # It would move a command to the background after two minutes, and then finish without it.
        waits = f"BASH_DEFAULT_TIMEOUT_MS={_PATIENCE}000 CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1"
        flags = f"{tools} --output-format json{cap} {self.words}"
        return f'{waits} claude -p "$JUMAR_PROMPT" {flags} </dev/null'

    def cost(self, lines: Sequence[str], report: Any) -> float | None:
        with suppress(ValueError, IndexError, KeyError, TypeError):
            return _dollars(json.loads(lines[-1])[COST])
        return None


class Codex(Preset):
    """Its events give tokens, and no dollars. No setting lifts its limit of 10 s for a command."""

    names = ("codex-cli", "codex")
    variables = ("CODEX_API_KEY",)

    def line(self, limit: float | None) -> str:
        # Its own sandbox could not start inside Jumar's, which does the same job.
        flags = "--json --sandbox danger-full-access --skip-git-repo-check --ephemeral"
        return f"codex exec {flags} {self.words} -"


class MiniSweAgent(Preset):
    names = ("mini-swe-agent", "mini")
    variables = ("MSWEA_MODEL_NAME", "MSWEA_COST_TRACKING", "LITELLM_LOCAL_MODEL_COST_MAP")
    takes_a_limit = True

    def line(self, limit: float | None) -> str:
        cap = f" -l {limit:.4f}" if limit else ""
        flags = '-y --exit-immediately -t "$JUMAR_PROMPT" -o "$JUMAR_REPORT"'
        # Any -c replaces its default settings, so those are named too, unless the user's are.
        own = re.search(r"(?:^| )(?:-c|--config)[ =][^\s=]+(?: |$)", self.words)
        flags += f"{'' if own else ' -c mini.yaml'}{cap} {self.words}"
        return f"MSWEA_CONFIGURED=true mini {flags} -c environment.timeout={_PATIENCE} </dev/null"

    def cost(self, lines: Sequence[str], report: Any) -> float | None:
        with suppress(KeyError, TypeError):
            stats = report["info"]["model_stats"]
            # It counts a model whose price it does not know as free.
            if stats["instance_cost"] or not stats["api_calls"]:
                return _dollars(stats["instance_cost"])
        return None


def preset_for(command: str) -> Preset:
    """A preset, by its long name and any further flags, or by its program's name alone."""
    first, _, rest = command.strip().partition(" ")
    for preset in (ClaudeCode, Codex, MiniSweAgent):
        if first == preset.names[0] or (first in preset.names and not rest):
            return preset(rest)
    return Preset(command)


def _dollars(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < math.inf else None
