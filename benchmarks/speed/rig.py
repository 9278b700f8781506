"""What the speed benchmarks share: a scripted model, a trivial task, and the clocks."""

import itertools
import json
import os
import random
import resource
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from jumar._sandbox.linux import adopt_orphans

JUMAR = str(Path(sys.executable).with_name("jumar"))
PROGRAM = "def value():\n    return {}\n"
EVALUATOR = "from program import value\n\nprint('score:', -abs(value() - 0.5))\n"
TASK = """\
edit = ["program.py"]
metric = "score"
direction = "max"
verdict.pairs = 3 # these benchmarks time the search
[public]
run = "python evaluate.py"
"""

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def serve(seconds=0.0, heard=lambda number: None):
    """A model that sends a new program after this long, whatever it is asked. Returns its URL."""
    numbers = itertools.count()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            heard(number := next(numbers))
            time.sleep(seconds)
            text = f"Another value.\n```python\n{PROGRAM.format(random.Random(number).random())}```"
            message = {"role": "assistant", "content": text}
            reply = {
                "id": str(number),
                "object": "chat.completion",
                "created": 0,
                "model": "scripted",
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

    ThreadingHTTPServer.request_queue_size = 1024
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"


def make_task(folder, evaluator=EVALUATOR, task=TASK):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "program.py").write_text(PROGRAM.format(0.0))
    (folder / "evaluate.py").write_text(evaluator)
    (folder / "jumar.toml").write_text(task)
    return folder


def search(url, trials, workers):
    """The command for a run of the default agent."""
    budget = ["--trials", str(trials), "--workers", str(workers), "--seed", "0"]
    return [JUMAR, "run", "--model", "scripted", "--base-url", url, *budget]


def cpu_of(command, folder, began=lambda process: None):
    """The CPU seconds of a command and of all its descendants, orphans included."""
    adopt_orphans()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with open(folder.with_suffix(".log"), "w+") as log:
        began(process := subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
        if process.wait():
            log.seek(0)
            sys.exit(log.read()[-3000:])
    with suppress(ChildProcessError):
        while True:
            os.wait()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def records(ledger, kind):
    """Each as its Unix time and its fields."""
    with closing(sqlite3.connect(ledger)) as db:
        rows = db.execute("SELECT at, data FROM records WHERE kind = ? ORDER BY id", [kind])
        return [(at, json.loads(data)) for at, data in rows]


def ledger_of(folder):
    return max(folder.glob(".jumar/runs/*/ledger.sqlite"), key=os.path.getmtime)


def search_trials(ledger):
    return [(at, trial) for at, trial in records(ledger, "Measured") if trial["phase"] == "search"]
