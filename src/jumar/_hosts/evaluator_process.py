"""The process in which an evaluator's own code runs. Each order calls one of its functions."""

import random
import traceback
from types import SimpleNamespace

from jumar._hosts.channel import Channel

_FILE = "program.py"


def main() -> None:
    channel = Channel()
    model = SimpleNamespace(
        say=lambda text: channel.call("say", {"text": text}),
        shell=lambda command: channel.call("shell", {"text": command}),
    )
    for order in channel.orders():
        try:
            random.seed(0)  # so that each model, and each repeat, meets the same questions
            names: dict[str, object] = {"__name__": "program"}
            exec(compile(order["source"], _FILE, "exec"), names)
            if not callable(function := names.get(order["function"])):
                raise NameError(f"{_FILE} has no function {order['function']}")
            value = function(*order["arguments"], *[model] * order["with_model"])
            channel.call("result", {"value": value})
            channel.send(done=None)
        except Exception as error:
            own = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == _FILE]
            where = f" (line {own[-1].lineno})" if own else ""
            channel.send(failed=f"{type(error).__name__}: {error}{where}")
