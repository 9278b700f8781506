"""The regression gate on simulated timings: false alarms, and how often a real loss is found.

    uv run python benchmarks/gate.py

Each time varies by 5%, and one in twenty is up to twice as long. The tolerance is 0, where false
alarms are likeliest. The rival fails a change if any benchmark's mean is over 5% slower.
"""

import numpy as np

from jumar._verdict.gate import GateTest
from jumar._verdict.statistics.losses import Loss

REPEATS, USUAL, MOST = 1000, 24, 96


def outcome(rng: np.random.Generator, benchmarks: int, slower: float) -> tuple[bool, bool]:
    shape = (2, benchmarks, MOST)
    old, new = rng.lognormal(0, 0.05, shape) * (1 + rng.random(shape) * (rng.random(shape) < 0.05))
    new[0] *= slower
    test, losses = GateTest(0.0, USUAL, MOST), dict[str, Loss]()

    def measure(size: int) -> dict[str, Loss]:
        for n in range(benchmarks):
            losses[str(n)] = Loss.of_times(list(old[n, :size]), list(new[n, :size]))
        return losses

    test.run(measure)
    ratios = new[:, :USUAL].mean(axis=1) / old[:, :USUAL].mean(axis=1)
    return bool(test.worse(losses)), bool((ratios > 1.05).any())


def main() -> None:
    rng = np.random.default_rng(0)
    print("benchmarks  one is slower by  the gate fails  a 5% threshold fails")
    for benchmarks in (1, 20):
        for slower in (1.0, 1.05, 1.1):
            gate, rival = np.mean(
                [outcome(rng, benchmarks, slower) for _ in range(REPEATS)], axis=0
            )
            print(f"{benchmarks:10}  {slower - 1:16.0%}  {gate:14.1%}  {rival:20.1%}")


if __name__ == "__main__":
    main()
