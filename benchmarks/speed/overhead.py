"""What a trial costs beyond its own work: in a large task, and with a heavy import."""

import itertools
import os
import statistics
import tempfile
from pathlib import Path

from rig import EVALUATOR, TASK, cpu_of, ledger_of, make_task, search, search_trials, serve

TRIALS = 60


def fill(folder, files, size, place):
    for number in range(files):
        (file := folder / place(number)).parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as stream:
            for start in range(0, size, 64 << 20):
                stream.write(os.urandom(min(size - start, 64 << 20)))


LARGE = {
    "2 GB in one file": (1, 2 << 30, lambda n: "data.bin"),
    "2 GB in 500 files": (500, 4 << 20, lambda n: f"data/{n}.bin"),
    "20,000 files in one folder": (20_000, 1000, lambda n: f"data/{n}.txt"),
    "20,000 files in 40 folders": (20_000, 1000, lambda n: f"part{n % 40}/{n}.txt"),
    "20,000 files beside the code": (20_000, 1000, lambda n: f"{n}.txt"),
}


def milliseconds(evaluator=EVALUATOR, task=TASK, files=None):
    """From the end of one trial to the end of the next, on one slot, with an instant model."""
    with tempfile.TemporaryDirectory() as place:
        folder = make_task(Path(place, "task"), evaluator, task)
        if files:
            fill(folder, *files)
        cpu_of(search(serve(), TRIALS, 1), folder)
        ends = [at for at, trial in search_trials(ledger_of(folder)) if trial["status"] == "ok"]
    assert len(ends) == TRIALS
    return 1000 * statistics.fmean(b - a for a, b in itertools.pairwise(ends))


if __name__ == "__main__":
    heavy = f"from sklearn.linear_model import Ridge\n{EVALUATOR}"
    warm, cold = milliseconds(heavy), milliseconds(heavy, TASK.replace('"python', '"exec python'))
    print(f"scikit-learn: {warm:.0f} ms warm, {cold:.0f} cold: {cold / warm:.0f} times (target 5)")
    tiny = milliseconds()
    print(f"a tiny task: {tiny:.0f} ms")
    for name, files in LARGE.items():
        more = milliseconds(files=files) - tiny
        print(f"{name}: {more:+.0f} ms, {1 + more / tiny:.1f} times (target +50 ms)", flush=True)
