"""`jumar mcp`: Jumar's tools for the user's own coding agent, over standard input and output.

Each tool's docstring is what that agent reads.
"""

from collections.abc import Callable
from contextlib import closing
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from jumar import _api, _new_task
from jumar._hosts.guest import Guest
from jumar._init.folder.questions import refuse
from jumar._kernel.errors import JumarError
from jumar._mcp.runs import Report, Runs
from jumar._secrets.text import blank

Folder = Annotated[str, Field(description="The absolute path of the task's folder.")]
RunPath = Annotated[str, Field(description="The `run` that `begin` or `start` returned.")]
Wait = Annotated[float, Field(ge=0, le=3600, description="Seconds after which to report anyway.")]

SKILL = Path(__file__).with_name("SKILL.md")
_WAIT = 45  # many clients give up on a tool after a minute


class Tools:
    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def init(
        self,
        task: Folder,
        edit: list[str] | None = None,
        eval: str | None = None,
        metric: str | None = None,
        direction: Literal["min", "max"] | None = None,
        timed: bool | None = None,
        test: str | None = None,
        build: str | None = None,
    ) -> Report:
        """Write jumar.toml for the code in a folder. What you leave out is found from the code.

        `edit` are the files that may change. `eval` is the command that prints `metric`; with
        `timed`, the metric is instead how long it takes. Every edit must pass the command `test`.
        """
        given = {name: value for name, value in locals().items() if name not in ("self", "task")}
        return _new_task.init(Path(task), refuse, **given).to_dict()

    def check(self, task: Folder) -> Report:
        """Run the task as it is: its score, its noise, a trial's time, and what to mend."""
        return _api.check(task).to_dict()

    def begin(self, task: Folder, trials: int = 30, wait: Wait = _WAIT) -> Report:
        """Open a run for your own edits, with a budget of `trials` measurements.

        The files as they are now are the original, so call this before you edit them.
        """
        return self._runs.begin(Guest(), wait, task=task, trials=trials, fresh=True)

    def try_edit(
        self,
        run: RunPath,
        idea: str,
        files: dict[str, str | None] | None = None,
        parent: int = 0,
        wait: Wait = _WAIT,
    ) -> Report:
        """Measure one candidate: the editable files as they now are in the task's folder.

        Or give `files`, whole texts by path, to lay over candidate `parent` (0 is the original);
        null deletes a file. The result is the last of `latest`. One that may be the best is
        measured again, from the same budget. No score here is a verdict.
        """
        return self._runs.try_edit(run, idea, files, parent, wait)

    def submit(self, run: RunPath, candidate: int | None = None, wait: Wait = _WAIT) -> Report:
        """End your search, and get the verdict on a candidate, from new trials. Default: `best`."""
        return self._runs.submit(run, candidate, wait)

    def start(
        self,
        task: Folder,
        trials: int | None = None,
        cost: float | None = None,
        time: str | None = None,
        model: str | None = None,
        hint: str | None = None,
    ) -> Report:
        """Start a search by Jumar's own agent, which ends in a verdict. It returns at once.

        With no `model` it tunes numeric constants, and needs no key. A `model`, such as
        anthropic:NAME, spends the user's money, up to `cost` dollars. `time` is like 20m.
        """
        given = {name: value for name, value in locals().items() if name != "self"}
        return self._runs.begin(None, 0, **given)

    def watch(self, run: RunPath, wait: Wait = _WAIT) -> Report:
        """How a run stands. It first waits until the run has ended or needs you."""
        return self._runs.watch(run, wait)

    def hint(self, run: RunPath, text: str) -> Report:
        """Give advice to the agent of a search that `start` began. It reads it at its next step."""
        _api.hint(text, run)
        return self._runs.watch(run, 0)

    def cancel(self, run: RunPath) -> Report:
        """Stop a run. Finished work is kept, and the user can carry on with `jumar resume`."""
        return self._runs.cancel(run)

    def diff(self, run: RunPath, candidate: int | None = None) -> Report:
        """A patch from the original to a candidate. Default: the submission, or the best so far."""
        return {"diff": _api.diff(run, candidate=candidate)}

    def apply(self, run: RunPath) -> Report:
        """Write the submission into the task's files. Refused unless the verdict shows a gain."""
        return {"changed": [*map(str, _api.apply(run))]}


def serve() -> None:
    """Until the client closes standard input. Runs that are going are then stopped."""
    lessons = SKILL.read_text("utf-8").split("---\n", 2)[2]
    server = MCPServer("jumar", version=version("jumar"), instructions=lessons, log_level="WARNING")
    with closing(Runs()) as runs:
        tools = Tools(runs)
        for name in (name for name in vars(Tools) if not name.startswith("_")):
            server.add_tool(_telling_errors(getattr(tools, name)))
        server.run()


def _telling_errors(tool: Callable[..., Report]) -> Callable[..., Report]:
    @wraps(tool)
    def call(**arguments: Any) -> Report:
        try:
            return tool(**arguments)
        except (JumarError, OSError) as error:
            raise ToolError(blank(str(error))) from None

    return call
