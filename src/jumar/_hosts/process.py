"""An agent's own process. It loads `agent.py`, and passes each call on `lab` to the kernel.

What the agent prints goes to its log.
"""

import importlib.util
import os
import sys
import traceback
from pathlib import Path
from types import ModuleType

from jumar._hosts.channel import Channel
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
    channel, lab = Channel(), Lab()
    send = channel.send
    sys.path.insert(0, os.getcwd())
    for order in channel.orders():
        try:
            agent = sys.modules.get("agent") or load(Path.cwd(), "agent")
            send(done=lab._enter(agent, order, channel.call))
        except InputError as error:
            send(refused=str(error))
        except LabError as error:
            send(failed=str(error))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if frame.filename.startswith(os.getcwd())]
            where = f" ({os.path.basename(own[-1].filename)}, line {own[-1].lineno})" if own else ""
            send(failed=f"The agent raised {type(error).__name__}: {error}{where}")
