"""The cells of a grid: every system on every task and seed."""

import itertools
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from jumar._bench.row import Row
from jumar._kernel.errors import InputError
from jumar._kernel.ledger.database import digest
from jumar._kernel.task import matches
from jumar._project.config import FILE_NAME, Config, load
from jumar._project.stamps import file_hash
from jumar._project.suites import SuiteTask
from jumar._runs.budget import budget_of
from jumar._runs.parts import find_agent
from jumar._runs.settings import Settings, settings_from

_SOURCES = [f"**/*.{kind}" for kind in ("py", "sh", "c", "cpp", "cu", "h", "rs", "go", "js")]
_UNSET: Sequence[str | None] = [None]
_PAIRS = 20
"""Unless the task says otherwise. A grid gets its precision from its many seeds."""


@dataclass(frozen=True)
class Cell:
    member: SuiteTask
    root: Path
    config: Config
    settings: Settings
    seed: int

    @property
    def blank(self) -> Row:
        return Row(
            task=self.member.name,
            agent=self.settings.agent or "",
            model=self.settings.model,
            effort=self.settings.effort,
            seed=self.seed,
            status="missing",
            pressure=self.config.bench.pressure,
        )

    def pointer(self, home: Path) -> Path:
        return home / "cells" / f"{self._key}.json"

    @cached_property
    def _key(self) -> str:
        """With other code, another budget or another model, it is another cell."""
        settings = self.settings.model_dump(exclude={"workers", "ray"}, exclude_defaults=True)
        given = self.config.verdict.pairs
        config = _with_pairs(self.config, None if given == _PAIRS else given).model_dump(
            mode="json", exclude_defaults=True
        )
        agent = find_agent(self.settings.agent or "", self.settings)
        code = [_hashes(agent, ["**"]), _hashes(self.root, [*self.config.edit, *_SOURCES])]
        key = json.dumps([self.member.name, config, settings, code, self.seed], sort_keys=True)
        return digest(key)[:16]


def _with_pairs(config: Config, pairs: int | None) -> Config:
    return config.model_copy(update={"verdict": config.verdict.model_copy(update={"pairs": pairs})})


def _hashes(folder: Path, globs: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for top, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        paths = (os.path.relpath(Path(top, name), folder) for name in names)
        found |= {
            p: file_hash(folder / p) for p in paths if matches(p, globs) and (folder / p).is_file()
        }
    return found


def plan_cells(
    home: Path,
    tasks: Sequence[SuiteTask],
    axes: tuple[Sequence[str], Sequence[str], Sequence[str], int],
    keys: dict[str, Any],
    **flags: Any,
) -> list[Cell]:
    """`axes` are the agents, models, efforts and the number of seeds. `keys` replace each task's.

    Refuses bad input now.
    """
    agents, models, efforts, seeds = axes
    if efforts and not models:
        raise InputError("--effort is for a model. Name one with --model.")
    systems: list[Settings] = []
    for agent, model, effort in itertools.product(
        agents or ["climber" if models else "tuner"], [*models] or _UNSET, [*efforts] or _UNSET
    ):
        asks = {} if agent == "tuner" else {"model": model, "effort": effort}
        # With overlap, a slow model would get a shallower search, and be marked down for it.
        settings = settings_from(agent=agent, overlap=False, **asks, **flags)
        find_agent(agent, settings)
        systems += [settings] * (settings not in systems)
    cells = []
    for member in tasks:
        root = member.folder(home)
        config = load(root / FILE_NAME, keys)
        config = _with_pairs(config, config.verdict.pairs or _PAIRS)
        for settings in systems:
            budget_of(config, settings)
            if not settings.model and not config.models:
                settings = settings.model_copy(update={"base_url": None, "price": None})
            cells += [Cell(member, root, config, settings, seed) for seed in range(seeds)]
    return sorted(cells, key=lambda cell: cell.seed)  # so that a stopped grid is still balanced
