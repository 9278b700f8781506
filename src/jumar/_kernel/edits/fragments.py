"""Refusing, as a whole file, a text that is a patch, a command or only a part of the file."""

import json
import re
from collections.abc import Iterable

from jumar._kernel.edits.file_kinds import language_of
from jumar._kernel.edits.operations import Unusable
from jumar._kernel.edits.outlines import Outline, code_outline, python_outline
from jumar._kernel.task import Files

_NEARLY_EMPTY, _TINY_FILE = 40, 24
_PATCH = re.compile(
    r"^(?:@@ .*@@|\*\*\* (?:Begin Patch|Update File)|diff --git |(?:<{5,}+|-{5,}+) ?[A-Z]{4}"
    r"|\*{15}$|\d+(?:,\d+)?[acd]\d+(?:,\d+)?$|[ \t{]*+[\"<]old_str)",
    re.MULTILINE,
)
_COMMAND = re.compile(
    r"(?:\$|>>>|python[\d.]*|pip3?|uv|pytest|cd|git|sed|bash|sh|npm|node|cargo|gcc|g\+\+|rm|mv"
    r"|torchrun|jumar|chmod) +[^\s=(]|\./\w|Traceback \(most recent"
)
_KEY = re.compile(r"^[ \t{]*+\"?([\w.-]++)\"?[ \t]*+[:=]", re.MULTILINE)
_OUTPUT = re.compile(r"print|write|dump|log|stdout|save|report|echo", re.IGNORECASE)


def significant(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def share_kept(old: str, new: str) -> float:
    """The share of `old`'s lines that are in `new`."""
    lines = set(significant(old))
    return len(lines.intersection(significant(new))) / max(len(lines), 1)


def is_command(old: str, new: str) -> bool:
    first = next((line for line in significant(new) if line[0] != "#"), "")
    return bool(_COMMAND.match(first)) and not any(map(_COMMAND.match, significant(old)))


def refuse_fragment(path: str, old: str, new: str, others: Files) -> None:
    """`others` are the other files that run with this one."""
    if old.strip() and (reason := _reason(path, old, new, others)):
        raise Unusable(
            f"The block is not all of {path}: {reason}. A fenced block replaces the whole file. "
            "Send all of it, or use SEARCH/REPLACE blocks to change or delete a part."
        )


def _reason(path: str, old: str, new: str, others: Files) -> str | None:
    language, was, now = language_of(path), significant(old), significant(new)
    marked = _PATCH.search(new) or new.count("\n+") > old.count("\n+")
    if len(now) >= len(was) * 0.9 and _heads(was) <= _heads(now) and not marked:
        return None  # the usual rewrite, which need not be parsed
    before = python_outline(old) if language == "python" else None
    after = python_outline(new) if before else None
    size, old_size = len(new.strip()), len(old.strip())
    tiny = old_size > _TINY_FILE and size < min(_NEARLY_EMPTY, old_size / 4)
    stands = len(new.split()) > 1 if language in ("prose", "rows") else False
    if tiny and not (stands or (after and (after.defined or after.runs))):
        return "it is nearly empty"
    if language not in ("prose", "toml", "yaml") and _stops_early(was, now):
        return "it stops before the lines that report the result"
    if before and after:
        return _python_reason(path, old, new, before, after, others)
    if _is_patch(old, new, prose=language == "prose"):
        return "it is a patch, in a form that cannot be applied"
    if language != "shell" and len(now) < 9 and is_command(old, new):
        return "it is a command, or a command's output"
    if old.startswith("#!") and not new.startswith("#!") and 2 * len(now) < len(was):
        return "it lacks the `#!` line"
    if before and new.lstrip("\n")[:1].isspace():
        return "it starts with an indented line"
    if before and share_kept(old, new) < 0.5 and not re.search(r"(?m)^(?:def|class|import) ", new):
        return "it is not Python" if len(was) > 1 else None
    if language == "rows":
        return None
    if language == "json" and _is_json(old) and not _is_json(new):
        return "it is not valid JSON"
    if language in ("json", "yaml", "toml"):
        keys, kept = set(_KEY.findall(old)), set(_KEY.findall(new))
        if len(keys - kept) > max(len(kept), 1):
            return f"it lacks {_listed(keys - kept)}"
    elif language != "prose" and (
        reason := _names_reason(code_outline(old), code_outline(new), others.values())
    ):
        return reason
    ends = {was[0], was[-1]} if language == "prose" else {was[0]}
    if 2 * len(now) < len(was) and now and now[0] in was[1:] and ends.isdisjoint(now):
        return "it starts in the middle of the file"
    return None


def _heads(lines: list[str]) -> set[str]:
    """What each line defines or calls."""
    return {line.partition("(")[0].partition("=")[0] for line in lines}


def _stops_early(was: list[str], now: list[str]) -> bool:
    if not now or was.count(now[-1]) != 1:
        return False
    rest = was[was.index(now[-1]) + 1 :]
    reports = any(line.startswith(("print", "console.log")) for line in rest[-2:])
    return reports and len(rest) >= len(now) and not _heads(rest[:-2]) & _heads(now)


def _is_patch(old: str, new: str, *, prose: bool) -> bool:
    if _PATCH.search(new) and not _PATCH.search(old):
        return not prose or bool(_PATCH.match(new.lstrip())) or 0 < share_kept(old, new) < 0.5
    known = set(significant(old))
    fresh = [line for line in new.split("\n") if line.strip() not in known]
    removes = any(line[:1] == "-" and line[1:].strip() in known for line in fresh)
    adds = any(line[:1] == "+" for line in fresh)
    only_signed = all(line[:1] in "+-" for line in fresh)
    return (removes and adds) or (only_signed and not prose and (adds or removes))


def _python_reason(
    path: str, old: str, new: str, before: Outline, after: Outline, others: Files
) -> str | None:
    module = path.removesuffix(".py").replace("/", ".")
    stem = module.rpartition(".")[2]
    if (after.modules - before.modules) & {module, stem} and not before.defined & after.defined:
        return "it imports that file"
    users = [text for text in others.values() if re.search(rf"\b{re.escape(stem)}\b", text)]
    lost = before.defined - after.bound if "*" not in after.imported else set()
    if needed := lost & {name for text in users for name in _taken_from(stem, text)}:
        return f"it lacks {_listed(needed)}, which another file uses"
    if reason := _names_reason(before, after, others.values()):
        return reason
    library = any(_mentioned(after.defined, text) for text in users)
    silent = not after.runs or ("print(" in old and not _OUTPUT.search(new))
    if before.runs and silent and not library:
        return "it lacks the lines that run the program and report its result"
    return None


def _taken_from(module: str, text: str) -> list[str]:
    name = re.escape(module)
    imports = re.findall(rf"from [\w.]*\b{name} import (\([^)]*\)|.*)", text)
    imported = re.search(rf"import .*\b{name}\b", text)
    dotted = re.findall(rf"(?<![\w.]){name}\.(\w+)", text) if imported else []
    return [*re.findall(r"\w+", " ".join(imports)), *dotted]


def _names_reason(before: Outline, after: Outline, others: Iterable[str]) -> str | None:
    undefined = ((before.defined | before.imported) & after.used) - after.bound
    if undefined and "*" not in after.imported:
        return f"it uses {_listed(undefined)}, which it no longer defines or imports"
    if "main" in before.offered and "main" not in after.bound and not after.runs:
        return "it lacks `main`"
    if before.runs and after.runs:
        return None
    kept = {name for name in before.offered if name.rpartition(".")[2] in after.bound}
    lost = before.offered - kept
    if not lost:
        return None
    elsewhere = "\n".join(others)
    if needed := _mentioned(lost, elsewhere):
        return f"it lacks {_listed(needed)}, which another file uses"
    one_function = len(lost) == 1 < len(kept) and "." not in min(lost)
    if one_function or _mentioned(kept, elsewhere):
        return None  # what it drops is dead code
    renamed = len(after.offered - before.offered) >= len(lost)
    renamed &= bool(kept) or len(after.defined) >= len(before.defined)
    return None if renamed else f"it lacks {_listed(lost)}"


def _mentioned(names: Iterable[str], text: str) -> set[str]:
    """The names that `text` uses and does not define itself."""
    words = set(re.findall(r"\w+", text))
    words -= set(re.findall(r"(?m)^(?:def |class |(?=\w+ *=))(\w+)", text))
    return {name for name in names if name.rpartition(".")[2] in words}


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    return ", ".join(f"`{name[:60]}`" for name in ordered[:5]) + " and more" * (len(ordered) > 5)
