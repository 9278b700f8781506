"""Put each of a split's examples to the harness, and leave its answers for score.py.

    run.py FILE:FUNCTION        the function gets an example's values, in their order
    run.py --command COMMAND    the command gets the example's one value on standard input

An example on which the harness fails has no answer. If it fails on most, so does the trial.
"""

import asyncio
import functools
import importlib
import inspect
import json
import os
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

AT_ONCE = 8
"""Make it 1 if the harness keeps state from one call to the next."""


def load(name: str) -> Any:
    path, _, function = name.rpartition(":")
    sys.path[:1] = os.getcwd(), os.path.abspath(os.path.dirname(path))
    sys.argv[:] = [path]
    module = importlib.import_module(path.removesuffix(".py").replace("/", "."))
    return getattr(module, function)


def through_a_command(command: str, value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return subprocess.check_output(command, shell=True, input=text, encoding="utf-8")


def plain(reply: Any) -> Any:
    """The answer in what a library returns: a message, a prediction, or a dictionary."""
    fields = dict(reply.items()) if hasattr(reply, "items") else {}
    for name in ("answer", "output", "content", "text"):
        if (inner := fields.get(name) if fields else getattr(reply, name, None)) is not None:
            return plain(inner)
    if len(fields) == 1:
        return plain(*fields.values())
    return reply if isinstance(reply, str | int | float) else str(reply)


def attempt(harness: Callable[..., Any], example: dict[str, Any], loop: Any) -> Any:
    try:
        reply = harness(*example.values())
        if inspect.iscoroutine(reply):
            reply = asyncio.run_coroutine_threadsafe(reply, loop).result()
        return plain(reply)
    except Exception:
        traceback.print_exc()
        return None


def main() -> None:
    split = Path(__file__).with_name(f"{os.environ['JUMAR_SPLIT']}.jsonl")
    examples = [json.loads(line) for line in split.read_text("utf-8").splitlines()]
    first, *rest = sys.argv[1:]
    harness = functools.partial(through_a_command, *rest) if first == "--command" else load(first)
    threading.Thread(target=(loop := asyncio.new_event_loop()).run_forever, daemon=True).start()
    # The first goes alone and in this thread, as a harness may set itself up on its first call.
    answers = [attempt(harness, examples[0], loop)]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        answers += pool.map(lambda example: attempt(harness, example, loop), examples[1:])
    if 2 * answers.count(None) > len(answers):
        sys.exit(f"The harness failed on {answers.count(None)} of {len(answers)} examples.")
    Path(os.environ["JUMAR_OUT"], "answers.json").write_text(json.dumps(answers))


if __name__ == "__main__":
    main()
