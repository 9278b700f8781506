"""What can go wrong, by who has to act on it."""

from typing import Literal

StoppedBy = Literal["trials", "cost", "time", "stalled", "agent"]


class JumarError(Exception):
    """Jumar could not finish. The message names the cause."""


class InputError(JumarError):
    """The task, a flag or the environment is wrong. The message names the cause and the mend."""


class LabError(Exception):
    """A call on `lab` failed. An agent may catch this; otherwise it ends the step."""


class ModelSilent(LabError):
    """The provider gave no reply, through no fault of the prompt."""


class OriginalFails(InputError):
    """Preflight got no score from the original."""


class OriginalFailsItsTests(OriginalFails):
    """It has a score, but the task's `test` command fails on it."""


class BrokenPasses(InputError):
    """Preflight, as its last step, got a score from files that it had broken."""


class AgentRefused(InputError):
    """The agent cannot work on this task, or with these settings."""


class PromptsRefused(JumarError):
    """Step after step failed for want of a reply."""


class InfrastructureError(JumarError):
    """A trial failed through no fault of its candidate, and may be tried again."""


class AgentBroken(JumarError):
    """Step after step failed, through the agent's own fault."""


class ItemMismatch(JumarError):
    """The two sides of a verdict scored different items."""


class AgentFailed(Exception):
    """The agent's own code crashed, hung or broke the protocol."""


# These two unwind a step. They are BaseExceptions so that no `except Exception` holds them up.


class BudgetExhausted(BaseException):
    """A limit of the budget is reached."""

    def __init__(self, limit: StoppedBy) -> None:
        super().__init__(limit)
        self.limit: StoppedBy = limit


class Cancelled(BaseException):
    """The run is being shut down."""
