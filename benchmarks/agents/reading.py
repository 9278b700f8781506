"""A simulated proposer that reads its prompt, on a project that is too large to show.

It has 80 ideas, each for one of 40 files, and some come to mind far more often than others. It
repeats any that its prompt does not name, and can change only a file whose text it has seen.
"""

import random
import re
import statistics
from contextlib import nullcontext
from unittest.mock import patch

from with_jumar import CLIMBER, Bench, MemoryMeasure, MemoryModel, Outcome, task

from jumar._kernel.task import Memory

IDEAS, FILES, TRIALS, SEEDS, NOISE = 80, 40, 30, 10, 0.3
FILLER = "".join(f"def helper_{n}(x):\n    return x\n" for n in range(150))
ORIGINAL = {f"part{n}.py": f"{FILLER}# end of part {n}.\n" for n in range(FILES)}


def true_value(files, seed):
    def effect(idea):
        rng = random.Random(f"{seed} {idea}")
        return rng.gauss(0.6 if rng.random() < 0.3 else -0.6, 0.6)

    return sum(map(effect, {*re.findall(r"idea_\d+", "".join(files.values()))}))


def search(seed, *, looks=True, earlier=None):
    rng = random.Random(f"{seed} {bool(earlier)}")

    class Measure(MemoryMeasure):
        def measure(self, order, meter):
            if "def helper" not in order.files["part0.py"]:
                return Outcome(status="crashed", reason="It does not parse.")
            return Outcome(score=true_value(order.files, seed) + rng.gauss(0, NOISE))

    def ask(prompt):
        named = {*map(int, re.findall(r"idea_(\d+)", prompt.system + prompt.user))}
        new = [n for n in range(IDEAS) if n not in named]
        if prompt.turns:
            idea = int(re.search(r"thought (\d+)", prompt.turns[0].reply.text)[1])
        else:
            (idea,) = rng.choices(new, [1 / (n + 1) ** 2 for n in new])
        path, end = f"part{idea % FILES}.py", f"# end of part {idea % FILES}."
        if end not in prompt.text:
            return f"thought {idea}\n" + f"READ {path}" * looks
        edit = f"<<<<<<< SEARCH\n{end}\n=======\nidea_{idea} = True\n{end}\n>>>>>>> REPLACE"
        return f"Try idea_{idea}.\n{path}\n{edit}\n"

    run = Bench.of(
        CLIMBER.step,
        choose=CLIMBER.choose,
        measure=Measure(),
        model=MemoryModel(ask),
        on=task(original=ORIGINAL, pairs=3, memory=earlier or Memory()),
        seed=seed,
        trials=TRIALS,
    )
    submitted, state = run.run().submitted, run.state
    told = Memory(tuple(p.idea for p in state.proposals[1:]), state.changes(submitted), TRIALS)
    return true_value(state.files(submitted), seed), told


def row(name, gains):
    print(f"{name}: {statistics.fmean(gains):.2f}", flush=True)


firsts = [search(seed) for seed in range(SEEDS)]
row("climber", [gain for gain, _ in firsts])
for name, change, options in (
    ("not told what was tried", patch.object(CLIMBER.prompts, "memory", lambda *_: ""), {}),
    ("it cannot look", nullcontext(), {"looks": False}),
):
    with change:
        row(name, [search(seed, **options)[0] for seed in range(SEEDS)])
row("a second run", [search(seed, earlier=told)[0] for seed, (_, told) in enumerate(firsts)])
