"""A scorer prints `truth` for Jumar alone. These are the labels, which no agent may see."""

import re
from collections.abc import Sequence

_KEY = re.compile(r"""["']truth["']\s*:""")
_REPORT = re.compile(r"\{|\n\[\.\.\. [\d,]+ bytes left out")


def without_truth(log: str, lines: Sequence[str]) -> str:
    """A long log keeps only its two ends, so the labels may be in it without their key."""
    if not any(map(_KEY.search, [log, *lines])):
        return log
    report = _REPORT.search(log)
    before = log[: report.start() if report else 0].rpartition("\n")[0]
    return f"{_KEY.split(before)[0]}\n[The rest is left out, as it holds the labels.]\n".lstrip()
