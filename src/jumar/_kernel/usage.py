"""The numbers that Jumar itself measures of every trial: what the candidate's own command used."""

import re
import statistics
from collections.abc import Mapping, Sequence

SECONDS, CPU_SECONDS, MEMORY_GB, COST = USAGE = (
    "trial.seconds",
    "trial.cpu_seconds",
    "trial.memory_gb",
    "trial.cost",
)
TIMES = (SECONDS, CPU_SECONDS)
NOTABLE = {SECONDS: 3.0, MEMORY_GB: 0.25, COST: 0.0}
"""The least rise in one trial that a model is told of, where the task does not ask for it."""
_TIME = re.compile(
    r"(?<![a-z])(?:(?:run|wall|cpu|exec)?tim(?:es?|ing)|latency|elapsed|duration|took|wall|[nmuµ]?s"
    r"|secs?|(?:nano|micro|milli)?seconds?)(?![a-z])"
)
_RATE = re.compile(
    r"(?<![a-z])(?:speed(?:up)?|throughput|[kmgt]?flops|[fqrt]ps|[mg]bps)(?![a-z])"
    r"|(?:/|per[_ -]?)(?:s|sec|second)(?![a-z])"
)


def names_speed(name: str, direction: str) -> bool:
    """Whether a metric's name or unit is that of a time to lower, or of a rate to raise."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower()
    return bool((_TIME if direction == "min" else _RATE).search(words))


def as_cold(
    metrics: Mapping[str, float], cold: Mapping[str, float], warm: Sequence[Mapping[str, float]]
) -> dict[str, float]:
    """A warm trial's numbers, with the start-up that it was spared, as the original's show that."""
    found = dict(metrics)
    for name in (*TIMES, MEMORY_GB):
        if warm and all(name in each for each in (metrics, cold, *warm)):
            spared = cold[name] - statistics.median(each[name] for each in warm)
            found[name] = max(metrics[name] + spared, metrics[name] * (name in TIMES))
    return found
