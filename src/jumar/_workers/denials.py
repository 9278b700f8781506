"""When the original fails: did the sandbox deny it something, and which line would grant that?"""

import re

from jumar._kernel.protocols import Outcome
from jumar._workers.setting import Setting


def advice(failure: Outcome, setting: Setting) -> str:
    config = setting.snapshot.config
    if failure.status == "timeout":
        return 'Raise the limit under [public] or [sealed]: timeout = "10m".'
    if failure.status == "memory":
        return 'Raise the limit under [public] or [sealed]: memory = "16GB".'
    if failure.status == "no_metric":
        names = dict.fromkeys(re.findall(r"([A-Za-z][\w/.-]*)[\"']?\s*[:=]\s*[-+.\d]", failure.log))
        if config.metric in names:
            return "It must be on standard output, not standard error; of `score`, if there is one."
        return f"The output does give: {', '.join(list(names)[-10:])}." if names else ""
    return ""
