"""How many of AlgoTune's tasks pass `jumar check`, as imported."""

from collections import Counter

from suite import Suite

import jumar


def check(task):
    try:
        return {"passed": True, "seconds": jumar.check(task, timeout="25s").trial_seconds}
    except jumar.JumarError as error:
        return {"passed": False, "why": str(error).partition("\n")[0][-110:]}


suite = Suite(__doc__)
rows = suite.each("checks", {task.name: task for task in sorted(suite.tasks.iterdir())}, check)
print(f"{sum(row['passed'] for row in rows)} of {len(rows)} pass.")
for why, times in Counter(row["why"] for row in rows if not row["passed"]).most_common():
    print(f"{times:4}  {why}")
