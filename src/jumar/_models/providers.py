"""One request to one provider, through pydantic-ai. Slow to import, so imported only when used."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any, cast

import httpx2
from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, ModelRequestPart, SystemPromptPart, UserPromptPart
from pydantic_ai.models import Model, create_async_httpx2_client
from pydantic_ai.settings import ModelSettings

from jumar._kernel.protocols import Effort, Prompt
from jumar._models.address import Address
from jumar._models.prices import Tokens

MAX_RESPONSE_BYTES = 64 << 20
_TIMEOUT_SECONDS = 1800
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: Tokens | None
    finish: str | None


class _TooLarge(Exception):
    pass


class Failure(Exception):
    """A request that brought no reply."""

    def __init__(self, error: Exception) -> None:
        cause = error.__cause__
        self.status: int | None = getattr(error, "status_code", None)
        self.retry_after: float | None = getattr(error, "retry_after", None)
        self.no_credit = isinstance(error, exceptions.ModelQuotaExceededError)
        unsent = getattr(error, "phase", None) in ("pool", "connect")
        self.free = unsent or (self.status is not None and not getattr(error, "in_stream", False))
        """Whether it is certain that no model ran."""
        self.too_large = _caused_by(error, _TooLarge)
        if self.too_large:
            super().__init__(f"its response passed the limit of {MAX_RESPONSE_BYTES >> 20} MB")
        elif self.status:
            super().__init__(f"HTTP {self.status}: {getattr(error, 'body', None) or error}")
        else:
            super().__init__(f"{error} {cause.__cause__ or '' if cause else ''}".strip())


class Connection:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._models = {legacy: _model(address, legacy) for legacy in (True, False)}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    @property
    def takes_effort(self) -> bool:
        """For Anthropic and Google, effort has a form for each model; elsewhere, one field."""
        profile = self._models[False].profile
        known = profile.get("supports_thinking") or profile.get("thinking_always_enabled")
        return self._address.provider in (None, "openai") or bool(known)

    def request(
        self,
        prompt: Prompt,
        cap: int,
        effort: Effort | None,
        legacy: bool,
        check: Callable[[], None],
    ) -> Reply:
        """`legacy` sends the cap as `max_tokens`, which is all that many local servers know."""
        settings: dict[str, Any] = {
            "max_tokens": cap,
            "timeout": _TIMEOUT_SECONDS,
            "max_retries": 0,
        }
        if effort:
            openai = self._address.provider in (None, "openai")
            settings["openai_reasoning_effort" if openai else "thinking"] = effort
        if self._address.provider == "anthropic":
            settings["anthropic_cache_instructions"] = True  # the others cache by themselves
        parts: list[ModelRequestPart] = [SystemPromptPart(prompt.system)] if prompt.system else []
        messages = [ModelRequest([*parts, UserPromptPart(prompt.user)])]
        asking = model_request(
            self._models[legacy], messages, model_settings=cast(ModelSettings, settings)
        )
        future = asyncio.run_coroutine_threadsafe(asking, self._loop)
        try:
            while not wait([future], _POLL_SECONDS).done:
                check()
        except BaseException:
            # The reply is paid for either way, so keep it if it is about to arrive.
            if not wait([future], _GRACE_SECONDS).done or future.exception():
                future.cancel()
                raise
        try:
            response = future.result()
        except Exception as error:  # the SDKs raise all sorts on a body that they did not expect
            raise Failure(error) from error
        usage = response.usage
        tokens = Tokens(
            input=usage.input_tokens,
            output=usage.output_tokens,
            cache_read=usage.cache_read_tokens,
            cache_write=usage.cache_write_tokens,
        )
        reported = min(vars(tokens).values()) >= 0 and tokens.input + tokens.output > 0
        text = (response.text or "").encode(errors="replace").decode()
        return Reply(text, tokens if reported else None, response.finish_reason)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)


def _caused_by(error: BaseException | None, kind: type[Exception]) -> bool:
    return error is not None and (isinstance(error, kind) or _caused_by(error.__cause__, kind))


async def _bound(response: httpx2.Response) -> None:
    """The SDKs read a body whole. It is counted as it is unpacked, whatever length it claims."""
    parts = response.aiter_bytes

    async def counted(chunk_size: int | None = None) -> AsyncGenerator[bytes, None]:
        size = 0
        async for part in parts(chunk_size):
            if (size := size + len(part)) > MAX_RESPONSE_BYTES:
                raise _TooLarge
            yield part

    response.aiter_bytes = counted  # type: ignore[method-assign]


def _model(address: Address, legacy: bool) -> Model:
    name, url, key = address.name, address.url, address.key()
    http = create_async_httpx2_client(timeout=httpx2.Timeout(_TIMEOUT_SECONDS, connect=5))
    http.event_hooks["response"].append(_bound)
    if address.provider == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        return AnthropicModel(
            name, provider=AnthropicProvider(api_key=key, base_url=url, http_client=http)
        )
    if address.provider == "google":
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        return GoogleModel(
            name, provider=GoogleProvider(api_key=key, base_url=url, http_client=http)
        )
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(api_key=key, base_url=url, http_client=http)
    if address.at_home:  # some of OpenAI's models answer only there
        return OpenAIResponsesModel(name, provider=provider)
    profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens=not legacy)
    return OpenAIChatModel(name, provider=provider, profile=profile)
