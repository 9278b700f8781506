"""Running every system on every task and seed. A cell that has a run carries on with that one."""

import itertools
import json
import os
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from jumar import _runs
from jumar._bench.row import Row
from jumar._bench.scale import Scale
from jumar._kernel.errors import AgentBroken, InputError, JumarError
from jumar._kernel.ledger import digest
from jumar._kernel.state import State
from jumar._kernel.task import matches
from jumar._project.config import FILE_NAME, Anchors, Config, load
from jumar._project.stamps import file_hash
from jumar._project.store import RunFolder
from jumar._project.suites import Member
from jumar._settings import Machines, Settings, settings_from
from jumar._starting import budget_of
from jumar._wiring import find_agent

FORMAT = 1
_SOURCES = [f"**/*.{kind}" for kind in ("py", "sh", "c", "cpp", "cu", "h", "rs", "go", "js")]
_UNSET: Sequence[str | None] = [None]


@dataclass(frozen=True)
class Cell:
    member: Member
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
        config = self.config.model_dump(mode="json", exclude_defaults=True)
        agent = find_agent(self.settings.agent or "", self.settings)
        code = [_hashes(agent, ["**"]), _hashes(self.root, [*self.config.edit, *_SOURCES])]
        key = json.dumps([self.member.name, config, settings, code, self.seed], sort_keys=True)
        return digest(key)[:16]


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
    tasks: Sequence[Member],
    axes: tuple[Sequence[str], Sequence[str], Sequence[str], int],
    budget: dict[str, Any],
    **flags: Any,
) -> list[Cell]:
    """`axes` are the agents, models, efforts and the number of seeds. Refuses bad input now."""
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
        config = load(root / FILE_NAME, {f"budget.{key}": value for key, value in budget.items()})
        for settings in systems:
            budget_of(config, settings)
            if not settings.model and not config.models:
                settings = settings.model_copy(update={"base_url": None, "price": None})
            cells += [Cell(member, root, config, settings, seed) for seed in range(seeds)]
    return sorted(cells, key=lambda cell: cell.seed)  # so that a stopped grid is still balanced


def run_cells(home: Path, cells: Sequence[Cell], user: _runs.User) -> Iterator[Row]:
    (home / "cells").mkdir(parents=True, exist_ok=True)
    for cell in cells:
        try:
            yield _row(cell, _finish(home, cell, user))
        except AgentBroken as error:
            with _runs.opened(_pointed_at(home, cell)) as run:
                spent = replace(cell.blank, cost=run.state.cost, run=str(error))
            yield replace(spent, status="no_model", score=0.0, success=False)
        except JumarError as error:
            yield replace(cell.blank, run=str(error))


def _pointed_at(home: Path, cell: Cell) -> RunFolder:
    return RunFolder((home / json.loads(cell.pointer(home).read_text())["run"]).resolve())


def _finish(home: Path, cell: Cell, user: _runs.User) -> RunFolder:
    pointer = cell.pointer(home)
    if pointer.exists():
        folder = _pointed_at(home, cell)
        if folder.ledger.exists():
            with _runs.opened(folder) as run:  # a deleted run's number may have been used again
                was = replace(cell, config=run.setup.config, settings=run.setup.settings)
                ours = (was.blank, was.config, run.state.started.seed) == (
                    cell.blank,
                    cell.config,
                    cell.seed,
                )
            if ours:
                machines = Machines(cell.settings.workers, cell.settings.ray or "")
                _runs.resume(folder, {}, machines, user)
                return folder

    def point(folder: RunFolder) -> None:
        draft = pointer.with_suffix(".draft")
        draft.write_text(
            json.dumps({"format": FORMAT, "run": os.path.relpath(folder.path, home.resolve())})
        )
        draft.replace(pointer)

    return _runs.start(cell.root, cell.config, cell.settings, cell.seed, replace(user, began=point))


def _row(cell: Cell, folder: RunFolder) -> Row:
    with _runs.opened(folder) as run:
        result, state = run.result(), run.state
        if result.original is None:
            raise JumarError(f"The original gave no score in the verdict of {folder.path}.")
        best, last = _best_and_last(cell.config.anchors, state)
        # The gain, unlike the submission's mean, counts a pair in which it failed against it.
        failed = result.result is None or result.gain is None
        raw = None if failed else result.original + state.task.final.sign * (result.gain or 0.0)
    return replace(
        cell.blank,
        status="no_model" if failed else "ok",
        raw=raw,
        shipped=result.original,
        score=_score(cell.config.anchors, state, result.original, raw),
        success=result.verdict == "improved",
        best=best,
        last=last,
        mechanism=result.label.mechanism if result.label else None,
        cost=result.cost,
        run=str(folder.path),
    )


def _best_and_last(anchors: Anchors, state: State) -> tuple[float | None, float | None]:
    """On the public split, which the anchors fit only if it has the sealed split's metric."""
    tried = [c for c in state.history.candidates.values() if state.trials.get(c.id)]
    means = [
        statistics.fmean(c.scores) if c.ok else None
        for c in (tried[0], state.history.best, tried[-1])
    ]
    if state.task.public != state.task.final or means[0] is None:
        return None, None
    try:
        return _score(anchors, state, means[0], means[1]), _score(
            anchors, state, means[0], means[2]
        )
    except JumarError:
        return None, None


def _score(anchors: Anchors, state: State, shipped: float, raw: float | None) -> float:
    assert anchors.uninformative is not None and anchors.optimum is not None
    try:
        return Scale(
            direction=state.task.final.direction,
            uninformative=anchors.uninformative,
            shipped=shipped,
            optimum=anchors.optimum,
            transform=anchors.transform,
        ).score(raw)
    except ValueError as error:
        raise JumarError(f"The task's anchors do not fit its scores: {error}") from None
