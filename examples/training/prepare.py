"""Cut Python's own reference text into training shards, and bytes to predict for each split."""

import sys
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

CONTEXT, SHARDS, QUERIES = 8, 8, 1500

if Path("data/sealed.next.npy").exists():
    sys.exit()
Path("data/train").mkdir(parents=True, exist_ok=True)
paragraphs = sorted({" ".join(p.split()) for text in topics.values() for p in text.split("\n\n")})
rng = np.random.default_rng(0)
*shards, public, sealed = (
    np.frombuffer(" ".join(paragraphs[at] for at in part).encode("ascii", "ignore"), np.uint8)
    for part in np.array_split(rng.permutation(len(paragraphs)), SHARDS + 2)
)
for number, shard in enumerate(shards):
    np.save(f"data/train/{number}.npy", shard)
for split, text in (("public", public), ("sealed", sealed)):
    # Windows do not overlap, so no query's context holds another's answer.
    windows = text[: len(text) // (CONTEXT + 1) * (CONTEXT + 1)].reshape(-1, CONTEXT + 1)
    windows = windows[rng.permutation(len(windows))[:QUERIES]]
    np.save(f"data/{split}.contexts.npy", windows[:, :-1])
    np.save(f"data/{split}.next.npy", windows[:, -1])
