"""Each example, with a scripted model: `improved` for a truly better edit, and not for a harmless one."""

import json
import math
import re
import shutil
import sys
from pathlib import Path

import pytest
from support.server import block, chat, whole
from support.tasks import jumar

EXAMPLES = Path(__file__).parents[2] / "examples"

SORTED = """\
#include <stdint.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b) { return *(int32_t *)a - *(int32_t *)b; }

int64_t count_close_pairs(int32_t *values, int size, int32_t reach) {
    qsort(values, size, sizeof *values, ascending);
    int64_t count = 0;
    for (int low = 0, high = 0; high < size; count += high++ - low)
        while (values[high] - values[low] > reach) low++;
    return count;
}
"""


FEW = ("--pairs", 6)
CPU_CLOCK = """\
import os, resource, subprocess, sys

status = subprocess.call("./pairs")
used = resource.getrusage(resource.RUSAGE_CHILDREN)
with open(os.environ["JUMAR_OUT"] + "/cpu", "w") as file:
    file.write(f"{used.ru_utime + used.ru_stime:.6f}")
sys.exit(status)
"""


def time_by_the_processor(root):
    """On a busy machine, a wait for a core can outweigh the loop itself."""
    (root / "cpu_clock.py").write_text(CPU_CLOCK)
    text = (root / "jumar.toml").read_text()
    for old, new in {
        'run = "./pairs"': 'run = "python cpu_clock.py"',
        'score = "': 'score = "JUMAR_SECONDS=$(cat $JUMAR_OUT/cpu) ',
    }.items():
        assert old in text
        text = text.replace(old, new)
    (root / "jumar.toml").write_text(text)


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def copy_of(name, root):
    left_over = shutil.ignore_patterns(".venv", ".jumar", "data", "uv.lock")
    return shutil.copytree(EXAMPLES / name, root, dirs_exist_ok=True, ignore=left_over)


def run(root, server, trials, *flags):
    return jumar(root, "run", *server.flags, "--trials", trials, "--seed", 1, "--json", *flags).json


@needs("uv")
def test_a_training_repository(root, serve):
    copy_of("training", root)
    better = run(
        root, serve(block("HISTORY = 1\nSTEPS = 150", "HISTORY = 3\nSTEPS = 600")), 1, *FEW
    )
    assert (better["verdict"], better["sealed"]) == ("improved", True)
    harmless = run(root, serve(block("STEPS = 150", "STEPS = 100 + 50")), 1, *FEW)
    assert harmless["candidates"][1]["status"] == "ok"
    assert harmless["verdict"] == "not_shown"


@needs("make", "cc")
def test_a_hot_loop_in_c(root, serve):
    copy_of("hot-loop", root)
    time_by_the_processor(root)
    server = serve(
        block("return count;", "return oops;"), block("return oops;", "return 0;"), whole(SORTED)
    )
    better = run(root, server, 3, *FEW)
    assert [c["status"] for c in better["candidates"]] == ["ok", "build_failed", "crashed", "ok"]
    assert re.search(r"error: .*oops", server.requests[1].text)
    assert better["verdict"] == "improved"
    assert not (root / "pairs").exists()
    # No seed fixes a clock, so up to 2.5% of harmless edits pass by luck. Ask for half the real gain.
    config, bar = root / "jumar.toml", f"pairs = 10\nmin_gain = {better['gain'] / 2}"
    config.write_text(config.read_text().replace("min_gain = 0.02", bar))
    harmless = run(root, serve(block("return count;", "return count; /* all of them */")), 1)
    assert [c["status"] for c in harmless["candidates"]] == ["ok", "ok"]
    assert harmless["verdict"] != "improved"


def solver(request):
    """A simulated model that multiplies only small numbers, unless it is told to use the tool."""
    system, question, *rest = request.body["messages"]
    a, b = map(int, re.findall(r"\d+", question["content"]))
    if rest:
        return f"That makes {rest[-1]['content']}"
    if "multiply" not in system["content"]:
        return f"About {a * b + (math.log10(a * b) > 5)}"
    reply = chat(None, finish="tool_calls")
    call = {"name": "multiply", "arguments": json.dumps({"a": a, "b": b})}
    reply.body["choices"][0]["message"]["tool_calls"] = [
        {"id": "1", "type": "function", "function": call}
    ]
    return reply


def test_a_harness_that_calls_a_paid_model(root, serve):
    config = copy_of("harness", root) / "jumar.toml"
    config.write_text(f"python = {json.dumps(sys.executable)}\n{config.read_text()}")

    def both(edit):
        return serve(lambda request: solver(request) if request.body["model"] == "solver" else edit)

    server = both(whole("Always use the multiply tool. End your reply with the number alone."))
    better = run(root, server, 1, "--price", "1,2")
    assert (better["verdict"], better["result"], better["unmetered"]) == ("improved", 1, False)
    assert better["cost"] == pytest.approx(len(server.requests) * 200e-6)
    harmless = run(root, both(block("the question", "the question, please")), 1, "--price", "1,2")
    assert harmless["verdict"] == "not_shown"
