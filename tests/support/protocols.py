"""A scripted reply in each provider's format, whole or streamed."""

import json
import struct
import zlib
from dataclasses import dataclass


@dataclass
class Says:
    text: str = ""
    calls: tuple = ()
    """Each a tool's name and its arguments."""
    sent: int = 100
    cached: int = 0
    """Of `sent`."""
    ends: bool = True
    """Whether a stream gets as far as its last events."""


def encode(says, path, streamed):
    """The content type and the body. A reply has 50 output tokens."""
    if "converse" in path:
        return "application/vnd.amazon.eventstream", b"".join(
            map(_frame, _cut(says, _bedrock(says)))
        )
    forms = {"/messages": _anthropic, "enerateContent": _gemini, "/responses": _responses}
    form = next((form for sign, form in forms.items() if sign in path), _chat)
    whole, events = form(says)
    if not (streamed or "streamGenerate" in path):
        return "application/json", json.dumps(whole).encode()
    lines = (f"event: {e['type']}\n" * ("type" in e) if "type" in e else "" for e in events)
    text = [f"{kind}data: {json.dumps(e)}\n\n" for kind, e in zip(lines, events, strict=True)]
    return "text/event-stream", "".join(_cut(says, text)).encode()


def _cut(says, events):
    return events if says.ends else events[:-2]


def _chat(says):
    calls = [
        {
            "index": n,
            "id": f"c{n}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(given)},
        }
        for n, (name, given) in enumerate(says.calls)
    ]
    message = {
        "role": "assistant",
        "content": says.text,
        **({"tool_calls": calls} if calls else {}),
    }
    usage = {"prompt_tokens": says.sent, "completion_tokens": 50, "total_tokens": says.sent + 50}
    usage["prompt_tokens_details"] = {"cached_tokens": says.cached}
    head = {"id": "c", "created": 1, "model": "maker/scripted", "provider": "scripted"}
    ending = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    chunk = {**head, "object": "chat.completion.chunk"}
    return {
        **head,
        "object": "chat.completion",
        "choices": [{**ending, "message": message}],
        "usage": usage,
    }, [
        {**chunk, "choices": [{"index": 0, "delta": message}]},
        {**chunk, "choices": [{**ending, "delta": {}}]},
        {**chunk, "choices": [], "usage": usage},
    ]


def _responses(says):
    part = {"type": "output_text", "text": says.text, "annotations": []}
    message = {
        "type": "message",
        "id": "m",
        "role": "assistant",
        "status": "completed",
        "content": [part],
    }
    calls = [
        {
            "type": "function_call",
            "id": f"f{n}",
            "call_id": f"c{n}",
            "name": name,
            "arguments": json.dumps(given),
        }
        for n, (name, given) in enumerate(says.calls)
    ]
    usage = {"input_tokens": says.sent, "output_tokens": 50, "total_tokens": says.sent + 50}
    usage["input_tokens_details"] = {"cached_tokens": says.cached}
    head = {"id": "r", "object": "response", "created_at": 1, "model": "scripted", "output": []}
    whole = {**head, "status": "completed", "output": [message, *calls], "usage": usage}
    place = {"item_id": "m", "output_index": 0, "content_index": 0}
    events = [
        {"type": "response.created", "response": {**head, "status": "in_progress"}},
        {"type": "response.output_text.delta", "delta": says.text, "logprobs": [], **place},
        *(
            {"type": "response.output_item.added", "output_index": n, "item": c}
            for n, c in enumerate(calls, 1)
        ),
        {"type": "response.output_text.done", "text": says.text, "logprobs": [], **place},
        {"type": "response.completed", "response": whole},
    ]
    return whole, [{**event, "sequence_number": n} for n, event in enumerate(events)]


def _anthropic(says):
    blocks = [{"type": "text", "text": says.text}]
    blocks += [
        {"type": "tool_use", "id": f"c{n}", "name": name, "input": given}
        for n, (name, given) in enumerate(says.calls)
    ]
    usage = {"input_tokens": says.sent - says.cached, "cache_read_input_tokens": says.cached}
    head = {"id": "m", "type": "message", "role": "assistant", "model": "scripted"}
    ending = {"stop_reason": "tool_use" if says.calls else "end_turn"}
    events = [
        {
            "type": "message_start",
            "message": {**head, "content": [], "usage": {**usage, "output_tokens": 0}},
        }
    ]
    for index, block in enumerate(blocks):
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": says.text}
        if index:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 50}},
        {"type": "message_stop"},
    ]
    return {**head, **ending, "content": blocks, "usage": {**usage, "output_tokens": 50}}, events


def _gemini(says):
    parts = [
        {"text": says.text},
        *({"functionCall": {"name": n, "args": given}} for n, given in says.calls),
    ]
    first = {"content": {"role": "model", "parts": parts}}
    usage = {"promptTokenCount": says.sent, "cachedContentTokenCount": says.cached}
    usage |= {"candidatesTokenCount": 30, "thoughtsTokenCount": 20}
    empty = {"content": {"role": "model", "parts": [{"text": ""}]}}
    return {"candidates": [{**first, "finishReason": "STOP"}], "usageMetadata": usage}, [
        {"candidates": [first]},
        {"candidates": [empty]},
        {"candidates": [{**empty, "finishReason": "STOP"}], "usageMetadata": usage},
    ]


def _bedrock(says):
    events = [
        ("messageStart", {"role": "assistant"}),
        ("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": says.text}}),
        ("contentBlockStop", {"contentBlockIndex": 0}),
    ]
    for index, (name, given) in enumerate(says.calls, 1):
        place, use = {"contentBlockIndex": index}, {"toolUseId": f"c{index}", "name": name}
        events += [
            ("contentBlockStart", {**place, "start": {"toolUse": use}}),
            ("contentBlockDelta", {**place, "delta": {"toolUse": {"input": json.dumps(given)}}}),
            ("contentBlockStop", place),
        ]
    usage = {"inputTokens": says.sent - says.cached, "cacheReadInputTokens": says.cached}
    usage |= {"outputTokens": 50, "totalTokens": says.sent + 50}
    reason = "tool_use" if says.calls else "end_turn"
    return [*events, ("messageStop", {"stopReason": reason}), ("metadata", {"usage": usage})]


def _frame(event):
    """Amazon's event stream: two lengths, headers and a payload, with two checksums."""
    kind, payload = event[0], json.dumps(event[1]).encode()
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name, 7, len(value), value)
        for name, value in ((b":event-type", kind.encode()), (b":message-type", b"event"))
    )
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))
