"""Hints wait in the run's folder, so that one can be given while another Jumar holds the run."""

import time

from jumar._files import write_atomically
from jumar._kernel.errors import InputError
from jumar._runs.folder import RunFolder
from jumar._secrets.text import Secrets, blank

MAX_HINT = 2000


def validate_hint(text: str) -> str:
    if not 0 < len(text := text.strip()) <= MAX_HINT:
        raise InputError(
            f"A hint needs from 1 to {MAX_HINT:,} characters. Longer text is `context`."
        )
    return text


def leave_hint(folder: RunFolder, text: str, secrets: Secrets) -> None:
    (folder.path / "hints").mkdir(exist_ok=True)
    hint = blank(secrets.blank(validate_hint(text)))
    write_atomically(folder.path / "hints" / f"{time.time_ns()}.txt", hint)


def read_hints(folder: RunFolder) -> dict[str, str]:
    return {file.stem: file.read_text("utf-8") for file in sorted(folder.path.glob("hints/*.txt"))}
