"""Whether a candidate costs more late in a long run. Usage: long_run.py [CANDIDATES]

The cost is the CPU time of Jumar and of all its descendants, less that of starting.
"""

import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from rig import EVALUATOR, cpu_of, make_task, search, serve

SPAN, START = 500, 10
NOISY = "import random\n" + EVALUATOR.replace("0.5))", "0.5) + random.gauss(0, 0.05))")


def cpu_so_far(root):
    total = 0.0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def yardstick():
    """The CPU time of a fixed piece of work, as a shared machine's speed drifts."""
    began = time.thread_time()
    sorted(str(number) for number in range(2000))
    return time.thread_time() - began


def measure(folder, evaluator, candidates):
    marks, kernel, speeds = {}, [], ([], [])
    last = candidates - 1

    def heard(number):
        if number in (START, START + SPAN, last - SPAN, last):
            marks[number] = cpu_so_far(kernel[0])
        if START <= number < START + SPAN or number >= last - SPAN:
            speeds[number >= last - SPAN].append(yardstick())
        if number == last:
            with open(f"/proc/{kernel[0].pid}/status") as status:
                marks["peak"] = next(int(x.split()[1]) for x in status if x.startswith("VmHWM"))
            kernel[0].terminate()

    command = search(serve(heard=heard), 10 * candidates, 2)
    with suppress(SystemExit):  # it is stopped at that candidate, whatever repeats it has made
        cpu_of(
            command, make_task(folder, evaluator), lambda p: kernel.append(psutil.Process(p.pid))
        )
    first, final = (1000 * (marks[at + SPAN] - marks[at]) / SPAN for at in (START, last - SPAN))
    print(
        f"first {first:.1f} ms, last {final:.1f} ms: ratio {final / first:.2f} (target 1.3); "
        f"the machine's own drift {sum(speeds[1]) / sum(speeds[0]):.2f}; "
        f"kernel's peak {marks['peak'] / 1024:.0f} MB (target 300)",
        flush=True,
    )


if __name__ == "__main__":
    for name, evaluator in (("exact", EVALUATOR), ("noisy", NOISY)):
        with tempfile.TemporaryDirectory() as place:
            print(f"{name} scores:", end=" ")
            measure(Path(place, "task"), evaluator, int((sys.argv[1:] or [10_000])[0]))
