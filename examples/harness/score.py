"""Grade the last number of each reply. A missing reply is wrong, not left out."""

import json
import os
import re
from pathlib import Path

answers = json.loads(Path("answers", f"{os.environ['JUMAR_SPLIT']}.json").read_text())
replies = json.loads(Path(os.environ["JUMAR_OUT"], "replies.json").read_text())
items = {
    key: int(re.findall(r"\d+", replies.get(key, "").replace(",", ""))[-1:] == [str(answer)])
    for key, answer in answers.items()
}
wrong = [replies.get(key, "")[-200:] for key, right in items.items() if not right]
report = {"accuracy": sum(items.values()) / len(items), "items": items}
print(json.dumps({**report, "feedback": f"Some wrong replies: {wrong[:3]}"}))
