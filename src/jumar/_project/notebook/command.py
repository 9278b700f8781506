"""A command may name a notebook where it would name a program."""

import re
import shlex
import shutil
from pathlib import Path

_NOTEBOOK = re.compile(
    r"""(?:^|&&|;)\s*(?:\w+=\S*\s+)*+"""
    r"""(?=(?:'[^']+\.ipynb'|"[^"]+\.ipynb"|(?:\\.|[^\s'"\\])+\.ipynb)\s*(?:$|[&;|>]))"""
)


def with_notebook_runner(line: str, folder: Path) -> str:
    """The line as a shell can run it. The runner is put in `folder`, if the line needs it."""
    if not _NOTEBOOK.search(line):
        return line
    shutil.copyfile(Path(__file__).with_name("cells.py"), folder / "jumar_cells.py")
    runner = shutil.copyfile(Path(__file__).with_name("runner.py"), folder / "jumar_notebook.py")
    return _NOTEBOOK.sub(lambda found: f"{found[0]}python {shlex.quote(str(runner))} ", line)
