"""Any edit moves a binary's code, and where code lands sways its speed on every rerun alike."""

import re

from jumar._kernel.task import Task
from jumar._verdict.statistics.intervals import Interval

MARGIN = 0.03
_TIMING = re.compile(
    r"time|latency|speed|throughput|elapsed|duration|cycles|flops|(?<![a-z])"
    r"(?:[nmu]?s|secs?|(?:nano|micro|milli)?seconds|[fqr]ps)(?![a-z])",
    re.IGNORECASE,
)


def layout_luck(task: Task, original: float, interval: Interval) -> str | None:
    """Why a gain with this interval could be such luck. A `min_gain` is the user's own margin."""
    timed = task.noise == "reruns" or _TIMING.search(task.final.metric)
    if not (task.built and timed) or task.min_gain or interval[0] > MARGIN * abs(original):
        return None
    return (
        f"The gain is not clearly above {MARGIN:.0%}, which a rebuilt program can gain just from "
        "where its code lands in memory. Set min_gain to use a margin of your own."
    )
