"""How many slots to ask a cluster for, and how large each is."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from jumar._kernel.errors import InputError
from jumar._project.config import Config
from jumar._text import count


@dataclass(frozen=True)
class SlotSize:
    slots: int
    cpus: int
    gpus: int
    reserved: int
    """The bytes that the tasks' own limits ask for."""
    memory: int
    """The limit where a task sets none. It is the same on every node, so that none fails more."""

    def __str__(self) -> str:
        parts = [count(self.cpus, "CPU"), count(self.gpus, "GPU"), f"{self.reserved >> 20:,} MB"]
        return ", ".join(part for part in parts if not part.startswith("0"))


class _Size(NamedTuple):
    cpus: int
    gpus: int
    memory: int

    def fits(self, *needs: int) -> int:
        return min(have // need for have, need in zip(self, needs, strict=True) if need)


def slot_size(
    nodes: Sequence[dict[str, float]],
    tasks: Sequence[Config],
    workers: int | None,
    *,
    most: int | None = None,
    alone: bool = False,
) -> SlotSize:
    """One size that serves all `tasks`. With no `workers`, as many slots as fit, up to `most`.

    More `workers` than fit are still asked for, since that is what makes a cluster grow.
    """
    gpus = max(task.gpus for task in tasks)
    reserved = max(
        task.split(split).memory or 0 for task in tasks for split in ("public", "sealed")
    )
    sizes = [_Size(*(int(node.get(key, 0)) for key in ("CPU", "GPU", "memory"))) for node in nodes]
    sizes = [size for size in sizes if size.fits(1, gpus, reserved)]
    passed = any("OMP_NUM_THREADS" in task.env for task in tasks)
    threads = os.environ.get("OMP_NUM_THREADS", "") if passed else ""
    if alone:
        cpus = max((size.cpus for size in sizes), default=1)
    elif threads.isdecimal():
        cpus = int(threads)
    else:  # a GPU comes with its share of the node's cores, for loading data
        cpus = min((size.cpus * gpus // size.gpus for size in sizes if gpus), default=1)
    cpus = max(cpus, 1)
    fits = [(size, fit) for size in sizes if (fit := size.fits(cpus, gpus, reserved))]
    capacity = sum(fit for _, fit in fits)
    slots = 1 if alone else workers or min(capacity, most or capacity)
    memory = min((size.memory // min(fit, slots) for size, fit in fits), default=0)
    slot = SlotSize(slots, cpus, gpus, reserved, memory)
    if not capacity and not workers:
        raise InputError(
            f"No node of the cluster has {slot}. If it will grow, say how far with --workers."
        )
    return slot
