"""The providers' own protocols, through pydantic-ai. Slow to import, so imported only when used."""

import asyncio
import threading
from collections.abc import AsyncGenerator
from concurrent.futures import Future
from typing import Any, cast

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, ModelRequestPart, SystemPromptPart, UserPromptPart
from pydantic_ai.models import Model, create_async_httpx2_client
from pydantic_ai.settings import ModelSettings

from jumar._models.address import Address
from jumar._models.connection import TIMEOUT, CallFailure, CallRequest, ModelReply, limit_size
from jumar._models.prices import Tokens


class NativeConnection:
    def __init__(self, address: Address) -> None:
        self._provider, self._model = address.provider, _model(address)
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    @property
    def takes_effort(self) -> bool:
        """For Anthropic and Google, effort has a form for each model; for OpenAI, one field."""
        profile = self._model.profile
        known = profile.get("supports_thinking") or profile.get("thinking_always_enabled")
        return self._provider == "openai" or bool(known)

    def send(self, request: CallRequest) -> Future[ModelReply]:
        return asyncio.run_coroutine_threadsafe(self._ask(request), self._loop)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _ask(self, request: CallRequest) -> ModelReply:
        prompt = request.prompt
        settings: dict[str, Any] = {
            "max_tokens": request.cap,
            "timeout": TIMEOUT.read,
            "max_retries": 0,
        }
        if request.effort:
            field = "openai_reasoning_effort" if self._provider == "openai" else "thinking"
            settings[field] = request.effort
        if self._provider == "openai":
            settings["openai_store"] = False
        if self._provider == "anthropic":
            settings["anthropic_cache_instructions"] = True  # the others cache by themselves
        parts: list[ModelRequestPart] = [SystemPromptPart(prompt.system)] if prompt.system else []
        messages = [ModelRequest([*parts, UserPromptPart(prompt.user)])]
        try:
            response = await model_request(
                self._model, messages, model_settings=cast(ModelSettings, settings)
            )
        except Exception as error:  # the SDKs raise all sorts on a body that they did not expect
            raise _failure(error) from error
        usage = response.usage
        tokens = Tokens(
            input=usage.input_tokens,
            output=usage.output_tokens,
            cache_read=usage.cache_read_tokens,
            cache_write=usage.cache_write_tokens,
        )
        reported = min(vars(tokens).values()) >= 0 and tokens.input + tokens.output > 0
        return ModelReply(response.text or "", tokens if reported else None, response.finish_reason)


def _failure(error: Exception) -> CallFailure:
    inner: BaseException | None = error
    while inner:  # a hook may have raised one, which an SDK then wrapped
        if isinstance(inner, CallFailure):
            return inner
        inner = inner.__cause__
    cause, status = error.__cause__, getattr(error, "status_code", None)
    unsent = getattr(error, "phase", None) in ("pool", "connect")
    deeper = f"{error} {cause.__cause__ or '' if cause else ''}".strip()
    return CallFailure(
        str(getattr(error, "body", None) or error) if status else deeper,
        status,
        retry_after=getattr(error, "retry_after", None),
        free=unsent or (status is not None and not getattr(error, "in_stream", False)),
        no_credit=isinstance(error, exceptions.ModelQuotaExceededError),
    )


async def _stay(response: httpx2.Response) -> None:
    """The library would take Anthropic's and Google's keys along on a redirect."""
    if response.is_redirect:
        raise CallFailure("a redirect", response.status_code, free=True)


async def _bound(response: httpx2.Response) -> None:
    """The SDKs read a body whole. It is counted as it is unpacked, whatever length it claims."""
    parts = response.aiter_bytes

    async def counted(chunk_size: int | None = None) -> AsyncGenerator[bytes, None]:
        size = 0
        async for part in parts(chunk_size):
            limit_size(size := size + len(part))
            yield part

    response.aiter_bytes = counted  # type: ignore[method-assign]


def _model(address: Address) -> Model:
    url, key = address.url, address.key()
    http = create_async_httpx2_client(timeout=TIMEOUT)
    http.event_hooks["response"] += [_stay, _bound]
    access: dict[str, Any] = {"api_key": key, "base_url": url, "http_client": http}
    if address.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(address.name, provider=AnthropicProvider(**access))
    if address.provider == "google":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(address.name, provider=GoogleProvider(**access))
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(**access)
    return OpenAIResponsesModel(address.name, provider=provider)  # some models answer only there
