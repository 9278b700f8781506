"""A simulated proposer, served over HTTP, and the landscapes on which its edits land.

The proposer ignores the prompt: its n-th reply in a run adds the same change, whoever asks. So the
benchmark measures how an agent chooses parents, repeats and its final pick, and not its prompts.
This file uses only the standard library, since OpenEvolve's environment imports it too.
"""

import itertools
import json
import random
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ORIGINAL = "CHANGES = [\n]\n"
TRIALS = 150
NOISES = (0.1, 0.5, 1.0)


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


def true_value(landscape, program):
    return LANDSCAPES[landscape](re.findall(r'"(c\d+_\d+)"', program))


def serve():
    """Starts the proposer. A run's address is the one returned, then `/NAME/SEED/v1`."""
    counters = defaultdict(itertools.count)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            change = f"c{self.path.split('/')[2]}_{next(counters[self.path])}"
            block = f'<<<<<<< SEARCH\n]\n=======\n    "{change}",\n]\n>>>>>>> REPLACE\n'
            message = {"role": "assistant", "content": f"Add the change {change}.\n\n{block}"}
            reply = {
                "id": change,
                "object": "chat.completion",
                "created": 0,
                "model": "simulated",
                "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
            }
            data = json.dumps(reply).encode()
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
