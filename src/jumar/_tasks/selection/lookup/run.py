"""Put each question to the harness, and leave its answers and its calls for the scorer."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from harness import Harness  # type: ignore[import-not-found]

MAX_CALLS, MAX_PROMPT_CHARACTERS, MAX_REPLY_TOKENS = 4, 2500, 1000

opener = build_opener(ProxyHandler({}))
failures: list[str] = []


class OverLimit(Exception):
    pass


def complete(prompt: str, max_tokens: int) -> dict[str, Any]:
    messages = [{"role": "user", "content": prompt}]
    request = Request(
        f"{os.environ['OPENAI_BASE_URL']}/chat/completions",
        json.dumps({"model": "solver", "messages": messages, "max_tokens": max_tokens}).encode(),
        {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"},
    )
    try:
        with opener.open(request) as response:
            choice = json.load(response)["choices"][0]
        reply, finish = choice["message"].get("content") or "", choice.get("finish_reason")
    except Exception as error:
        said = error.read().decode(errors="replace") if isinstance(error, HTTPError) else ""
        failures.append(f"{error} {said}")
        raise
    return {"prompt": prompt, "reply": reply, "cut_off": finish == "length"}


def attempt(question: str) -> dict[str, Any]:
    calls: list[dict[str, Any]] = []
    asked: list[bool] = []  # whether each call kept to the limits

    def ask(prompt: str, max_tokens: int = MAX_REPLY_TOKENS) -> str:
        fits = len(prompt) <= MAX_PROMPT_CHARACTERS and max_tokens <= MAX_REPLY_TOKENS
        asked.append(fits and len(asked) < MAX_CALLS)
        if not all(asked):
            raise OverLimit
        calls.append(call := complete(prompt, max_tokens))
        return str(call["reply"])

    try:
        answer = harness.answer(question, ask)
    except OverLimit:
        answer = None
    return {"answer": answer if all(asked) else None, "over": not all(asked), "calls": calls}


data = json.loads(Path(sys.argv[1]).read_text())
harness = Harness(data["notes"])
try:
    with ThreadPoolExecutor(10) as pool:
        attempts = list(pool.map(attempt, data["questions"]))
finally:
    if failures:  # even if the harness caught it: a failed call is no wrong answer
        sys.exit(f"A call to the model failed: {failures[0]}")
Path(os.environ["JUMAR_OUT"], "attempts.json").write_text(json.dumps(attempts, default=str))
