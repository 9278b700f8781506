"""Agents see plain text. A file's byte order mark and CRLF come back when it is written.

A notebook is a script to them, and becomes a notebook again.
"""

import codecs
import difflib
from pathlib import Path

from jumar._kernel.edits.apply import MAX_FILE_BYTES
from jumar._kernel.errors import InputError
from jumar._project.notebook.cells import as_notebook, as_script


def is_notebook(name: str) -> bool:
    return name.endswith(".ipynb")


def read_text(file: Path, name: str) -> str:
    if not is_notebook(name):
        _check_size(file.stat().st_size, name)
    return decode(file.read_bytes(), name)


def decode(data: bytes, name: str) -> str:
    if is_notebook(name):
        try:
            data = as_script(data).encode(errors="replace")
        except ValueError as error:
            raise InputError(f"{name} cannot be read as a notebook: {error}.") from None
    _check_size(len(data), name)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name} is not UTF-8 text (line {line}). Save it as UTF-8, or leave it out of `edit` "
            "and `context`."
        ) from None
    return text.replace("\r\n", "\n")


def _check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            f"{name} has {size:,} bytes, and a file for the agent may have {MAX_FILE_BYTES:,}. "
            "Name only source files in `edit` and `context`."
        )


def encode_like(text: str, original: bytes, name: str = "") -> bytes:
    """`text` in the style of `original`. Lines that it shares with that keep their own endings."""
    if is_notebook(name):
        return as_notebook(text, original)
    mark = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    if b"\r" not in original:
        return mark + text.encode()
    *old, _ = original.removeprefix(mark).split(b"\n")
    *new, last = text.encode().split(b"\n")
    ends = [b"\r\n" if line.endswith(b"\r") else b"\n" for line in old]
    usual = b"\r\n" if 2 * ends.count(b"\r\n") > len(ends) else b"\n"
    twins = _twins([line.removesuffix(b"\r") for line in old], new) if len(set(ends)) > 1 else {}
    lines = [line + (ends[twins[at]] if at in twins else usual) for at, line in enumerate(new)]
    return b"".join([mark, *lines, last])


def _twins(old: list[bytes], new: list[bytes]) -> dict[int, int]:
    """For each new line, the old one that it is or replaces. By place, since blank lines repeat."""
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    twins = {at: at for at in range(head)}
    twins |= {len(new) - back: len(old) - back for back in range(1, tail + 1)}
    middle = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    for _, old_start, old_end, start, end in middle.get_opcodes():
        pairs = zip(range(start, end), range(old_start, old_end), strict=False)
        twins |= {head + at: head + old_at for at, old_at in pairs}
    return twins


def _shared(old: list[bytes], new: list[bytes]) -> int:
    most = min(len(old), len(new))
    return next((at for at in range(most) if old[at] != new[at]), most)
