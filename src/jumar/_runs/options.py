"""The options of `run`, `check` and `judge`, whether they came as flags or as keywords."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import SkipValidation

from jumar._project.config import Config, StrictModel, load, locate
from jumar._runs.settings import Settings, settings_from

Where = str | os.PathLike[str]

KEYS_IN_TABLES = {
    "eval": "public.run",
    "timeout": "public.timeout",
    "pairs": "verdict.pairs",
    "trials": "budget.trials",
    "cost": "budget.cost",
    "time": "budget.time",
}


class RunOptions(StrictModel):
    task: Path
    settings: Settings
    overrides: dict[str, Any]
    """Of the task's file, by dotted key. They are validated with it."""
    seed: SkipValidation[int | None]

    @classmethod
    def of(cls, task: Where = ".", seed: int | None = None, **keywords: Any) -> Self:
        """Each keyword is a field of `Settings`, or else a key of the task's file."""
        own = {name: keywords.pop(name, None) for name in Settings.model_fields}
        own |= {name: os.fspath(own[name]) for name in ("agent", "control") if own[name]}
        if paths := own["agent_path"]:
            own["agent_path"] = [os.path.abspath(os.path.expanduser(path)) for path in paths]
        overrides = {KEYS_IN_TABLES.get(name, name): value for name, value in keywords.items()}
        return cls(task=Path(task), settings=settings_from(**own), overrides=overrides, seed=seed)

    def load(self) -> tuple[Path, Config]:
        root, file = locate(self.task)
        return root, load(file, self.overrides)
