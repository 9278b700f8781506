"""A choice of items, as the value of the flag with which each tool runs only those."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence

from jumar._kernel.errors import InputError

_DOC = re.compile(r"(?:(?P<task>.+):)?(?P<id>0|[1-9][0-9]*)")
_PATTERN_CHARACTER = re.compile(r"[*?\[]|^ | $")
_ONLY_COMMA = "[+--]"
"""Inspect splits its list at every comma. This range has no other characters but + and -."""


def lm_eval_samples(items: Sequence[str], task: str | None = None) -> str:
    """Ascending, because lm-eval runs documents in its own order and labels them in this one."""
    documents: dict[str, list[int]] = defaultdict(list)
    for item in items:
        found = _DOC.fullmatch(item)
        if not found:
            raise InputError(
                f"The item {item!r} is not a document of lm-eval, which numbers them from 0. Build "
                "the proxy from lm-eval's logs, or from a table whose items are TASK:DOC_ID."
            )
        if not (task or found["task"]):
            raise InputError(f"The item {item!r} names no task of lm-eval. Give it with --task.")
        if task and found["task"] not in (None, task):
            raise InputError(f"The item {item!r} names its own task. Leave out --task.")
        documents[task or found["task"]].append(int(found["id"]))
    return json.dumps({name: sorted(ids) for name, ids in sorted(documents.items())})


def inspect_sample_ids(items: Sequence[str]) -> str:
    """Inspect reads each id as a glob, and TASK:ID as an id in that task alone."""
    for item in items:
        if not item.isprintable():
            raise InputError(f"The item {item!r} has a character that a command line cannot hold.")
    escaped = (_PATTERN_CHARACTER.sub(r"[\g<0>]", item) for item in items)
    return ",".join(pattern.replace(",", _ONLY_COMMA) for pattern in escaped)
