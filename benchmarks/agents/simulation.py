"""A simulated proposer, served over HTTP, and the landscapes on which its edits land.

The proposer ignores the prompt: its n-th reply in a run adds the same change, whoever asks. So the
benchmark measures how an agent chooses parents, repeats and its final pick, and not its prompts.
Only where there are constants does it read the program, to guess at a new value for one.
This file uses only the standard library, since the rivals' environments import it too.
"""

import itertools
import json
import math
import random
import re
import threading
from collections import defaultdict
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ORIGINAL = "CHANGES = [\n]\n"
TRIALS = 150
NOISES = (0.1, 0.5, 1.0)


@cache
def effect(change):
    """One edit in ten is drawn from a helpful distribution. A typical effect is 0.6."""
    rng = random.Random(f"effect {change}")
    return rng.gauss(0.6 if rng.random() < 0.1 else -0.6, 0.6)


def additive(changes):
    return sum(map(effect, changes))


def plateaus(changes):
    """No edit helps alone. Three in ten are neutral halves of eight pairs; a whole pair gains 2."""
    halves, harm = set(), 0.0
    for change in changes:
        rng = random.Random(f"plateau {change}")
        if rng.random() < 0.3:
            halves.add((rng.randrange(8), rng.randrange(2)))
        else:
            harm += abs(effect(change))
    return 2.0 * sum((pair, 0) in halves and (pair, 1) in halves for pair in range(8)) - harm


def deceptive(changes):
    """The first edit picks a line. One in three gains 2 at once, and can never pass 3."""
    if not changes:
        return 0.0
    rest = additive(changes[1:])
    dead_end = random.Random(f"line {changes[0]}").random() < 1 / 3
    return min(2 + rest, 3.0) if dead_end else rest - 0.3


LANDSCAPES = {landscape.__name__: landscape for landscape in (additive, plateaus, deceptive)}


NAMES = ("alpha_scale", "step_scale", "width_scale", "mix_scale")
WITH_CONSTANTS = "".join(f"{name} = 1.0\n" for name in NAMES) + ORIGINAL
_PROGRAM = re.compile(r"(?m)(?:^\w+ = \S+\n)*^CHANGES = \[\n(?: +\"\w+\",\n)*\]")


def original(landscape):
    return WITH_CONSTANTS if landscape == "constants" else ORIGINAL


def true_value(landscape, program, seed=0):
    changes = re.findall(r'"(c\d+_\d+)"', program)
    if landscape != "constants":
        return LANDSCAPES[landscape](changes)
    # Each constant can gain 4, at 2 to 8 times or parts of its first value: as much as all edits.
    rng, gain = random.Random(f"constants {seed}"), additive(changes)
    for value in re.findall(r"(?m)^\w+_scale = (\S+)", program):
        best = rng.choice((-1, 1)) * math.log(rng.uniform(2, 8))
        gain += 4 * max(1 - (math.log(float(value)) / best - 1) ** 2, -3)
    return gain


def edit(prompt, seed, number):
    """The program that the prompt shows last, the lines to replace in it, and by what."""
    program, rng = [ORIGINAL, *_PROGRAM.findall(prompt)][-1], random.Random(f"{seed} {number}")
    if (constants := re.findall(r"(?m)^(\w+) = ([\d.e-]+)$", program)) and rng.random() < 0.3:
        name, value = rng.choice(constants)
        guess = float(value) * rng.lognormvariate(0, 0.7)
        return program, f"{name} = {value}", f"{name} = {guess:.3f}"
    return program, "]", f'    "c{seed}_{number}",\n]'


def reply(prompt, seed, number):
    _, old, new = edit(prompt, seed, number)
    return f"Make change {number}.\n\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def serve():
    """Starts the proposer. A run's address is the one returned, then `/NAME/SEED/v1`."""
    counters = defaultdict(itertools.count)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            prompt = "\n".join(str(message["content"]) for message in body["messages"])
            text = reply(prompt, self.path.split("/")[2], next(counters[self.path]))
            message = {"role": "assistant", "content": text}
            answer = {
                "id": "simulated",
                "object": "chat.completion",
                "created": 0,
                "model": "simulated",
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
            }
            data = json.dumps(answer).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
