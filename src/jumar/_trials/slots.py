"""How many trials run at once, and which GPUs each slot has."""

import glob
import os
import re
import subprocess
from dataclasses import dataclass

import psutil

from jumar._kernel.errors import InputError
from jumar._project.snapshot import Snapshot
from jumar._text import count

MOST_DEFAULT_SLOTS = 8
"""More would make a search wide, when it needs to be deep."""


@dataclass(frozen=True)
class Slots:
    gpus: list[list[str]]
    """For each slot, its entries of CUDA_VISIBLE_DEVICES."""
    threads: int
    memory: int
    """Each slot's share, so that trials side by side do not crowd each other."""
    notes: list[str]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_memory() -> int:
    return int(0.9 * psutil.virtual_memory().total)


def gpu_devices() -> list[str]:
    """CUDA opens every card's device file to list them, whichever it then uses. WSL 2 has one."""
    return sorted([*glob.glob("/dev/nvidia*"), *glob.glob("/dev/dxg")])


def plan_slots(
    snapshot: Snapshot, workers: int | None, most: int | None = MOST_DEFAULT_SLOTS
) -> Slots:
    config, notes = snapshot.config, []
    memory = max(config.split(split).memory or 1 for split in ("public", "sealed"))
    size = workers or max(1, min(cores(), most or cores(), usable_memory() // memory))
    cards = visible_gpus() if config.gpus else []
    if config.gpus:
        if len(cards) < config.gpus:
            raise InputError(
                f"The task has gpus = {config.gpus}, but Jumar finds {count(len(cards), 'GPU')}. "
                "It looks in CUDA_VISIBLE_DEVICES if that is set, and else asks `nvidia-smi -L`."
            )
        fit = len(cards) // config.gpus
        if workers and workers > fit:
            notes.append(f"The GPUs allow {count(fit, 'trial')} at once, not {workers}.")
        size = min(workers or cores(), fit)
    elif gpu_devices():
        notes.append(
            "This machine has a GPU, and trials will not see it unless you give --gpus 1, or the "
            "task has gpus = 1."
        )
    if is_timed(snapshot):
        if workers and workers > 1:
            notes.append(
                "Trials are timed, so one runs at a time. To change that: exclusive = false"
            )
        size = 1
    gpus = [cards[slot * config.gpus :][: config.gpus] for slot in range(size)]
    return Slots(gpus, max(1, cores() // size), usable_memory() // size, notes)


def is_timed(snapshot: Snapshot) -> bool:
    """Unless the task says: if it measures a speed, or has noise that is no model's."""
    config = snapshot.config
    if config.exclusive is not None:
        return config.exclusive
    scores = [config.split(split).score or "" for split in ("public", "sealed")]
    sources = [*scores, *snapshot.reached_from(*scores).values()]
    sampled = bool(config.models) or config.network
    clocked = (
        (config.measures_speed and not sampled)
        or config.timed
        or any("JUMAR_SECONDS" in text for text in sources)
    )
    return clocked or (config.noise == "reruns" and not sampled)


def visible_gpus() -> list[str]:
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return re.findall(r"[^,\s]+", named.partition("-1,")[0] if named != "-1" else "")
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False)
    except FileNotFoundError:
        return []
    return re.findall(r"^GPU \d+:.*\(UUID: (GPU-[\w-]+)\)", listing.stdout, re.MULTILINE)
