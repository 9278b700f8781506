"""The share of a run's input that simulated caches give, on ten files of 10 KB and on one of 100.

    uv run python benchmarks/caching.py

`climber` takes 50 steps against a scripted server, and every edit helps, the hardest case.
"""

import os
import random
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.caches import MarkedCache, PrefixCache
from support.memory import Bench, MemoryMeasure, bundled, task
from support.private.kernel import Outcome
from support.private.models import address
from support.private.runs import Settings, make_model
from support.protocols import Says
from support.server import ScriptedServer, block

CACHES = {
    "anthropic:claude-sonnet-5-5": MarkedCache,
    "openai:gpt-6.2-sol": MarkedCache,
    "google:gemini-3.8-flash": PrefixCache,
}


class Counting(MemoryMeasure):
    def measure(self, order, meter):
        text = "".join(order.files.values())
        return Outcome(status="crashed") if "Jumar" in text else Outcome(score=text.count("better"))


def cached_share(model, files):
    cache, rng, rule = CACHES[model](), random.Random(0), "-" * 90
    lines = range(1000 // files)
    original = {f"{n}.txt": "".join(f"{n} {at} {rule}\n" for at in lines) for n in range(files)}

    def edit(request):
        sent, cached = cache.tokens(request.body)
        n, at = rng.randrange(files), len(server.requests)
        return Says(block(f"{n} {at} {rule}", f"{n} {at} better", f"{n}.txt"), (), sent, cached)

    server, name = ScriptedServer(edit), model.partition(":")[0]
    address._PROVIDERS[name] = replace(address._PROVIDERS[name], url=server.host)
    os.environ[address._PROVIDERS[name].keys[0]] = "dummy-key"
    asked, on = make_model(Settings(model=model)), task(original=original)
    bench = Bench.of(bundled("climber").step, on=on, model=asked, measure=Counting(), trials=50)
    return bench.run().cached_share


if __name__ == "__main__":
    for one in CACHES:
        print(one, *(f"{cached_share(one, files):.0%}" for files in (10, 1)))
