"""OpenAI's two request formats, as far as the gateway must understand them to cap and bill them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jumar._models.prices import Tokens

Json = dict[str, Any]

IMAGE_TOKENS = 50_000
"""Reserved for each inline image: a small file can be a large picture."""
_SAMPLING = "model stream stream_options temperature top_p top_logprobs user metadata store"
_TOOLS = "tools tool_choice parallel_tool_calls prompt_cache_key safety_identifier"


class Refused(Exception):
    """A request that the gateway does not pass on."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Endpoint:
    path: str
    fields: frozenset[str]
    """All others are refused: they may add charges that cannot be bounded, keep state from one
    trial to the next, or reach the web."""
    cap_fields: tuple[str, ...]
    input_field: str
    output_field: str


CHAT = Endpoint(
    "/chat/completions",
    frozenset(
        f"""{_SAMPLING} {_TOOLS} messages max_tokens max_completion_tokens n stop seed logprobs
        logit_bias presence_penalty frequency_penalty response_format reasoning_effort verbosity
        functions function_call top_k min_p repetition_penalty chat_template_kwargs""".split()
    ),
    ("max_completion_tokens", "max_tokens"),
    "prompt_tokens",
    "completion_tokens",
)
RESPONSES = Endpoint(
    "/responses",
    frozenset(
        f"{_SAMPLING} {_TOOLS} input instructions max_output_tokens text reasoning include".split()
    ),
    ("max_output_tokens",),
    "input_tokens",
    "output_tokens",
)
ENDPOINTS = {f"/v1{endpoint.path}": endpoint for endpoint in (CHAT, RESPONSES)}


def validate(request: object, endpoint: Endpoint) -> Json:
    """The request less its empty fields, if its cost has a bound."""
    if not isinstance(request, dict):
        raise Refused(400, "The body must be a JSON object.")
    body = {key: value for key, value in request.items() if value is not None}
    if unknown := sorted(body.keys() - endpoint.fields):
        raise Refused(400, f"Jumar's gateway does not pass on the field `{unknown[0]}`.")
    for key in ("n", *endpoint.cap_fields):
        if type(body.get(key, 1)) is not int or not 0 < body.get(key, 1) < 10_000_000:
            raise Refused(400, f"`{key}` must be a whole number above zero.")
    tools = body.get("tools", [])
    if not isinstance(tools, list) or not isinstance(body.get("stream_options", {}), dict):
        raise Refused(400, "`tools` must be a list, and `stream_options` an object.")
    if any(not isinstance(t, dict) or t.get("type") not in ("function", "custom") for t in tools):
        raise Refused(400, "Jumar's gateway passes on only tools that the caller runs itself.")
    for part in _objects(body.get("messages") or body.get("input")):
        image = part.get("image_url")
        url = image.get("url") if isinstance(image, dict) else image
        remote = url is not None and not str(url).startswith("data:")
        remote |= any(key.endswith("_url") and key != "image_url" for key in part)
        remote |= "input_audio" in part
        stored = part.get("type") in ("file", "input_file", "item_reference") or part.get("file_id")
        if remote or stored:
            raise Refused(400, "Jumar's gateway passes on text and inline images only.")
    return body


def images(body: Json) -> int:
    return sum("image_url" in part for part in _objects(body.get("messages") or body.get("input")))


def tokens(message: Json, endpoint: Endpoint) -> Tokens | None:
    """The usage in a reply, or in one event of a stream."""
    usage = _inner(message).get("usage")
    if not isinstance(usage, dict):
        return None
    details = usage.get(f"{endpoint.input_field}_details")
    details = details if isinstance(details, dict) else {}
    totals = (endpoint.input_field, endpoint.output_field, "total_tokens")
    counts = [usage.get(key) or 0 for key in totals]
    counts += [details.get(key) or 0 for key in ("cached_tokens", "cache_write_tokens")]
    if not all(isinstance(count, int) and count >= 0 for count in counts) or not any(counts):
        return None
    sent, received, total, read, written = counts
    # Some servers leave reasoning out of the output, and count it only in the total.
    return Tokens(
        input=sent, output=max(received, total - sent), cache_read=read, cache_write=written
    )


def cut_off(message: Json) -> bool:
    return any(
        part.get("finish_reason") == "length" or part.get("reason") == "max_output_tokens"
        for part in _objects(message)
    )


def failed(message: Json) -> bool:
    """Some routers report a provider's error inside a choice, with the status 200."""
    choices = message.get("choices")
    return isinstance(choices, list) and any(
        isinstance(choice, dict) and (choice.get("error") or choice.get("finish_reason") == "error")
        for choice in choices
    )


def anonymise(message: Json, name: str) -> Json:
    """Without what says which model answered, and under the name that the caller used."""
    inner = _inner(message)
    for telling in ("system_fingerprint", "provider", "service_tier"):
        inner.pop(telling, None)
    if "model" in inner:
        inner["model"] = name
    return message


def _inner(message: Json) -> Json:
    inner = message.get("response")
    return inner if isinstance(inner, dict) else message


def _objects(value: object) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _objects(inner)
