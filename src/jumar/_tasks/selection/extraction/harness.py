"""Turn an order message into a record: show the model a solved example, and read its reply."""

import json
import re
from collections.abc import Callable
from typing import Any

Ask = Callable[[str, int], str]
"""Takes a prompt and a cap on the reply's tokens, and returns the model's reply."""

EXAMPLES_SHOWN = 1
MAX_TOKENS = 300


class Harness:
    def __init__(self, examples: list[dict[str, Any]]) -> None:
        """Each example has a `message`, and the `record` that was filed for it."""
        self.shown = "".join(
            f"{example['message']}\nRecord: {json.dumps(example['record'])}\n\n"
            for example in examples[:EXAMPLES_SHOWN]
        )

    def extract(self, message: str, ask: Ask) -> dict[str, Any]:
        reply = ask(f"Give the record for the last order.\n\n{self.shown}{message}", MAX_TOKENS)
        return dict(re.findall(r'"(\w+)": "([^"]*)"', reply))
