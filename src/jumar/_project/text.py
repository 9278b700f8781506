"""Agents see plain text. A file's byte order mark and CRLF come back when it is written."""

import codecs
from pathlib import Path

from jumar._kernel.edits import MAX_FILE_BYTES
from jumar._kernel.errors import InputError


def read_text(file: Path, name: str) -> str:
    if (size := file.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(
            f"{name} has {size:,} bytes, and a file for the agent may have {MAX_FILE_BYTES:,}. "
            "Name only source files in `edit` and `context`."
        )
    data = file.read_bytes()
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{name} is not UTF-8 text (line {line}). Save it as UTF-8, or leave it out of `edit` "
            "and `context`."
        ) from None
    return text.replace("\r\n", "\n")


def encode_like(text: str, original: bytes) -> bytes:
    """`text` in the style of `original`. Lines that it shares with that keep their own endings."""
    mark = codecs.BOM_UTF8 if original.startswith(codecs.BOM_UTF8) else b""
    *old, _ = original.removeprefix(mark).split(b"\n")
    usual = b"\r" if 2 * sum(line.endswith(b"\r") for line in old) > len(old) else b""
    kept: dict[bytes, list[bytes]] = {}
    for line in reversed(old):
        kept.setdefault(line.removesuffix(b"\r"), []).append(line)
    *new, last = text.encode().split(b"\n")
    lines = [kept[line].pop() if kept.get(line) else line + usual for line in new]
    return mark + b"\n".join([*lines, last])
