"""Pretrain on Python's language reference, and take prompts and responses from the descriptions
of parameters in scikit-learn's docstrings. Runs once, unconfined."""

import os
import re
import sys
from importlib.metadata import distribution
from pathlib import Path

if Path("data/ready").exists():
    sys.exit()

from pydoc_data.topics import topics

import numpy as np
from lm_model import NEWLINE, encode  # type: ignore[import-not-found]
from lm_pretrain import corpus, pretrain  # type: ignore[import-not-found]

LENGTH = 129
PER_NAME = 2
ENTRY = re.compile(r"^( +)(\w+) : ([\w-]+).*\n((?:\1    \S.*\n)+)", re.MULTILINE)
# These are copies of other projects, whose text may be installed under another name too.
SKIPPED = {"externals", "tests"}
small = os.environ.get("JUMAR_SMALL")
steps, sizes = (60, [16, 32, 48]) if small else (1200, [80, 240, 480])

package = Path(str(distribution("scikit-learn").locate_file("sklearn")))
by_name: dict[str, list[tuple[str, str]]] = {}
openings = set()
for file in sorted(package.rglob("*.py")):
    if SKIPPED & set(file.relative_to(package).parts):
        continue
    for _, name, kind, lines in ENTRY.findall(file.read_text("utf-8")):
        prompt, response = f"{name}: {kind}\n", " ".join(lines.split()) + "\n"
        # Descriptions are copied between estimators with small changes.
        if len(prompt) <= 32 and len(response) >= 30 and response[:30] not in openings:
            openings.add(response[:30])
            by_name.setdefault(name.strip("_").lower(), []).append((prompt, response))

rng = np.random.default_rng(0)
for folder in ("data", "heldout"):
    Path(folder).mkdir(exist_ok=True)
# Split by name, so that held-out prompts are new ones.
splits = np.split(rng.permutation(sorted(by_name)), np.cumsum(sizes))
for path, names in zip(("heldout/valid", "heldout/test", "data/train"), splits, strict=False):
    pairs = [(group, *pair) for group, n in enumerate(names) for pair in by_name[n][:PER_NAME]]
    tokens = np.full((len(pairs), LENGTH), NEWLINE, np.int32)
    is_prompt, is_response = np.zeros((2, *tokens.shape), bool)
    for row, (_, prompt, response) in enumerate(pairs):
        both, start = encode(prompt + response)[:LENGTH], len(encode(prompt))
        tokens[row, : len(both)] = both
        is_prompt[row, :start] = is_response[row, start : len(both)] = True
    groups = [group for group, _, _ in pairs]
    np.savez(path, tokens=tokens, is_prompt=is_prompt, is_response=is_response, groups=groups)
np.savez("data/pretrained.npz", **pretrain(corpus(topics), steps, rng))
Path("data/ready").touch()
