"""Prints, as Markdown, how the free change check does on the model-labelled diffs beside it."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, get_args

from jumar._kernel.edits.classify import Change, change_between


class Outcome(NamedTuple):
    name: str
    meaning: Change
    mechanism: bool
    check: Change


def measure() -> list[Outcome]:
    data = tomllib.loads(Path(__file__).with_name("diffs.toml").read_text())
    outcomes = []
    for name, path, meaning, mechanism, *edits in data["diffs"]:
        old = new = data["bases"][path]
        for search, replacement in zip(edits[::2], edits[1::2], strict=True):
            if search not in new:
                raise ValueError(f"{name}: {search!r} is not in {path}")
            new = new.replace(search, replacement)
        if path.endswith(".py"):
            compile(new, name, "exec")  # a mistyped diff would pass for a structural one
        outcomes.append(Outcome(name, meaning, mechanism, change_between({path: old}, {path: new})))
    return outcomes


def table(rows: Sequence[str], columns: Sequence[str], counts: Counter[tuple[str, str]]) -> None:
    print("| Model's label |", " | ".join(f"Check: {column}" for column in columns), "|")
    print("|---|" + "---:|" * len(columns))
    for row in rows:
        print(f"| {row} |", " | ".join(str(counts[row, column]) for column in columns), "|")
    print()


def main() -> None:
    outcomes = measure()
    misses = [o for o in outcomes if o.meaning != o.check]
    print(f"The check agrees on {len(outcomes) - len(misses)} of {len(outcomes)} diffs.\n")
    table(get_args(Change), get_args(Change), Counter((o.meaning, o.check) for o in outcomes))
    rows, columns = ("mechanism", "not mechanism"), ("structural", "not structural")
    cells = Counter((rows[not o.mechanism], columns[o.check != "structural"]) for o in outcomes)
    table(rows, columns, cells)
    for miss in misses:
        print(f"- {miss.name}: {miss.meaning}, but the check says {miss.check}")


if __name__ == "__main__":
    main()
