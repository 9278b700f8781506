"""A change of several parts, with known effects, to explain in memory."""

import random
import re

from jumar._kernel.budget import Budget, Limits
from jumar._kernel.protocols import Outcome
from jumar._kernel.trials import Trials
from jumar._verdict.attribution.attribute import Attribution
from support.memory import Bench, MemoryMeasure, task


def explained(size, gain, *, noise, seed=0, most=None):
    """`gain` is given the set of parts, numbered from 1, and gives None for a crash."""

    def text(value):
        return "0\n" + "".join(f"p{n} = {value}\n" for n in range(1, size + 1))

    def score(_, order):
        found = gain({*map(int, re.findall(r"p(\d+) = on", order.files["x"]))})
        if found is None:
            return Outcome(status="crashed", reason="A name is missing.")
        return found + random.Random(f"{order.seed} {order.files['x']}").gauss(0, noise)

    def step(lab):
        lab.propose(lab.candidate(0), {"x": text("on")})

    on = task(original={"x": text("off")}, pairs=3)
    bench = Bench.of(step, measure=MemoryMeasure(score), on=on, seed=seed, trials=1)
    bench.run()
    state = bench.state
    trials = Trials(state, bench.parts.measure)
    return Attribution(state, 1, most).run(trials, Budget(Limits())), state
