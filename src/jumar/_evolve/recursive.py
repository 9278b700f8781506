"""`--recursive`: each accepted agent becomes the outer agent, and so writes its own successor."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any

from jumar._kernel.errors import AgentFailed, AgentRefused, ModelSilent
from jumar._kernel.ledger.state import State
from jumar._kernel.protocols import AgentHost, EntryPoint, Serve
from jumar._kernel.task import Files

PROPOSED_BY = "proposed_by"
"""The tag, which no agent can set, that says which candidate proposed another."""


class RecursiveHost:
    """An `AgentHost`. If an accepted agent fails as the outer one, the one before it takes over."""

    def __init__(
        self,
        state: State,
        first: AgentHost,
        host: Callable[[Files], AbstractContextManager[AgentHost]],
    ) -> None:
        self._state, self._first, self._host = state, first, host
        self._unfit: set[int] = {0}
        self._current: tuple[int, AgentHost] = (0, first)
        self._stack = ExitStack()

    def run(self, entry: EntryPoint, serve: Serve) -> int | None:
        fit = [k for k, d in self._state.decisions.items() if d.accepted and k not in self._unfit]
        if (who := fit[-1] if fit else 0) != self._current[0]:
            self.close()
            hosted = who and self._stack.enter_context(self._host(self._state.files(who)))
            self._current = who, hosted or self._first

        outages: list[str] = []

        def signed(call: str, arguments: dict[str, Any]) -> Any:
            if call == "propose" and isinstance(tags := arguments.get("tags"), dict):
                arguments = {**arguments, "tags": {**tags, PROPOSED_BY: who or None}}
            try:
                return serve(call, arguments)
            except ModelSilent:
                outages.append(call)
                raise

        try:
            return self._current[1].run(entry, signed)
        except (AgentFailed, AgentRefused) as error:
            if not who or outages:
                raise
            self._unfit.add(who)
            self._state.warn(f"Candidate {who} failed in the outer seat, so it leaves it: {error}")
            return None

    def close(self) -> None:
        self._stack.close()
