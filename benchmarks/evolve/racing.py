"""Racing against argmax, in simulation: the true gain after 100 rewrites, and what it took.

    python benchmarks/evolve/racing.py [SEARCHES] [FIRST_SEED]

The two rules are Jumar's own. The inner runs are simulated: six tasks in three families, and three
seeds a grade. Both rules meet the same rewrites, and racing is stopped once it has used as many
inner runs as argmax.
"""

import random
import statistics
import sys

from jumar._evolve.acceptance import Argmax, Challenge, Race
from jumar._kernel.protocols import Outcome

REWRITES, SEEDS = 100, 3
TASKS = {f"task {n}": f"family {n // 2}" for n in range(6)}
GAIN = 0.02
"""A typical gain, and also the standard deviation of a grade."""
NOISE = GAIN * (SEEDS * len(TASKS)) ** 0.5
EFFECTS = {
    # As in benchmarks/agents/simulation.py.
    "one in ten helps": lambda rng: rng.gauss(GAIN if rng.random() < 0.1 else -GAIN, GAIN),
    "small harms": lambda rng: GAIN if rng.random() < 0.1 else -abs(rng.gauss(0, GAIN / 2)),
    "half help": lambda rng: rng.gauss(0, 1.25 * GAIN),
    "none has an effect": lambda rng: 0.0,
}


class OutOfRuns(Exception):
    pass


def search(rule, effect, shared, seed):
    """`shared` is the part of a run's variance that goes with its seed, whatever the agent."""
    rewrites, luck = random.Random(f"rewrites {seed}"), random.Random(f"luck {seed}")
    by_seed = [[luck.gauss(0, NOISE * shared**0.5) for _ in TASKS] for _ in range(10 * SEEDS)]
    trials = 0

    def agent(quality):
        def run(position):
            nonlocal trials
            if trials == (REWRITES + 1) * SEEDS:
                raise OutOfRuns
            trials += 1
            own = NOISE * (1 - shared) ** 0.5
            scores = [quality + base + luck.gauss(0, own) for base in by_seed[position]]
            done[position] = Outcome(items=dict(zip(TASKS, scores, strict=True)), groups=TASKS)
            return done[position]

        done = {}

        def measure(positions):
            return [done.get(position) or run(position) for position in positions]

        measure.done = done
        return measure

    quality, incumbent, accepted, false = 0.0, agent(0.0), 0, 0
    for number in range(REWRITES):
        change = effect(rewrites)
        challenger = agent(quality + change)
        try:
            so_far = {"number": number, "spent": trials, "measured": len(incumbent.done)}
            decision = rule.decide(Challenge(challenger=challenger, incumbent=incumbent, **so_far))
        except OutOfRuns:
            break
        if decision.accepted:
            quality, incumbent = quality + change, challenger
            accepted, false = accepted + 1, false + (change <= 0)
    return quality / GAIN, trials * len(TASKS), accepted, false


def main(searches=300, first=0):
    print("effects, shared luck: true gain (± s.e.), inner runs, accepted, falsely")
    for name, effect in EFFECTS.items():
        for shared in (0.0, 0.5, 0.9) if name == "one in ten helps" else (0.0,):
            gains = []
            for rule in (Argmax(SEEDS), Race(SEEDS)):
                rows = [search(rule, effect, shared, first + n) for n in range(searches)]
                gain, runs, accepted, false = map(statistics.fmean, zip(*rows, strict=True))
                error = statistics.stdev(row[0] for row in rows) / searches**0.5
                gains.append(gain)
                print(
                    f"{name}, {shared}: {type(rule).__name__:6} {gain:5.2f} ± {error:.2f}, "
                    f"{runs:5.0f}, {accepted:4.1f}, {false:3.1f}"
                )
            if gains[0]:
                print(f"  ratio {gains[1] / gains[0]:.2f}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
