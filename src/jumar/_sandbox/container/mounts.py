"""The flag that shows a file or folder in a container."""

import csv
import io
import os


def mount(source: str, target: str, *options: str) -> str:
    """Both engines read the flag as a line of CSV, so a path may hold a comma."""
    line = io.StringIO()
    fields = ["type=bind", f"source={os.path.realpath(source)}", f"target={target}", *options]
    csv.writer(line, lineterminator="").writerow(fields)
    return f"--mount={line.getvalue()}"
