"""How a model is told to write an edit. `replies.py` reads what it then writes."""

from jumar._kernel.regions import MARKER
from jumar._kernel.task import Task

_BLOCKS = """\
Give the edit as one or more blocks of this form, each with its file's path on the line before:

{path}
<<<<<<< SEARCH
whole lines, copied exactly from the file: enough of them to occur only once
=======
the lines that replace them
>>>>>>> REPLACE

To rewrite most of a file, give its path, and then the whole file in one fenced block."""
_MARKERS = (
    " Only lines between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END may change; keep the markers."
)


def edit_format(task: Task) -> str:
    marked = any(map(MARKER.search, task.original.values()))
    return _BLOCKS.format(path=next(iter(task.original))) + _MARKERS * marked
