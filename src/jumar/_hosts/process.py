"""An agent's own process. It loads `agent.py`, and passes each call on `lab` to the kernel.

Messages are JSON lines on a socket, which arrives as standard input. What the agent prints goes
to its log.
"""

import importlib.util
import json
import os
import socket
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from jumar._kernel.errors import InputError, LabError
from jumar._kernel.lab.lab import Lab


def load(folder: Path, name: str) -> ModuleType:
    """`agent.py`, as a package, so that `from . import x` finds the files beside it."""
    spec = importlib.util.spec_from_file_location(
        name, folder / "agent.py", submodule_search_locations=[str(folder)]
    )
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def main() -> None:
    channel = socket.socket(fileno=os.dup(0)).makefile("rwb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.path.insert(0, os.getcwd())

    def send(**message: Any) -> None:
        channel.write(json.dumps(message).encode() + b"\n")
        channel.flush()

    def serve(call: str, arguments: dict[str, Any]) -> Any:
        send(call=call, arguments=arguments)
        answer = json.loads(channel.readline())
        if "error" in answer:
            raise LabError(answer["error"])
        return answer["value"]

    lab = Lab()
    while line := channel.readline():
        try:
            agent = sys.modules.get("agent") or load(Path.cwd(), "agent")
            send(done=lab._enter(agent, json.loads(line), serve))
        except InputError as error:
            send(refused=str(error))
        except LabError as error:
            send(failed=str(error))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if frame.filename.startswith(os.getcwd())]
            where = f" ({os.path.basename(own[-1].filename)}, line {own[-1].lineno})" if own else ""
            send(failed=f"The agent raised {type(error).__name__}: {error}{where}")
