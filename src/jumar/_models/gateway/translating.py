"""A request in a format that its provider does not speak goes through pydantic-ai.

Text, inline images, tools and the usual sampling settings carry over. A stream comes all at once.
"""

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic_ai import messages as parts
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.tools import ToolDefinition

from jumar._models.calls import Answer, Attempt
from jumar._models.connection import Connection
from jumar._models.conversation import arguments_of, converse
from jumar._models.gateway.formats import Json, Refused
from jumar._models.gateway.relay import Relay
from jumar._models.prices import Tokens

_SETTINGS = ("temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty")
_IDLE = """model messages system tools tool_choice stop stop_sequences stream stream_options user
metadata store service_tier cache_control max_tokens max_completion_tokens parallel_tool_calls usage
safety_identifier prompt_cache_key prompt_cache_retention prompt_cache_options"""
"""What is carried over in another way, or does not change a reply."""
_CHOICES = {"auto": "auto", "none": "none", "required": "required", "any": "required"}


class _Translated(Relay, ABC):
    schema_field: ClassVar[str]

    @abstractmethod
    def _history(self) -> Iterator[ModelMessage]: ...

    @abstractmethod
    def _reply(self, response: ModelResponse, answer: Answer) -> Iterator[Json]: ...

    def _prepare(self) -> None:
        body = self.body
        given = {key for key, value in body.items() if value and (key, value) != ("n", 1)}
        if lost := given - {*_SETTINGS, *_IDLE.split()}:
            raise Refused(
                400, f"`{min(lost)}` cannot be put in the format of this model's provider."
            )
        try:
            self._asked = [*self._history()]
            self._tools = [
                ToolDefinition(
                    name=tool["name"],
                    description=tool.get("description"),
                    parameters_json_schema=tool.get(self.schema_field) or {"type": "object"},
                )
                for tool in (one.get("function", one) for one in body.get("tools", ()))
            ]
            self._settings = {key: body[key] for key in _SETTINGS if key in body}
            if stop := body.get("stop") or body.get("stop_sequences"):
                self._settings["stop_sequences"] = [stop] if isinstance(stop, str) else stop
            if choice := body.get("tool_choice"):
                chosen: Json = {"type": choice} if isinstance(choice, str) else choice
                name = chosen.get("function", chosen).get("name")
                self._settings["tool_choice"] = [name] if name else _CHOICES[chosen["type"]]
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise Refused(
                400, f"The request's messages or tools cannot be read: {error!r}"
            ) from None

    def send(self, connection: Connection, attempt: Attempt) -> Answer:
        response, answer = converse(connection, self._asked, self._tools, self._settings, attempt)
        answer.text = connection.address.secrets().blank_code(answer.text)
        self._messages = [*self._reply(response, answer)]
        for message in self._messages if self.body.get("stream") else ():
            self._pass_on(message)
        answer.text = json.dumps(self._messages)
        return answer


class ChatRelay(_Translated):
    schema_field = "parameters"

    def _history(self) -> Iterator[ModelMessage]:
        names: dict[str, str] = {}
        for message in self.body["messages"]:
            role, content = message["role"], message.get("content")
            if role == "assistant":
                calls = [
                    parts.ToolCallPart(c["function"]["name"], c["function"]["arguments"], c["id"])
                    for c in message.get("tool_calls") or ()
                ]
                names |= {call.tool_call_id: call.tool_name for call in calls}
                yield ModelResponse([*[parts.TextPart(_text(content))] * bool(content), *calls])
            elif role == "tool":
                call = message["tool_call_id"]
                yield ModelRequest([parts.ToolReturnPart(names[call], _text(content), call)])
            elif role == "user":
                yield ModelRequest([parts.UserPromptPart(_content(content))])
            else:
                yield ModelRequest([parts.SystemPromptPart(_text(content))])

    def _reply(self, response: ModelResponse, answer: Answer) -> Iterator[Json]:
        calls = [
            {
                "index": index,
                "id": call.tool_call_id,
                "type": "function",
                "function": {"name": call.tool_name, "arguments": json.dumps(arguments_of(call))},
            }
            for index, call in enumerate(response.tool_calls)
        ]
        message = {"role": "assistant", "content": answer.text, "tool_calls": calls or None}
        usual = "tool_calls" if calls else "stop"
        finish = answer.finish if answer.finish in ("length", "content_filter") else usual
        used, streamed = answer.tokens or Tokens(input=0, output=0), self.body.get("stream")
        yield {
            "id": f"chatcmpl-{secrets.token_hex(8)}",
            "object": "chat.completion.chunk" if streamed else "chat.completion",
            "created": int(response.timestamp.timestamp()),
            "model": self.body["model"],
            "choices": [
                {"index": 0, "delta" if streamed else "message": message, "finish_reason": finish}
            ],
            "usage": {
                "prompt_tokens": used.input,
                "completion_tokens": used.output,
                "total_tokens": used.input + used.output,
            },
        }


class MessagesRelay(_Translated):
    schema_field = "input_schema"

    def _history(self) -> Iterator[ModelMessage]:
        names: dict[str, str] = {}
        if system := self.body.get("system"):
            yield ModelRequest([parts.SystemPromptPart(_text(system))])
        for message in self.body["messages"]:
            blocks = _blocks(message["content"])
            uses, results = (
                [b for b in blocks if b["type"] == k] for k in ("tool_use", "tool_result")
            )
            names |= {use["id"]: use["name"] for use in uses}
            if message["role"] == "assistant":
                calls = [parts.ToolCallPart(use["name"], use["input"], use["id"]) for use in uses]
                text = _text([block for block in blocks if block["type"] == "text"])
                yield ModelResponse([*[parts.TextPart(text)] * bool(text), *calls])
                continue
            told = [
                parts.ToolReturnPart(
                    names[r["tool_use_id"]], _text(r.get("content")), r["tool_use_id"]
                )
                for r in results
            ]
            rest = [block for block in blocks if block not in results]
            yield ModelRequest([*told, *([parts.UserPromptPart(_content(rest))] if rest else [])])

    def _reply(self, response: ModelResponse, answer: Answer) -> Iterator[Json]:
        blocks: list[Json] = [{"type": "text", "text": answer.text}] * bool(
            answer.text or not response.tool_calls
        )
        blocks += [
            {
                "type": "tool_use",
                "id": c.tool_call_id,
                "name": c.tool_name,
                "input": arguments_of(c),
            }
            for c in response.tool_calls
        ]
        usual = "tool_use" if response.tool_calls else "end_turn"
        reason = {"length": "max_tokens", "content_filter": "refusal"}.get(
            answer.finish or "", usual
        )
        used = answer.tokens or Tokens(input=0, output=0)
        ending = {"stop_reason": reason, "stop_sequence": None}
        usage = {"input_tokens": used.input, "output_tokens": used.output}
        message = {"id": f"msg_{secrets.token_hex(8)}", "type": "message", "role": "assistant"}
        whole: Json = {**message, "model": self.body["model"], "usage": usage}
        if not self.body.get("stream"):
            yield {**whole, **ending, "content": blocks}
            return
        yield {"type": "message_start", "message": {**whole, "content": []}}
        for index, block in enumerate(blocks):
            if block["type"] == "text":
                empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
            else:
                empty = block | {"input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": ending, "usage": usage}
        yield {"type": "message_stop"}


def _blocks(content: Any) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())


def _text(content: Any) -> str:
    return "\n".join(block["text"] for block in _blocks(content))


def _content(content: Any) -> str | list[parts.UserContent]:
    def one(block: Json) -> parts.UserContent:
        if block["type"] == "image":
            source = block["source"]
            return parts.BinaryContent.from_data_uri(
                f"data:{source['media_type']};base64,{source['data']}"
            )
        if block["type"] == "image_url":
            return parts.BinaryContent.from_data_uri(block["image_url"]["url"])
        return str(block["text"])

    blocks = _blocks(content)
    return _text(blocks) if all(b["type"] == "text" for b in blocks) else [*map(one, blocks)]
