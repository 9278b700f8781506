"""The formats of requests, as far as the gateway must understand them to cap and bill them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from jumar._models.address import Protocol
from jumar._models.prices import Tokens

Json = dict[str, Any]

IMAGE_TOKENS = 50_000
"""Reserved for each inline image: a small file can be a large picture."""
_COMMON = """model stream stream_options temperature top_p top_k top_logprobs user metadata store
tools tool_choice parallel_tool_calls service_tier safety_identifier reasoning cache_control"""
_CACHING = "prompt_cache_key prompt_cache_retention prompt_cache_options"
_OWN_TOOLS = ("function", "custom", "bash_", "text_editor_", "memory_")
_USUAL_TIERS = ("auto", "default", "flex", "standard_only")


class Refused(Exception):
    """A request that the gateway does not pass on, or that the provider would not take."""

    def __init__(self, status: int, message: str, *, by_content: bool = False) -> None:
        super().__init__(message)
        self.status, self.by_content = status, by_content
        """Whether it was for this one input: too long, or caught by a content filter."""


@dataclass(frozen=True)
class Endpoint:
    protocol: Protocol
    fields: frozenset[str]
    """All others are refused: they may add charges that cannot be bounded, keep state from one
    trial to the next, or reach the web."""
    cap_fields: tuple[str, ...]
    input_field: str
    output_field: str
    reply_field: str
    """What a reply that is not streamed must have."""

    def tokens(self, messages: Sequence[Json]) -> Tokens | None:
        """The usage in a reply, or in the events of a stream."""
        usage: Json = {}
        for found in (inner(message).get("usage") for message in messages):
            usage |= {k: v for k, v in found.items() if v} if isinstance(found, dict) else {}
        details = usage.get(f"{self.input_field}_details")
        details = details if isinstance(details, dict) else {}
        keys = (self.input_field, self.output_field, "total_tokens")
        counts = [usage.get(key, 0) for key in keys]
        counts += [usage.get(f"cache_{key}_input_tokens", 0) for key in ("read", "creation")]
        counts += [details.get(key) or 0 for key in ("cached_tokens", "cache_write_tokens")]
        if not all(isinstance(count, int) and count >= 0 for count in counts) or not any(counts):
            return None
        sent, received, total, read_apart, written_apart, read, written = counts
        if self.protocol == "messages":  # its input leaves out what the cache took part in
            sent, read, written = sent + read_apart + written_apart, read_apart, written_apart
        # Some servers leave reasoning out of the output, and count it only in the total.
        received = max(received, total - sent)
        return Tokens(input=sent, output=received, cache_read=read, cache_write=written)


def _fields(text: str) -> frozenset[str]:
    return frozenset(text.split())


CHAT = Endpoint(
    "chat",
    _fields(
        f"""{_COMMON} {_CACHING} messages max_tokens max_completion_tokens n stop seed logprobs
        logit_bias presence_penalty frequency_penalty response_format reasoning_effort verbosity
        functions function_call min_p repetition_penalty chat_template_kwargs usage thinking
        enable_thinking include_reasoning guided_json guided_choice guided_regex guided_grammar
        structured_outputs stop_token_ids min_tokens skip_special_tokens keep_alive"""
    ),
    ("max_completion_tokens", "max_tokens"),
    "prompt_tokens",
    "completion_tokens",
    "choices",
)
RESPONSES = Endpoint(
    "responses",
    _fields(f"{_COMMON} {_CACHING} input instructions max_output_tokens text include truncation"),
    ("max_output_tokens",),
    "input_tokens",
    "output_tokens",
    "output",
)
EMBEDDINGS = Endpoint(
    "embeddings",
    _fields("model input dimensions encoding_format user input_type"),
    (),
    "prompt_tokens",
    "completion_tokens",
    "data",
)
MESSAGES = Endpoint(
    "messages",
    _fields(
        f"{_COMMON} messages system max_tokens stop_sequences thinking output_config output_format"
    ),
    ("max_tokens",),
    "input_tokens",
    "output_tokens",
    "content",
)
ENDPOINTS = {
    "/v1/chat/completions": CHAT,
    "/v1/responses": RESPONSES,
    "/v1/embeddings": EMBEDDINGS,
    "/v1/messages": MESSAGES,
}


def validate(request: object, endpoint: Endpoint) -> Json:
    """The request, less what is empty or would only raise its price, if its cost has a bound."""
    if not isinstance(request, dict):
        raise Refused(400, "The body must be a JSON object.")
    body = {key: value for key, value in request.items() if value is not None}
    unknown = {key for key in body.keys() - endpoint.fields if body[key] not in (False, [], {})}
    if unknown := unknown - ({"modalities"} if body.get("modalities") == ["text"] else set()):
        raise Refused(400, f"Jumar's gateway does not pass on the field `{min(unknown)}`.")
    body = {key: value for key, value in body.items() if key in endpoint.fields}
    if body.get("service_tier") not in _USUAL_TIERS:
        body.pop("service_tier", None)
    for key in ("n", *endpoint.cap_fields):
        if type(body.get(key, 1)) is not int or not 0 < body.get(key, 1) < 10_000_000:
            raise Refused(400, f"`{key}` must be a whole number above zero.")
    tools = body.get("tools", [])
    if not isinstance(tools, list) or not isinstance(body.get("stream_options", {}), dict):
        raise Refused(400, "`tools` must be a list, and `stream_options` an object.")
    kinds = (str(tool.get("type") or "custom") if isinstance(tool, dict) else "" for tool in tools)
    if not all(kind.startswith(_OWN_TOOLS) for kind in kinds):
        raise Refused(400, "Jumar's gateway passes on only tools that the caller runs itself.")
    if any(map(_has_no_bound, _parts(body))):
        raise Refused(400, "Jumar's gateway passes on text and inline images only.")
    for part in _objects(body):  # a cache that lasts longer costs more to write
        for key in ("cache_control", "prompt_cache_options", "prompt_cache_breakpoint"):
            if isinstance(part.get(key), dict):
                part[key].pop("ttl", None)
    return body


def _parts(body: Json) -> Iterator[Json]:
    """Of its messages. The arguments of a tool's call are the harness's own data."""
    return _objects([body.get(key) for key in ("messages", "input", "system")], but="input")


def _has_no_bound(part: Json) -> bool:
    image, source, kind = part.get("image_url"), part.get("source"), part.get("type")
    url = image.get("url") if isinstance(image, dict) else image
    if kind in ("image", "document") and isinstance(source, dict):
        return source.get("type") not in (("base64",) if kind == "image" else ("text", "content"))
    remote = url is not None and not str(url).startswith("data:")
    remote |= any(key.endswith("_url") and key != "image_url" for key in part)
    stored = kind in ("file", "input_file", "item_reference") or part.get("file_id")
    return bool(remote or stored or "input_audio" in part)


def images(body: Json) -> int:
    return sum("image_url" in part or part.get("type") == "image" for part in _parts(body))


def said(body: Json) -> list[tuple[str, str]]:
    """Who said what, in a request or a reply of any format."""
    found = [("system", _text([body.get("system"), body.get("instructions")]))]
    choices = [choice.get("message") or choice.get("delta") for choice in body.get("choices") or ()]
    for message in [*_listed(body.get("messages") or body.get("input")), *choices]:
        found.append(
            (str(message.get("role", "")) if isinstance(message, dict) else "", _text(message))
        )
    found.append(("", _text([body.get(key) for key in ("output", "content", "delta")])))
    return [(who, text) for who, text in found if text]


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: object) -> str:
    if isinstance(value, dict):
        keys = ("content", "text", "tool_calls", "function", "name", "arguments", "partial_json")
        own = (
            [str(value["input"])] if value.get("type") == "tool_use" and value.get("input") else []
        )
        return _text([*map(value.get, (*keys, "output")), *own])
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text, value)))
    return value if isinstance(value, str) else ""


def cut_off(message: Json) -> bool:
    return any(
        part.get("finish_reason") == "length"
        or part.get("reason") == "max_output_tokens"
        or part.get("stop_reason") == "max_tokens"
        for part in _objects(message)
    )


def failed(message: Json) -> bool:
    """Some routers report a provider's error inside a choice, with the status 200."""
    choices = message.get("choices")
    if message.get("error") or inner(message).get("error") or message.get("type") == "error":
        return True
    return isinstance(choices, list) and any(
        isinstance(choice, dict) and (choice.get("error") or choice.get("finish_reason") == "error")
        for choice in choices
    )


def anonymise(message: Json, name: str) -> Json:
    """Without what says which model answered, and under the name that the caller used."""
    reply = inner(message)
    for telling in ("system_fingerprint", "provider", "service_tier"):
        reply.pop(telling, None)
    if "model" in reply:
        reply["model"] = name
    return message


def inner(message: Json) -> Json:
    """The reply that an event of a stream wraps, if it does."""
    wrapped = message.get("response") or message.get("message")
    return wrapped if isinstance(wrapped, dict) else message


def _objects(value: object, but: str = "") -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = [one for key, one in value.items() if key != but]
    if isinstance(value, list):
        for one in value:
            yield from _objects(one, but)
