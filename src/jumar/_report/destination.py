"""Where `--report` may write."""

from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._project.outputs import check_output


def check_destination(file: Path | None, *others: Path | None) -> None:
    """Before any work is done."""
    if file is None:
        return
    if file.suffix.lower() != ".html" or file.is_dir() or not file.parent.is_dir():
        raise InputError(f"--report {file} must name an .html file in a folder that exists.")
    if any(other and other.resolve() == file.resolve() for other in others):
        raise InputError(f"--report {file} would overwrite another of its files. Name a new one.")
    check_output(file)
