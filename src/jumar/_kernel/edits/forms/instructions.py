"""How a model is told to write an edit. `replies.py` reads what it then writes."""

from jumar._kernel.edits.regions import MARKER
from jumar._kernel.lab.lab import Lab
from jumar._kernel.task import Task
from jumar._kernel.yardstick.marks import whole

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
_PROTECTED = """\
The lines below are protected, as they decide how {metric} is measured. An edit is refused if it \
changes them or what they define, prints {metric} anywhere else, or trains on their data."""
_MOST_LINES = 30


def edit_format(task: Task) -> str:
    marked = any(map(MARKER.search, task.original.values()))
    return _BLOCKS.format(path=next(iter(task.original))) + _MARKERS * marked + _protected(task)


def _protected(task: Task) -> str:
    """Quoted, since a prompt's files have no line numbers, and a parent's lines have moved."""
    quoted = []
    for path, spans in task.protected.items():
        text = task.original[path]
        if MARKER.search(text) and task.evaluation == "marked":
            continue
        lines = text.split("\n")
        parts = [lines[first - 1 : last] for first, last in spans]
        short = [
            p if len(p) <= _MOST_LINES else [*p[:3], "[and all down to]", p[-1]] for p in parts
        ]
        body = "all of it" if spans == (whole(text),) else "\n...\n".join(map("\n".join, short))
        quoted.append(f"In {path}:\n{Lab.quote(body)}")
    return "\n\n".join(["", _PROTECTED.format(metric=task.final.metric), *quoted]) * bool(quoted)
