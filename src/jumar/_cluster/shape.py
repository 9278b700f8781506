"""How many slots to ask a cluster for, and how large each is."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from jumar._kernel.errors import InputError
from jumar._kernel.words import count
from jumar._project.config import Config


@dataclass(frozen=True)
class Shape:
    slots: int
    cpus: int
    gpus: int

    def __str__(self) -> str:
        return count(self.cpus, "CPU") + f" and {count(self.gpus, 'GPU')}" * bool(self.gpus)


def shape_of(
    nodes: Sequence[dict[str, float]],
    tasks: Sequence[Config],
    workers: int | None,
    *,
    most: int | None = None,
    alone: bool = False,
) -> Shape:
    """One shape that serves all `tasks`. With no `workers`, as many slots as fit, up to `most`.

    More `workers` than fit are still asked for, since that is what makes a cluster grow.
    """
    gpus = max(task.gpus for task in tasks)
    sizes = [(int(node.get("CPU", 0)), int(node.get("GPU", 0))) for node in nodes]
    sizes = [(cores, cards) for cores, cards in sizes if cores and cards >= gpus]
    passed = any("OMP_NUM_THREADS" in task.env for task in tasks)
    threads = os.environ.get("OMP_NUM_THREADS", "") if passed else ""
    if alone:
        cpus = max((cores for cores, _ in sizes), default=1)
    elif threads.isdecimal():
        cpus = int(threads)
    else:  # a GPU comes with its share of the node's cores, for loading data
        cpus = min((cores * gpus // cards for cores, cards in sizes if gpus), default=1)
    cpus = max(cpus, 1)
    fit = sum(min(cores // cpus, cards // gpus if gpus else cores) for cores, cards in sizes)
    shape = Shape(1 if alone else workers or min(fit, most or fit), cpus, gpus)
    if not fit and not workers:
        raise InputError(
            f"No node of the cluster has {shape}. If it will grow, say how far with --workers."
        )
    return shape
