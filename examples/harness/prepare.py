"""Write the questions of each split, and their answers."""

import json
import random
from pathlib import Path

for split, size in (("public", 12), ("sealed", 24)):
    rng, questions, answers = random.Random(split), {}, {}
    for number in range(size):
        a, b = (rng.randrange(2, 10 ** rng.randint(1, 6)) for _ in range(2))
        questions[f"{split}-{number}"] = f"A shop sells {a} crates of {b} nails. How many nails?"
        answers[f"{split}-{number}"] = a * b
    for folder, content in (("questions", questions), ("answers", answers)):
        Path(folder).mkdir(exist_ok=True)
        Path(folder, f"{split}.json").write_text(json.dumps(content, indent=1))
