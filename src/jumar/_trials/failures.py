"""Saying why a command failed."""

import signal
from pathlib import Path

from jumar._kernel.protocols import Outcome
from jumar._project.workspace import size_of
from jumar._sandbox.job import MAX_LINE_BYTES, MAX_OUTPUT_BYTES, MAX_PROCESSES, Job, JobResult
from jumar._text import duration

MAX_WRITTEN_BYTES = 512 << 30


def failure_of(name: str, job: Job, finished: JobResult) -> Outcome | None:
    """None if the command `name` ended well."""
    match finished.ending:
        case "timeout":
            status, what = "timeout", f"passed its time limit of {duration(job.timeout or 0)}."
        case "memory":
            status, what = "memory", f"passed its memory limit of {(job.memory or 0) >> 20:,} MB."
        case "processes":
            status, what = "limit", f"started more than {MAX_PROCESSES} processes."
        case "output":
            limits = f"{MAX_OUTPUT_BYTES >> 30} GB, or a result line of {MAX_LINE_BYTES >> 20} MB"
            status, what = "limit", f"printed more than {limits}."
        case _ if _written(job) > MAX_WRITTEN_BYTES:
            places = "its workspace, JUMAR_OUT, HOME and TMPDIR"
            status, what = "limit", f"left more than {MAX_WRITTEN_BYTES >> 30} GB in {places}."
        case _ if finished.code == 0:
            return None
        case _:
            status, what = "crashed", f"{ending_of(finished.code)}{last_words(finished.log)}"
    return Outcome(status=status, reason=f"`{name}` {what}", log=finished.log)


def _written(job: Job) -> int:
    own = [job.env[name] for name in ("JUMAR_OUT", "HOME", "TMPDIR") if name in job.env]
    return sum(size_of(Path(folder)) for folder in [job.cwd, *own])


def ending_of(code: int) -> str:
    number = -code if code < 0 else code - 128  # a shell reports its child's signal as 128 + n
    if number in list(signal.Signals):
        return f"was ended by {signal.Signals(number).name} (status {code})"
    return f"exited with status {code}"


def last_words(log: str) -> str:
    """The line most likely to name the error."""
    lines = [line.strip() for line in log.split("\n") if line.strip()]
    compiler = [line for line in lines if " error: " in line or line.startswith("error[")]
    return f": {(compiler or lines[-1:])[0][:300]}" if lines else "."
