"""Finding a named number in what a program printed. Start at `output.py`."""
