"""Fit each model's time horizon, and compare it with the published one.

Usage: python benchmarks/horizon.py DATA_FOLDER

The folder holds runs.csv.gz and published.csv. Exits with 1 if a horizon is off by more than 0.1%.
"""

import argparse
import math
import sys
from pathlib import Path

from jumar._bench.horizon import horizons
from jumar._tables.table import read_table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    fitted = horizons(folder / "runs.csv.gz").models
    published = read_table(folder / "published.csv", ["model", "horizon"])
    errors = []
    for line, model in zip(published.lines, published.names("model"), strict=True):
        theirs, ours = published.number(line, "horizon"), fitted[model].horizon or math.inf
        errors.append(abs(ours / theirs - 1))
        print(f"{model:40} {ours:9.4f} {theirs:9.4f} {errors[-1]:8.4%}")
    print(f"Worst relative error over {len(errors)} models: {max(errors):.4%}")
    return int(max(errors) > 0.001)


if __name__ == "__main__":
    sys.exit(main())
