"""Compare each answer with the right name. No candidate's code runs here."""

import json
import os
import re
import sys
from pathlib import Path

MISSES_SHOWN = 3


def plain(name: object) -> str:
    return " ".join(re.findall(r"[^\W_]+", str(name).lower())).removeprefix("the ")


keys = json.loads(Path(sys.argv[1]).read_text())
attempts = json.loads(Path(os.environ["JUMAR_OUT"], "attempts.json").read_text())

items, misses = [], []
by_links: dict[int, list[int]] = {}
for key, attempt in zip(keys, attempts, strict=True):
    right, links = int(plain(attempt["answer"]) == plain(key["answer"])), len(key["notes"])
    items.append(right)
    by_links.setdefault(links, []).append(right)
    if not right:
        shown = "\n".join(call["prompt"] for call in attempt["calls"])
        seen = sum(note in shown for note in key["notes"])
        misses.append(
            f"- {key['question']} Answered {str(attempt['answer'])[:120]!a}. "
            f"The prompts held {seen} of the {links} notes needed."
        )

calls = [call for attempt in attempts for call in attempt["calls"]]
tally = ", ".join(f"{n}: {sum(marks)}/{len(marks)}" for n, marks in sorted(by_links.items()))
feedback = [
    f"Right, by links in the chain: {tally}.",
    f"Calls: {len(calls)}. Replies cut off by max_tokens: {sum(c['cut_off'] for c in calls)}. "
    f"Questions over a limit: {sum(attempt['over'] for attempt in attempts)}.",
    *misses[:MISSES_SHOWN],
]
report = {"accuracy": sum(items) / len(items), "items": items, "feedback": "\n".join(feedback)}
print(json.dumps(report))
