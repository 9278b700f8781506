"""Measure `jumar proxy build` and `predict` on held-out models, against their targets.

Usage: python benchmarks/proxy/items.py DATA_FOLDER [--repeats N] [--simulated]

The folder holds matrices named *.csv.gz, with the columns model, date, then one for each item.
Each proxy is built on 70% of the models: random ones, the oldest, or the weakest. Each repeat has
its own seed, and its own random split. Exits with 1 if a target is missed.
"""

import argparse
import csv
import gzip
import resource
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support.matrices import KINDS, simulate, write_wide

from jumar._proxy.items.building import build
from jumar._proxy.items.estimates import estimate
from jumar._proxy.items.matrix import Matrix
from jumar._proxy.items.reading import read_matrix
from jumar._proxy.items.validation import agreeing_pairs

MOST_ERROR = {"random": 0.65, "later": 0.65, "stronger": 0.70}
SHAPES = [(60, 800), (40, 164), (40, 1500), (20, 600), (80, 500)]


def dates_of(path: Path) -> list[str]:
    with gzip.open(path, "rt", newline="") as file:
        return [row["date"] for row in csv.DictReader(file)]


def order(matrix: Matrix, dates: list[str], split: str, seed: int) -> np.ndarray:
    if split == "random":
        return np.random.default_rng(seed).permutation(len(matrix.models))
    if split == "stronger":
        return np.argsort(matrix.scores.mean(axis=1), kind="stable")
    return np.array(sorted((at for at, date in enumerate(dates) if date), key=dates.__getitem__))


def rows_of(matrix: Matrix, rows: np.ndarray) -> Matrix:
    return replace(
        matrix, models=tuple(matrix.models[at] for at in rows), scores=matrix.scores[rows]
    )


def pa(found: np.ndarray, true: np.ndarray) -> float:
    right, pairs = agreeing_pairs(found, true)
    return 100 * right / pairs


def trial(matrix: Matrix, rows: np.ndarray, seed: int) -> list[float]:
    """Our error, that of random items, our lead in PA, the coverage and the half-width."""
    past, new = (rows_of(matrix, part) for part in np.split(rows, [round(0.7 * len(rows))]))
    size = 100 if len(matrix.items) >= 200 else 25
    found = estimate(build(past, size, seed=seed, other_sizes=()), new).models.values()
    ours, true = np.array([one.score for one in found]), new.scores.mean(axis=1)
    low, high = np.array([one.interval for one in found]).T
    rng = np.random.default_rng(seed)
    draws = [rng.choice(len(matrix.items), size, replace=False) for _ in range(200)]
    theirs = np.array([new.scores[:, drawn].mean(axis=1) for drawn in draws])
    return [
        np.abs(ours - true).mean(),
        np.abs(theirs - true).mean(),
        pa(ours, true) - fmean(pa(one, true) for one in theirs),
        100 * ((low <= true) & (true <= high)).mean(),
        (high - low).mean() / 2,
    ]


def largest() -> tuple[float, float]:
    """CPU seconds and gigabytes for the whole command, on 500 models by 15,000 items."""
    with tempfile.TemporaryDirectory() as folder:
        path = write_wide(Path(folder, "large.csv"), simulate("topics", 500, 15_000))
        arguments = ["proxy", "build", path, "--items", "100", "-o", Path(folder, "proxy.json")]
        subprocess.run([sys.executable, "-m", "jumar", *arguments], check=True, capture_output=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--simulated", action="store_true", help="use simulated matrices instead")
    options = parser.parse_args()
    if options.simulated:
        shapes = zip(KINDS, SHAPES, strict=True)
        sources = {kind: (simulate(kind, *shape), []) for kind, shape in shapes}
    else:
        paths = sorted(options.folder.glob("*.csv.gz"))
        sources = {p.name.split(".")[0]: (read_matrix([p]), dates_of(p)) for p in paths}
    if not sources:
        parser.error(f"{options.folder} has no *.csv.gz")
    print("| Split | Matrix | Error | Ratio | Worst repeat | PA lead | Covered | Half-width |")
    print("|---" * 8 + "|")
    targets, leads, singles = [], [], []
    for split, most in MOST_ERROR.items():
        results = []
        for name, (matrix, dates) in sources.items():
            if split == "later" and sum(map(bool, dates)) < 10:
                continue
            seeds = range(options.repeats)
            trials = np.array([trial(matrix, order(matrix, dates, split, s), s) for s in seeds])
            error, baseline, lead, covered, width = trials.mean(axis=0)
            each = trials[:, 0] / trials[:, 1]
            singles += list(each)
            results.append((error / baseline, lead, covered))
            print(
                f"| {split} | {name} | {error:.4f} | {error / baseline:.2f} | {each.max():.2f} "
                f"| {lead:+.1f} | {covered:.0f}% | {width:.3f} |",
                flush=True,
            )
        if results:
            ratios, lead, covered = zip(*results, strict=True)
            leads += lead
            mean = geometric_mean(ratios)
            targets += [
                (f"{split}: mean ratio {mean:.3f}, at most {most}", mean <= most),
                (f"{split}: worst matrix {max(ratios):.2f}, at most 1", max(ratios) <= 1),
                (f"{split}: covered {fmean(covered):.1f}%, at least 90%", fmean(covered) >= 90),
            ]
    targets.append((f"PA lead {fmean(leads):+.2f}, at least 1", fmean(leads) >= 1))
    if not options.simulated:
        seconds, memory = largest()
        text = f"500 by 15,000: {seconds:.0f} CPU seconds and {memory:.2f} GB, under 60 and 2"
        targets.append((text, seconds < 60 and memory < 2))
    print(f"\nSingle proxies worse than random: {sum(r > 1 for r in singles)} of {len(singles)}")
    for text, met in targets:
        print("met   " if met else "MISSED", text)
    return int(not all(met for _, met in targets))


if __name__ == "__main__":
    sys.exit(main())
