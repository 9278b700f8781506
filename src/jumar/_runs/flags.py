"""The flags that make a task's file say what a run's task said."""

from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

from jumar._kernel.errors import InputError
from jumar._project.config import Config, load
from jumar._runs.options import KEYS_IN_TABLES

_KEYS = "goal edit metric pattern metric_file direction timed test build container require track"
_KEYS += " protect context share env public.run public.timeout verdict.pairs"
_FLAGS = {key: flag for flag, key in KEYS_IN_TABLES.items()}


def task_flags(config: Config, file: Path) -> dict[str, Any]:
    """With no usable `file`, they are all that differ from the defaults."""
    bare = {"edit": None, "metric": None, "direction": None}
    written = Config.model_construct(**bare, public=config.public.model_construct(run=None))
    with suppress(InputError):
        written = load(file, {}, needs_edit=False)
    ours = {key: attrgetter(key)(config) for key in _KEYS.split()}
    flags = {_FLAGS.get(k, k): v for k, v in ours.items() if v != attrgetter(k)(written)}
    if flags.get("protect") == []:
        flags["protect"] = [""]
    if config.timed:
        flags |= {"metric": None, "direction": None}
    return flags
