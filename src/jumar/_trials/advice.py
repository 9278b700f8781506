"""When the original fails: did the sandbox deny it something, and which line would grant that?

The kernel does not report denials to an unprivileged process, so this reads the command's output.
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from jumar._kernel.protocols import Outcome
from jumar._kernel.task import matches
from jumar._project.file_roles import HIDDEN
from jumar._secrets.files import is_private
from jumar._trials.environment import TrialEnvironment
from jumar._trials.metric.seen import listed, numbers_seen
from jumar._trials.python_path import installed_twins
from jumar._trials.slots import gpu_devices

_FILE_ERROR = re.compile(
    r"permission denied|read-only file system|no such file|not found|cannot open|can't open"
    r"|unable to open|does not exist|EACCES|ENOENT|EROFS",
    re.IGNORECASE,
)
_PATH = re.compile(r"""'([^'\n]+)'|"([^"\n]+)"|`([^`\n]+)`|([\w~./@+-]+)""")
_NETWORK = re.compile(
    r"name resolution|name or service not known|could not resolve|getaddrinfo|urlopen error"
    r"|Connect(ion)?Error|connection refused|network is unreachable|failed to connect|dns error"
    r"|socket[\s\S]{0,400}Operation not permitted",
    re.IGNORECASE,
)
_OWN_PORT = re.compile(
    r"(bind|listen|socket|zmq)[\s\S]{0,400}(Operation not permitted|Permission denied)",
    re.IGNORECASE,
)
_HUB = re.compile(r"HF_HUB_OFFLINE|OfflineMode|LocalEntryNotFound|connect to 'https://huggingface")
_GPU = re.compile(
    r"no CUDA|CUDA.{0,200}(not available|no.device|unavailable)|no NVIDIA driver", re.IGNORECASE
)
_MODEL = re.compile(r"OPENAI_API_KEY|openai\.\w*Error")
_SET_FOR_EVERY_SHELL = {"PWD", "OLDPWD", "SHELL", "SHLVL", "TERM", "HOME", "TMPDIR"}
_MOST_ADVICE = 3
_APART = "Have `run` leave its results in $JUMAR_OUT, and `score` read them from there."


def advice(failure: Outcome, environment: TrialEnvironment) -> str:
    if failure.status == "untested":
        return _other_copy(environment)
    if failure.status == "timeout":
        return 'Raise the limit under [public] or [sealed]: timeout = "10m"'
    if failure.status == "memory":
        return 'Raise the limit under [public] or [sealed]: memory = "16GB"'
    log = failure.log
    found = [said for find in (_files, _services, _variables) for said in find(log, environment)]
    found[:0] = _numbers(failure, environment)
    return "\n".join(list(dict.fromkeys(found))[:_MOST_ADVICE])


def _other_copy(environment: TrialEnvironment) -> str:
    """What tests that pass with broken code may be running in its place."""
    layout = environment.snapshot.layout
    modules = [path for path in layout.paths("editable") if path.endswith(".py")]
    names = [f"**/*/{path.removeprefix('src/')}" for path in modules]
    copies = [*installed_twins(environment.python, environment.snapshot).values()]
    copies += [path for path in layout.paths("frozen") if matches(path, names)]
    if not copies:
        return ""
    return (
        f"It seems to import the copy at {copies[0]}. Remove that copy, or have the command import "
        "from its working folder: it must keep PYTHONPATH, and make no environment of its own."
    )


def without_loopback(failure: Outcome) -> str:
    """For a system that cannot give a trial a loopback of its own."""
    if not _OWN_PORT.search(failure.log):
        return ""
    return (
        "This system cannot let a trial use ports of its own, as torchrun and Jupyter do, and keep "
        "it from all others; that needs Linux with network namespaces, or Linux 6.7. To open the "
        "whole network instead: network = true"
    )


def _files(log: str, environment: TrialEnvironment) -> Iterator[str]:
    root, layout = environment.snapshot.root, environment.snapshot.layout
    editable, scoring = layout.paths("editable"), "[score]\n" in log
    module = re.search(r"No module named '([\w.]+)'", log)
    if scoring and module and _is_module(module[1], editable):
        yield f"`score` imports {module[1]}, which is editable, so it cannot see it. {_APART}"
    for line in filter(_FILE_ERROR.search, reversed(log.split("\n"))):
        denied = bool(re.search("denied|read-only|EACCES|EROFS", line, re.IGNORECASE))
        for word in dict.fromkeys(_paths(line)):
            path = Path(os.path.normpath(root / os.path.expanduser(word)))
            if said := _about(path, word, environment, denied=denied, scoring=scoring):
                yield said


def _paths(line: str) -> Iterator[str]:
    for *quoted, bare in _PATH.findall(line):
        word = "".join(quoted) or bare.rstrip("~./@+-")
        if len(word) < 1000 and "\0" not in word and (not bare or "." in word or "/" in word):
            yield word


def _is_module(name: str, paths: list[str]) -> bool:
    stem = name.replace(".", "/")
    return any(matches(path, [f"**/{stem}.py", f"**/{stem}"]) for path in paths)


def _about(
    path: Path, word: str, environment: TrialEnvironment, *, denied: bool, scoring: bool
) -> str | None:
    """What to say of a path that an error names; None if the sandbox is not to blame."""
    root, layout = environment.snapshot.root, environment.snapshot.layout
    exists = os.path.exists(path)
    if not (exists or (denied and os.path.exists(path.parent))):
        return None
    inner = path.relative_to(root).as_posix() if path.is_relative_to(root) else None
    shown = inner or re.sub(rf"^{re.escape(str(Path.home()))}(?=/)", "~", str(path))
    entry = next(
        (e for e in layout.entries if e.kind != "folder" and matches(inner or str(path), [e.path])),
        None,
    )
    if entry and entry.role in (*HIDDEN, "sealed", "transfer") and not os.path.isabs(word):
        who = "sealed trials" if entry.role == "sealed" else "its own split's `score`"
        return f"{shown} is there only for {who}. JUMAR_SPLIT says which split a trial is on."
    if entry and entry.role == "editable" and scoring:
        return f"{shown} is editable, so it is left out of the workspace of `score`. {_APART}"
    if any(map(is_private, path.parts[len(root.parts) if inner else -1 :])):
        return f'{shown} is never given to trials. To pass on a variable: env = ["NAME"]'
    readable = [*environment.readable, *environment.in_place(("frozen",))]
    if not word.startswith("~") and any(map(path.resolve().is_relative_to, readable)):
        if not denied or (not inner and os.access(path, os.X_OK)):
            return None
        mend = f" If it only holds old output: ignore = {json.dumps([entry.path])}" if entry else ""
        return f"{shown} is read-only in a trial. Write to the working folder or to $TMPDIR.{mend}"
    if inner and entry and entry.kind != "symlink":
        absolute = f"Trials work on a copy. Use the relative path {inner}, or read it in place: "
        return f"{absolute}share = {json.dumps([inner])}" if os.path.isabs(word) else None
    if inner and not entry and (not exists or any(e.path == inner for e in layout.entries)):
        return None
    if not exists:
        return f"Trials cannot write to {shown}. Write to the working folder or to $TMPDIR."
    shown = entry.path if entry else shown
    return (
        f"The sandbox keeps {shown} from trials. To let them read it: share = {json.dumps([shown])}"
    )


def _services(log: str, environment: TrialEnvironment) -> Iterator[str]:
    config = environment.snapshot.config
    if _HUB.search(log):
        yield 'Hugging Face is offline in trials. Download, then: share = ["~/.cache/huggingface"]'
    elif "tiktoken" in log and _NETWORK.search(log) and config.models:
        yield "tiktoken downloads its tables. Run the harness once yourself; trials then find them."
    elif _MODEL.search(log) and not config.models:
        yield 'Trials get no key. To let them call a model, metered: models = ["openai:NAME"]'
    elif _NETWORK.search(log) and not config.network:
        yield "The sandbox denies network access. To allow it: network = true"
    if _GPU.search(log) and not config.gpus and gpu_devices():
        yield "Trials get no GPU unless you give --gpus 1, or the task has gpus = 1."


def _variables(log: str, environment: TrialEnvironment) -> Iterator[str]:
    """Those of the user's that the output names, or else that the source does."""
    snapshot = environment.snapshot
    withheld = os.environ.keys() - environment.variables.keys() - _SET_FOR_EVERY_SHELL
    withheld -= {"OPENAI_API_KEY", "OPENAI_BASE_URL", "PYTHONPATH", "CUDA_VISIBLE_DEVICES"}
    own = [
        (snapshot.original(p) or b"").decode(errors="replace")
        for p in snapshot.layout.paths("editable")
    ]
    commands = snapshot.config.commands
    for texts in ([log], [*commands, *own, *snapshot.reached_from(*commands, *own).values()]):
        if names := sorted(withheld & set(re.findall(r"\b[A-Z][A-Z\d_]{2,}\b", " ".join(texts)))):
            grant = f"env = {json.dumps(names)}"
            yield f"Trials do not get your variable {', '.join(names)}. To pass it on: {grant}"
            return


def _numbers(failure: Outcome, environment: TrialEnvironment) -> Iterator[str]:
    if failure.status not in ("no_metric", "bad_metric") or environment.snapshot.config.metric_file:
        return
    ran, scored, log = f"\n{failure.log}".rpartition("\n[score]\n")
    if seen := numbers_seen(log):
        yield f"The output has these numbers, each with the flag that picks it:\n{listed(seen)}"
    elif scored and numbers_seen(ran):
        yield "Only the output of `score` is read, not that of `run`."
