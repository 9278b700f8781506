"""`jumar init --data` on two million rows, beside one plain pass of Python's `csv` over them.

uv run python benchmarks/large_table.py
"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS = 2_000_000
WRITE = """
import sys, numpy as np, pyarrow as pa
from pyarrow.csv import write_csv
rows, rng = int(sys.argv[2]), np.random.default_rng(0)
words = np.array([a + b for a in "ghijklmnop" for b in "qrstuvwxyz"])
table = {"id": np.arange(rows), **{f"x{n}": rng.normal(size=rows).round(5) for n in range(8)}}
table |= {f"kind{n}": rng.choice(words, rows) for n in range(3)}
table["when"] = np.datetime64("2020-01-01T00:00:00") + rng.integers(10**8, size=rows)
table["price"] = (table["x0"] + rng.normal(size=rows)).round(4)
write_csv(pa.table(table), sys.argv[1])
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        subprocess.run([sys.executable, "-c", WRITE, table, str(ROWS)], check=True)
        began = time.monotonic()
        with table.open(newline="") as file:
            sum(1 for _ in csv.reader(file))
        plain, began = time.monotonic() - began, time.monotonic()
        flags = ["--data", str(table), "--target", "price"]
        init = subprocess.Popen([sys.executable, "-m", "jumar", "init", f"{folder}/task", *flags])
        _, status, usage = os.wait4(init.pid, 0)
        init.returncode, seconds = status, time.monotonic() - began
        size, peak = table.stat().st_size, usage.ru_maxrss * 1024
    assert status == 0
    print(f"{seconds:.0f} s, {seconds / plain:.0f} times a plain pass")
    print(f"{peak / 1e9:.2f} GB, {peak / size:.1f} times the file's {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
