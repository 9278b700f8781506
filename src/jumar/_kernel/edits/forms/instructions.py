"""How a model is told to write an edit. `replies.py` reads what it then writes."""

from jumar._kernel.edits.regions import MARKER
from jumar._kernel.task import Task

_BLOCKS = """\
Write the edit in your reply, as one or more blocks like this, each after its file's path:

{path}
<<<<<<< SEARCH
whole lines, copied exactly from the file: enough of them to occur only once
=======
the lines that replace them
>>>>>>> REPLACE

Blocks apply in order. To insert, put a neighbouring line in both parts. A unified diff works too.
To rewrite a file, give its path, then all of it in one fenced block (four backticks if it holds \
fences). Never write a placeholder such as "... rest unchanged": what you leave out is deleted."""
_MARKERS = (
    " Only lines between EVOLVE-BLOCK-START and EVOLVE-BLOCK-END may change; keep the markers."
)


def edit_format(task: Task) -> str:
    marked = any(map(MARKER.search, task.original.values()))
    return _BLOCKS.format(path=next(iter(task.original))) + _MARKERS * marked
