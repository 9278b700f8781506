"""All that happens before a run has a ledger: its checks, `prepare`, and its copies."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from jumar._hosts.coding.presets import preset_for
from jumar._kernel.budget import Limits
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.database import Ledger, digest
from jumar._kernel.ledger.records import Proposed, Record, Started
from jumar._kernel.ledger.state import State
from jumar._models.address import Address
from jumar._models.prices import FlatPrice, find_price
from jumar._project.config import Config
from jumar._project.file_roles import survey
from jumar._project.snapshot import Snapshot
from jumar._runs.folder import RunFolder
from jumar._runs.parts import make_model, make_routes
from jumar._runs.settings import Settings, Setup
from jumar._sandbox.toolchain import find_python, search_path
from jumar._secrets.commands import variables_for
from jumar._secrets.files import credentials_below, refuse_keys
from jumar._secrets.text import Secrets
from jumar._text import dollars

DEFAULT_TRIALS, DEFAULT_COST = 30, 2.0
MAX_AGENT_BYTES = 20 << 20


def budget_of(config: Config, settings: Settings) -> tuple[Limits, str | None]:
    """The budget, with a notice if a default is in it. Also checks the model's key and price."""
    given = Limits(**dict(config.budget))
    model = make_model(settings, capped=given.cost is not None)
    routes = make_routes(config, settings, capped=given.cost is not None)
    priced = [*(route.price is not None for route in routes), *([model.priced] if model else [])]
    priced += [preset_for(settings.agent_command).takes_a_limit] if settings.agent_command else []
    cost = DEFAULT_COST if priced and all(priced) else None
    if given == Limits():
        return Limits(trials=DEFAULT_TRIALS, cost=cost), (
            f"No budget was given, so the default is used: {DEFAULT_TRIALS} trials"
            f"{f' and {dollars(cost)}' if cost else ''}. Set one with --trials, --cost or --time."
        )
    if settings.agent_command and cost and given.cost is None:  # it may spend without a trial
        return replace(given, cost=cost), (
            f"A coding agent's cost needs a cap, so the default is used: {dollars(cost)}. Set one "
            "with --cost."
        )
    if only_cost(given) and not spends(settings, [config]):
        return replace(given, trials=DEFAULT_TRIALS), (
            "Nothing in this run costs money, so --cost cannot end it, and the default is used: "
            f"{DEFAULT_TRIALS} trials. Set another with --trials or --time."
        )
    return given, None


def control_limits(limits: Limits, settings: Settings, config: Config, trials_used: int) -> Limits:
    """The run's own budget. If that could not end the control, also as many trials as the run
    used, and at least the default."""
    control = settings.model_copy(update={"agent": settings.control, "agent_command": None})
    if only_cost(limits) and not spends(control, [config]):
        return replace(limits, trials=max(trials_used, DEFAULT_TRIALS))
    return limits


def only_cost(limits: Limits) -> bool:
    return limits.trials is None and limits.time is None


def spends(settings: Settings, tasks: Iterable[Config] = ()) -> bool:
    """Whether the agent, or the trials of these tasks, can use up a cap on cost."""
    routes = [route for task in tasks for route in make_routes(task, settings, capped=False)]
    prices = [route.price for route in routes]
    if settings.model and settings.agent != "tuner" and not settings.agent_command:
        address = Address.parse(settings.model, settings.base_url)
        prices.append(find_price(address, settings.price, capped=False))
    return bool(settings.agent_command) or any(price != FlatPrice(0, 0) for price in prices)


def begin(
    folder: RunFolder, config: Config, settings: Settings, limits: Limits, seed: int | None
) -> None:
    snapshot = Snapshot(folder.root, folder.snapshot, config, survey(folder.root, config))
    snapshot.take()
    write_ledger(folder.ledger, started_from(snapshot, settings, limits, seed))


def started_from(
    snapshot: Snapshot, settings: Settings, limits: Limits, seed: int | None
) -> Started:
    config, task = snapshot.config, snapshot.task()
    refuse_keys(task.original, config.known_secrets())
    setup = Setup(
        config=config,
        layout=snapshot.layout,
        settings=settings,
        sealed_hashes=snapshot.sealed_hashes(),
        model_urls=tuple(
            route.address.url for route in make_routes(config, settings, capped=False)
        ),
    )
    return Started(
        task=task,
        limits=limits,
        seed=seed_or_new(seed),
        setup=setup.model_dump(mode="json"),
    )


def seed_or_new(seed: int | None) -> int:
    return secrets.randbits(31) if seed is None else seed


def write_ledger(file: Path, started: Started, *more: Record, texts: Iterable[str] = ()) -> None:
    known = {digest(text): text for text in texts}
    for files in (record.files for record in more if isinstance(record, Proposed)):
        refuse_keys({path: known.get(key, "") for path, key in files.items()}, Secrets())
    draft = file.with_suffix(".draft")  # so that a ledger, once it is there, is a whole one
    for stale in file.parent.glob(f"{draft.name}*"):
        stale.unlink()
    with closing(Ledger(draft)) as ledger:
        State.begin(ledger, started, *more, texts=known.values())
    draft.rename(file)


def prepare(root: Path, config: Config) -> None:
    """The user's own command, so it runs as they would run it: in their folder, unconfined."""
    if not config.prepare:
        return
    with tempfile.TemporaryDirectory() as links:
        path = search_path(find_python(root, config.python), [], root, Path(links))
        status = subprocess.call(
            config.prepare,
            shell=True,
            cwd=root,
            env={**os.environ, **variables_for(config.prepare, root), "PATH": path},
            stdin=subprocess.DEVNULL,
            stdout=sys.__stderr__,
        )
    if status != 0:
        raise InputError(
            f"`prepare` ({config.prepare}) exited with status {status}. Mend it first."
        )


def copy_agent(source: Path, target: Path, tasks: Sequence[Path] = ()) -> None:
    """The run keeps its own copy, so that it resumes with the agent that it began with."""
    if any(root.is_relative_to(source) for root in (target.parents[3], *tasks)):
        raise InputError(
            f"The agent's folder, {source}, holds the task, so the agent could read hidden files. "
            "Give the agent a folder of its own."
        )

    def ignored(folder: str, names: list[str]) -> list[str]:
        found = credentials_below(Path(folder), depth=0)
        return [
            "__pycache__",
            ".venv",
            *(path.name for path, kind in found if kind == "credential"),
        ]

    shutil.copytree(source, target, symlinks=True, ignore=ignored)
    if sum(file.lstat().st_size for file in target.rglob("*")) > MAX_AGENT_BYTES:
        raise InputError(f"The agent's folder, {source}, is over {MAX_AGENT_BYTES >> 20} MB.")
