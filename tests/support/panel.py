"""A simulated panel of 13 models, and a pool of questions in which one group tells them apart."""

import json
import random
import re

from support.server import Raw, chat
from support.tasks import write

ABILITY = {f"m{n}": 0.2 + 0.05 * (5 * n % 13) for n in range(13)}
DEVELOPMENT = list(ABILITY)[:4]
GROUPS = {"easy": 150, "quirky": 150, "telling": 110}


def question(group, n, **changes):
    fields = {"domain": "reasoning", "grader": "numeric", "prompt": f"{group} {n}?", "key": n}
    return {"id": f"{group}-{n}", "group": group, **fields, **changes}


def lines(questions):
    return "".join(json.dumps(one) + "\n" for one in questions)


def answer(request):
    """Right by a chance that is the model's ability, in `telling` alone."""
    model, (group, n) = request.body["model"], re.match(r"(\w+) (\d+)", request.text).groups()
    if group == "huge":
        return Raw(400)
    if group == "wordy" or request.body["max_tokens"] < 20:
        return chat("Let me think", finish="length", usage=(20, request.body["max_tokens"]))
    chance = {"easy": 0.98, "quirky": random.Random(model).random()}.get(group, ABILITY[model])
    right = random.Random(f"{model} {group} {n}").random() < chance
    return chat(f"<think>Answer: {n}</think>Answer: {n if right else -1}", usage=(20, 10))


def research_files(root):
    pool = [question(group, n) for group, size in GROUPS.items() for n in range(size)]
    rows = [f"{m},{a:.3f},{a - 0.0123:.4f}" for m, a in ABILITY.items()]
    splits = [f"{m},{'dev' if m in DEVELOPMENT else 'sealed'}" for m in ABILITY]
    write(
        root,
        {
            "pool/questions.jsonl": lines(pool),
            "pool/evaluator.toml": "allowance = 50",
            "pool/notes.md": "The groups differ in how hard they are.",
            "reference.csv": "\n".join(["model,open-exam,closed-exam", *rows]),
            "targets.csv": "target,domain,split,description\nopen-exam,reasoning,dev,Hard sums\nclosed-exam,reasoning,sealed,Secret sums",
            "models.csv": "\n".join(["model,split", *splits]),
        },
    )
    return [
        f"--{name}={name}{'.csv' * (name != 'pool')}"
        for name in ("pool", "reference", "targets", "models")
    ]
