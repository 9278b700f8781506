"""Score the harness's answers against the right ones. No candidate's code runs here.

accuracy    the same words, but for case and punctuation; of a number, the reply's last
f1          the overlap of their words
A list of right answers means that any of them will do.
"""

import json
import math
import os
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

NUMBER = r"-?(?:\d[\d,]*\d|\d)(?:\.\d+)?"


def words(text: Any) -> list[str]:
    """Signs such as those of C++ and -3 count, and so does each character of Chinese."""
    found = re.findall(
        r"[\u3040-\u9fff]|-?[^\W_\u3040-\u9fff]+(?:\.\d+)?[+#]*", str(text).casefold()
    )
    return found or [str(text).strip()]


def accuracy(answer: Any, right: Any) -> float:
    if re.fullmatch(NUMBER, str(right)) and (found := re.findall(NUMBER, str(answer))):
        ours, theirs = (float(text.replace(",", "")) for text in (found[-1], str(right)))
        return float(math.isclose(ours, theirs))
    return float(words(answer) == words(right))


def f1(answer: Any, right: Any) -> float:
    ours, theirs = Counter(words(answer)), Counter(words(right))
    return 2 * sum((ours & theirs).values()) / (sum(ours.values()) + sum(theirs.values()))


def read(name: str) -> list[Any]:
    return [json.loads(line) for line in Path(__file__).with_name(name).read_text().splitlines()]


def main() -> None:
    metric, split = sys.argv[1], os.environ["JUMAR_SPLIT"]
    examples, rights = read(f"{split}.jsonl"), read(f"{split}_answers.jsonl")
    answers = json.loads(Path(os.environ["JUMAR_OUT"], "answers.json").read_text())
    mark = {"accuracy": accuracy, "f1": f1}[metric]
    items = [
        0.0
        if answer is None
        else max(mark(answer, one) for one in (right if isinstance(right, list) else [right]))
        for answer, right in zip(answers, rights, strict=True)
    ]
    inputs = [max(map(str, example.values()), key=len)[:200] for example in examples]
    worst = [at for at in sorted(range(len(items)), key=items.__getitem__)[:4] if items[at] < 1]
    told = (
        f"Item {at}: {str(answers[at])[:150]!r}; right is {str(rights[at])[:150]!r}" for at in worst
    )
    result = {metric: sum(items) / len(items), "items": items, "feedback": "\n".join(told)}
    print(json.dumps({**result, "inputs": inputs}))


if __name__ == "__main__":
    main()
