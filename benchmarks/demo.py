"""The demo, once for each of ten seeds: its verdict, and how long it takes from start to end."""

import json
import subprocess
import sys
import tempfile
import time

for seed in range(10):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "jumar", "demo", "--seed", str(seed), "--json"]
        began = time.monotonic()
        done = subprocess.run(command, cwd=folder, capture_output=True, check=True)
        seconds, result = time.monotonic() - began, json.loads(done.stdout)
    scores = f"{result['original']:.3f} to {result['result']:.3f}"
    if cpu := result["metrics"].get("trial.cpu_seconds"):
        scores += f" at {cpu['result'] / cpu['original']:.2f} times the CPU time"
    print(f"seed {seed}: {result['verdict']}, log loss {scores}, {seconds:.0f} s", flush=True)
