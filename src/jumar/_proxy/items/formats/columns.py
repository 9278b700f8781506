"""What the columns of a table of results are called."""

import re
from collections.abc import Sequence

from jumar import _text
from jumar._kernel.errors import InputError
from jumar._tables.cells import key
from jumar._tables.csv import Stream

MODEL = ("model", "model_name", "model_id", "system", "agent")
ITEM = (
    "item",
    "item_id",
    "question",
    "question_id",
    "task",
    "task_id",
    "instance_id",
    "problem_id",
    "example_id",
    "sample_id",
    "doc_id",
    "id",
)
SCORE = (
    "score",
    "correct",
    "is_correct",
    "success",
    "passed",
    "resolved",
    "accuracy",
    "acc",
    "reward",
    "result",
    "value",
    "rating",
)
COST = ("cost", "cost_usd")
KNOWN = (*MODEL, *ITEM, *SCORE, *COST)
REPEAT = ("seed", "epoch", "run", "trial", "attempt", "repeat")

_INDEX = re.compile(r"|unnamed:_\d+|_index_level_\d+_|index|level_0")


def present(stream: Stream, names: Sequence[str]) -> list[int]:
    wanted = set(map(key, names))
    return [at for at, name in enumerate(stream.columns) if name in wanted]


def find(stream: Stream, names: Sequence[str]) -> int | None:
    """The column with the first of the names, or else the only one with any of them."""
    found = present(stream, names[:1]) or present(stream, names)
    if len(found) > 1:
        raise InputError(
            f"{stream.path}: the columns {listed([stream.header[at] for at in found])} could each "
            f"be the {names[0]}. Name one of them, and only one, {names[0]!r}."
        )
    return found[0] if found else None


def item_columns(stream: Stream) -> list[int]:
    """The one that names an item; or the task's, and then the id that is unique within a task."""
    tasks = present(stream, ["task"])
    if tasks and not present(stream, ITEM[:1]):
        within = find(stream, [name for name in ITEM if name not in ("task", "task_id")])
        if within is not None:
            return [tasks[0], within]
    return [at for at in [find(stream, ITEM)] if at is not None]


def is_index(name: str) -> bool:
    """Whether a data frame's row numbers are saved under this name."""
    return bool(_INDEX.fullmatch(key(name)))


def listed(names: Sequence[str], most: int = 8) -> str:
    return _text.listed([repr(name[:80]) for name in names], most)
