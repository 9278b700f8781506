"""Hints wait in the run's folder, so that one can be given while another Jumar holds the run."""

import time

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
    draft = folder.path / "hints" / f"{time.time_ns()}.draft"
    draft.parent.mkdir(exist_ok=True)
    draft.write_text(blank(secrets.blank(validate_hint(text))), "utf-8", "replace")
    draft.rename(draft.with_suffix(".txt"))


def read_hints(folder: RunFolder) -> dict[str, str]:
    return {file.stem: file.read_text("utf-8") for file in sorted(folder.path.glob("hints/*.txt"))}
