"""Ask the model each question, with a calculator. Ordinary use of the `openai` SDK."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from openai import OpenAI

client = OpenAI()
prompt = Path("prompt.txt").read_text()
NUMBERS = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}
TOOLS = [{"type": "function", "function": {"name": "multiply", "parameters": NUMBERS}}]


def answer(question):
    messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question}]
    for _ in range(3):
        reply = client.chat.completions.create(
            model="solver", messages=messages, tools=TOOLS, max_tokens=400
        )
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content or ""
        messages.append(message)
        for call in message.tool_calls:
            numbers = json.loads(call.function.arguments)
            product = str(int(numbers["a"]) * int(numbers["b"]))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": product})
    return ""


questions = json.loads(Path("questions", f"{os.environ['JUMAR_SPLIT']}.json").read_text())
with ThreadPoolExecutor(4) as pool:
    replies = dict(zip(questions, pool.map(answer, questions.values()), strict=True))
Path(os.environ["JUMAR_OUT"], "replies.json").write_text(json.dumps(replies))
