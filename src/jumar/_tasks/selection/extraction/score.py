"""Compare each record with the clerks', field by field. No candidate's code runs here."""

import json
import os
import sys
from collections import Counter
from pathlib import Path

keys = json.loads(Path(sys.argv[1]).read_text())
attempts = json.loads(Path(os.environ["JUMAR_OUT"], "attempts.json").read_text())

items, corrections = [], []
right: Counter[str] = Counter()
for key, attempt in zip(keys, attempts, strict=True):
    filed, given = key["record"], attempt["record"] if isinstance(attempt["record"], dict) else {}
    matched = [field for field in filed if field in given and given[field] == filed[field]]
    right.update(matched)
    items.append(len(matched) / len(filed))
    # Always the same few messages, so that no number of trials reveals the others' records.
    if key["corrected"] and (wrong := [field for field in filed if field not in matched]):
        gave = {field: f", not {given[field]!a:.24}" for field in wrong if field in given}
        mended = (f"{field} {filed[field]!r}{gave.get(field, '')}" for field in wrong)
        corrections.append(f"{key['message']}\nShould be: {'; '.join(mended)}")

calls = [call for attempt in attempts for call in attempt["calls"]]
tally = ", ".join(f"{field} {right[field]}" for field in keys[0]["record"])
summary = (
    f"Right, of {len(keys)}: {tally}.\n"
    f"Calls: {len(calls)}. Replies cut off by max_tokens: {sum(c['cut_off'] for c in calls)}. "
    f"Messages over a limit: {sum(attempt['over'] for attempt in attempts)}."
)
feedback = "\n\n".join([summary, *corrections])
print(json.dumps({"field_accuracy": sum(items) / len(items), "items": items, "feedback": feedback}))
