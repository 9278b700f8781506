"""Saying why a command failed."""

import re
import signal
from pathlib import Path

from jumar._kernel.protocols import Outcome
from jumar._project.workspace import size_of
from jumar._sandbox.job import MAX_LINE_BYTES, MAX_OUTPUT_BYTES, MAX_PROCESSES, Job, JobResult
from jumar._text import duration

MAX_WRITTEN_BYTES = 512 << 30
_RANK = re.compile(r"^\[rank\d+\]: ?")
_RAISED = re.compile(r"[A-Za-z_][\w.<>]*(?::|$)")
_ERROR = re.compile(r"(?:[\w.]*(?:Error|Exception)[:(]|panic: |Exception in thread \")")
_RELAYED = re.compile(r"[\w.]*(?:ChildFailedError|CalledProcessError|Error: Command failed)")
"""These say only that another process failed."""
_LONGEST_EPILOGUE = 60


def failure_of(name: str, job: Job, finished: JobResult) -> Outcome | None:
    """None if the command `name` ended well."""
    match finished.ending:
        case "timeout":
            status, what = "timeout", f"passed its time limit of {duration(job.timeout or 0)}."
        case "memory":
            status, what = "memory", f"passed its memory limit of {(job.memory or 0) >> 20:,} MB."
        case "diverged":
            status, what = "bad_metric", "diverged, so it was stopped: its loss stayed nan or inf."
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
    lines = [_RANK.sub("", line.rstrip()) for line in log.split("\n") if line.strip()]
    compiler = (line for line in lines if " error: " in line or line.startswith("error["))
    found = _exception(lines) or next(compiler, None) or "".join(lines[-1:])
    return f": {found.strip()[:300]}" if found else "."


def _exception(lines: list[str]) -> str | None:
    """The last one that says what went wrong. Launchers and loggers go on printing after it."""
    raised, inside = [], False
    for number, line in enumerate(lines):
        ends_traceback = inside and _RAISED.match(line)
        if ends_traceback or _ERROR.match(line) or "panicked at" in line:
            more = lines[number + 1 : number + 2] if line.endswith(":") else []
            if ends_traceback and ":" not in line:  # with no message, the code must tell
                code = [one.strip() for one in lines[number - 2 : number] if one.strip(" ^~")]
                more = [f"at `{code[-1]}`"] if code else []
            raised.append((number, " ".join([line, *more])))
        inside = line.startswith("Traceback (") or (inside and not ends_traceback)
    if not raised or len(lines) - raised[-1][0] > _LONGEST_EPILOGUE:
        return None
    if raised[-1][0] < len(lines) - 1 and re.match(r"(?i)(\S+: )?(fatal|error):", lines[-1]):
        return None
    own = [text for _, text in raised if not _RELAYED.match(text)]
    return own[-1] if own else raised[-1][1]
