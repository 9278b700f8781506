"""Asking through pydantic-ai, which speaks each provider's own protocol. Imported when used."""

import json
import re
from collections.abc import Iterator
from typing import Any, cast

from pydantic_ai import messages as parts
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from jumar._kernel.conversation import Prompt, Reply, ToolCall
from jumar._models.calls import Answer, Attempt
from jumar._models.connection import TIMEOUT, Connection
from jumar._models.faults import CallFailure
from jumar._models.prices import Tokens

_THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_PLAIN = (None, "ollama")
"""These may be any server, so they get text with no marks in it."""


def ask(connection: Connection, prompt: Prompt, attempt: Attempt) -> Answer:
    tools = [
        ToolDefinition(name=t.name, description=t.description, parameters_json_schema=t.parameters)
        for t in prompt.tools
    ]
    # A reply that ends the conversation is never sent again, so it is not worth caching.
    settings: dict[str, Any] = {"cache": {"messages": bool(prompt.turns)}}
    settings |= {"tool_choice": "none"} if tools and prompt.last else {}
    messages = [*_messages(prompt, marks=_takes_marks(connection))]
    response, answer = converse(connection, messages, tools, settings, attempt)
    if prompt.tools and response.tool_calls:
        calls = (
            ToolCall(c.tool_call_id, c.tool_name, arguments_of(c)) for c in response.tool_calls
        )
        whole = parts.ModelMessagesTypeAdapter.dump_python([response], mode="json")[0]
        kept = {key: whole[key] for key in ("parts", "kind", "provider_name", "model_name")}
        answer.text = Reply(answer.text, tuple(calls), kept).encode()
    return answer


def converse(
    connection: Connection,
    messages: list[ModelMessage],
    tools: list[ToolDefinition],
    settings: dict[str, Any],
    attempt: Attempt,
) -> tuple[ModelResponse, Answer]:
    address, model = connection.address, connection.model
    options: dict[str, Any] = {
        "model_settings": cast(ModelSettings, settings | _settings(connection, attempt)),
        "model_request_parameters": ModelRequestParameters(function_tools=tools),
    }

    async def request() -> ModelResponse:
        """A silent line is dropped on its way. None is to a server on this machine."""
        if address.is_local and _speaks_chat(connection):
            return await model_request(model, messages, **options)
        async with model_request_stream(model, messages, **options) as stream:
            async for _ in stream:
                pass
        response = stream.get()
        if (
            not (response.provider_details or {}).get("finish_reason")
            and not response.usage.output_tokens
        ):
            raise CallFailure("its stream ended before its last event")
        return response

    response, cost = connection.run(request(), attempt.check)
    usage = response.usage
    tokens = Tokens(
        input=usage.input_tokens,
        output=usage.output_tokens,
        cache_read=usage.cache_read_tokens,
        cache_write=usage.cache_write_tokens,
    )
    reported = min(vars(tokens).values()) >= 0 and tokens.input + tokens.output > 0
    text = _THOUGHTS.sub("", response.text or "").encode(errors="replace").decode()
    return response, Answer(text, tokens if reported else None, response.finish_reason, cost)


def takes_effort(connection: Connection) -> bool:
    """In OpenAI's formats it is one field. In the others it has a form for each model."""
    profile = connection.model.profile
    known = profile.get("supports_thinking") or profile.get("thinking_always_enabled")
    return connection.address.provider in (*_PLAIN, "openai", "azure", "openrouter") or bool(known)


def arguments_of(call: parts.ToolCallPart) -> dict[str, Any]:
    """Empty where a model wrote no JSON object, so that its tool can say what is missing."""
    try:
        found = json.loads(call.args) if isinstance(call.args, str) else call.args
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _speaks_chat(connection: Connection) -> bool:
    address = connection.address
    return address.provider in _PLAIN or (address.provider == "openai" and not address.is_official)


def _takes_marks(connection: Connection) -> bool:
    marks = connection.model.profile.get("openai_supports_prompt_cache_breakpoints")
    return bool(marks) or not _speaks_chat(connection)


def _settings(connection: Connection, attempt: Attempt) -> dict[str, Any]:
    address = connection.address
    settings: dict[str, Any] = {"timeout": TIMEOUT.read, "max_retries": 0}
    if _speaks_chat(connection):
        settings["extra_body"] = {attempt.cap_field: attempt.cap}
    else:
        settings["max_tokens"] = attempt.cap
    if attempt.effort and address.provider == "openrouter":
        settings["openrouter_reasoning"] = {"effort": attempt.effort}
    elif attempt.effort:
        one_field = address.provider in (*_PLAIN, "openai", "azure")
        settings["openai_reasoning_effort" if one_field else "thinking"] = attempt.effort
    return settings | ({"openai_store": False} if address.stores else {})


def _messages(prompt: Prompt, *, marks: bool) -> Iterator[ModelMessage]:
    marked: list[parts.UserContent] = [
        part for text in prompt.unchanged for part in (f"{text}\n\n", parts.CachePoint())
    ]
    user = [*marked, prompt.user] if marks and marked else prompt.opening
    system = [parts.SystemPromptPart(prompt.system)] * bool(prompt.system)
    yield ModelRequest([*system, parts.UserPromptPart(user)])
    for turn in prompt.turns:
        reply = turn.reply
        if reply.whole:  # with the signatures of its reasoning, which some providers want back
            yield from parts.ModelMessagesTypeAdapter.validate_python([reply.whole])
        else:
            yield ModelResponse([parts.TextPart(reply.text or "(no reply)")])
        results = zip(reply.calls, turn.results, strict=True)
        told = [parts.ToolReturnPart(call.name, text, call.id) for call, text in results]
        yield ModelRequest([*told, *[parts.UserPromptPart(turn.user)] * bool(turn.user)])
