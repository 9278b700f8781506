"""SIGKILL a real run at seeded moments, resume it, and compare it with an unbroken run.

Usage: python benchmarks/kills.py [MOMENTS]

A moment is a count of ledger records and a delay after it. Each run takes up to ten kills in a row.
Any failed check ends this with a traceback.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import kills
from support.server import ScriptedServer

STAGES = ["start-up", "search", "verdict", "preflight", "search"] * 2
TRIALS, PAIRS = 12, 8


def moments(draw, unbroken, number):
    """Pairs of a record count and a delay, in the order in which a run meets them."""
    counts = {stage: [] for stage in STAGES}
    for count in range(len(unbroken) - 2):  # any later, and the run may be over before the kill
        counts[kills.stage(unbroken[:count])].append(count)
    return sorted(
        (draw.choice(counts[stage]), draw.uniform(0, 1.5 if stage == "start-up" else 0.015))
        for stage in STAGES[:number]
    )


def reached(count):
    """A call that a kill cut short adds a record that the unbroken run lacks."""

    def when(records):
        cut_short = len(kills.of_kind(records, "CallBegan")) - len(kills.answered(records))
        in_flight = bool(records) and records[-1][0] == "CallBegan"
        return len(records) - cut_short + in_flight >= count

    return when


def main(wanted, folder, server):
    flags, began = [*server.flags, "--price", "1,1", "--trials", TRIALS], time.monotonic()
    reference = kills.Victim(kills.task(folder / "unbroken", PAIRS), flags)
    verdict, unbroken = reference.finish()["verdict"], reference.records()
    expected, draw, stages = kills.story(unbroken), random.Random(0), Counter()
    runs = asked_again = 0
    while stages.total() < wanted:
        runs += 1
        victim = kills.Victim(kills.task(folder / f"run{runs}", PAIRS), flags)
        server.requests.clear()
        for count, delay in moments(draw, unbroken, wanted - stages.total()):
            if victim.kill(reached(count), delay):
                stages[kills.stage(victim.records())] += 1
        victim.finish()
        records = victim.records()
        assert kills.story(records) == expected, f"run {runs} differs from the unbroken one"
        assert len(server.requests) <= len(kills.of_kind(records, "CallBegan")), "an unbilled call"
        asked_again += len(server.requests) - len(expected["replies"])
        print(f"run {runs}: equals the unbroken run; {stages.total()} kills so far", flush=True)
    print(
        f"The unbroken run: {len(expected['trials'])} trials, {len(expected['replies'])} replies, "
        f"verdict {verdict}.\n"
        f"{stages.total()} kills in {runs} runs: "
        f"{', '.join(f'{number} in {stage}' for stage, number in stages.items())}.\n"
        "No recorded trial or reply was lost or repeated, and no process or scratch folder left.\n"
        f"Requests sent again, as the kill came before their reply was recorded: {asked_again}.\n"
        f"{time.monotonic() - began:.0f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("moments", type=int, nargs="?", default=50)
    with tempfile.TemporaryDirectory() as folder, closing(ScriptedServer(kills.reply)) as server:
        main(parser.parse_args().moments, Path(folder).resolve(), server)
