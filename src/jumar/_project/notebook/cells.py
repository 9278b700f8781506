"""A notebook as one Python script, and back.

The task's own Python imports this beside `runner.py`, so it needs only the standard library of 3.9.
"""

from __future__ import annotations

import ast
import difflib
import hashlib
import json
import re
import warnings
from typing import Any

Cell = dict[str, Any]

MARKER = re.compile(r"^# %% \[(code|markdown|raw)\](?: (%%.*))?$", re.MULTILINE)
_PYTHON_BODY = re.compile(r"%%(?:time|timeit|capture|prun)\b")
_MAGIC = re.compile(r"\s*(?:[%!?]|[\w, ]+=\s*[%!]|(?:pip|conda|cd|ls|mkdir|cat|rm) |.*\?\s*$)")
_WRAPPED = re.compile(r"""^(\s*)get_ipython\(\)\.run_cell\(("(?:[^"\\\n]|\\["\\nt])*")\)$""", re.M)
_PICTURE = re.compile(r"(?<=;base64,)[A-Za-z\d+/=]{200,}")


def as_script(data: bytes) -> str:
    """Without outputs and pictures. Raises `ValueError` if it is no notebook of Python."""
    return "\n".join(map(_block, _read(data)["cells"]))


def as_notebook(script: str, original: bytes) -> bytes:
    """Cells keep their ids and metadata, and their outputs down to the first code that changed."""
    if original and script == as_script(original):
        return original
    empty: Cell = {"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    notebook = _read(original) if original else empty
    old, new = notebook["cells"], blocks(script)
    pictures = {_short(found): found for one in old for found in _PICTURE.findall(_source(one))}
    cells, stale = list[Cell](), False
    matcher = difflib.SequenceMatcher(None, [*map(_block, old)], new, autojunk=False)
    for how, start, end, new_start, new_end in matcher.get_opcodes():
        before = after = old[start:end]
        if how != "equal":
            after = [_cell(block, pictures) for block in new[new_start:new_end]]
            stale = stale or any(one["cell_type"] == "code" for one in before + after)
            for at, (was, now) in enumerate(zip(before, after)):  # noqa: B905 - for Python 3.9
                after[at] = {**was, **now} if was["cell_type"] == now["cell_type"] else now
        for one in after:
            if stale and one["cell_type"] == "code":
                one.update(execution_count=None, outputs=[])
            one.setdefault("metadata", {})
            if notebook.get("nbformat_minor", 0) >= 5:
                taken = " ".join(cell.get("id", "") for cell in (*old, *cells))
                one.setdefault("id", _short(taken + _source(one)))
            cells.append(one)
    indent = re.search(rb'\n([ \t]+)"', original)
    text = json.dumps(
        {**notebook, "cells": cells}, indent=indent[1].decode() if indent else 1, ensure_ascii=False
    )
    ending = "\r\n" if b"\r\n" in original else "\n"
    return f"{text}\n".replace("\n", ending).encode(errors="backslashreplace")


def blocks(script: str) -> list[str]:
    """Each cell's text, with its marker."""
    starts = [found.start() for found in MARKER.finditer(script)]
    found = [script[a:b] for a, b in zip([0, *starts], [*starts, None])]  # noqa: B905
    found[0] = f"# %% [code]\n{found[0]}" if found[0].strip() else ""
    return [block.rstrip("\n") + "\n" for block in found if block]


def is_commented(kind: str, magic: str | None) -> bool:
    """Whether a cell's text is no Python, and so stands in comments."""
    return kind != "code" or bool(magic and not _PYTHON_BODY.match(magic))


def uncommented(body: str) -> str:
    return re.sub(r"(?m)^# ?", "", body)


def _read(data: bytes) -> dict[str, Any]:
    notebook = json.loads(data)
    cells = notebook.get("cells") if isinstance(notebook, dict) else None
    if not isinstance(cells, list) or not all(type(c) is dict and "cell_type" in c for c in cells):
        raise ValueError("it has no list of cells, as version 4 of the format has")
    language = notebook.get("metadata", {}).get("kernelspec", {}).get("language") or "python"
    if "python" not in language.lower():
        raise ValueError(f"its language is {language}, and Jumar runs only Python notebooks")
    return dict(notebook)


def _source(cell: Cell) -> str:
    return "".join(cell.get("source") or "").replace("\r\n", "\n")


def _short(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def _block(cell: Cell) -> str:
    kind, body, magic = cell["cell_type"], _source(cell).rstrip("\n"), ""
    if kind == "code" and body.lstrip().startswith("%%"):
        magic, _, body = body.lstrip().partition("\n")
    if is_commented(kind, magic):
        body = _PICTURE.sub(lambda found: _short(found[0]), body) if kind != "code" else body
        body = "\n".join(f"# {line}" if line else "#" for line in body.split("\n"))
    else:
        body = _as_python(body)
    return f"{f'# %% [{kind}] {magic}'.rstrip()}\n{body}".rstrip("\n") + "\n"


def _as_python(code: str) -> str:
    """With each line of IPython's own syntax as a call that means the same."""
    lines = code.split("\n")
    while True:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                ast.parse("\n".join(lines))
        except (SyntaxError, ValueError, RecursionError) as error:
            at = end = min(getattr(error, "lineno", None) or 1, len(lines)) - 1
            if _MAGIC.match(lines[at]):
                while lines[end].endswith("\\") and end + 1 < len(lines):
                    end += 1
                whole = "\n".join(lines[at : end + 1])
                indent = whole[: len(whole) - len(whole.lstrip())]
                quoted = json.dumps(whole.lstrip(), ensure_ascii=False)
                lines[at : end + 1] = [f"{indent}get_ipython().run_cell({quoted})"]
                continue
        return "\n".join(lines)


def _cell(block: str, pictures: dict[str, str]) -> Cell:
    marker = MARKER.match(block)
    assert marker
    body = block[marker.end() + 1 :].rstrip("\n")
    if is_commented(marker[1], marker[2]):
        body = re.sub(
            r"(?<=;base64,)\w{8}\b", lambda s: pictures.get(s[0], s[0]), uncommented(body)
        )
    else:
        body = _WRAPPED.sub(lambda found: found[1] + json.loads(found[2], strict=False), body)
    source = f"{marker[2]}\n{body}" if marker[2] else body
    return {"cell_type": marker[1], "source": re.findall(r".*\n|.+", source)}
