"""Where a model is, and which key opens it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from jumar._kernel.errors import InputError
from jumar._secrets.text import Secrets

OVERRIDING_KEY = "JUMAR_API_KEY"

Named = Literal["for_provider", "by_user", "in_file"]
"""Who named an address, which decides the key that it gets. The user may name it for a provider,
and then it gets that provider's key; or just name it, for `OVERRIDING_KEY`. A file gets it none."""


Protocol = Literal["chat", "responses", "embeddings", "messages"]
"""A format of requests: OpenAI's three, or Anthropic's."""


@dataclass(frozen=True)
class _Provider:
    url: str
    """Empty if each account has its own."""
    url_variable: str
    keys: tuple[str, ...]
    paths: Mapping[Protocol, str] = field(default_factory=dict)
    """Where, under its address, it speaks each format that it does."""


def _openai(under: str = "", *without: Protocol) -> dict[Protocol, str]:
    paths: dict[Protocol, str] = {"chat": "chat/completions", "responses": "responses"}
    paths["embeddings"] = "embeddings"
    return {name: f"{under}/{path}" for name, path in paths.items() if name not in without}


_PROVIDERS = {
    "openai": _Provider(
        "https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",), _openai()
    ),
    "anthropic": _Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY",),
        {"messages": "/v1/messages", "chat": "/v1/chat/completions"},
    ),
    "google": _Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        _openai("/v1beta/openai", "responses"),
    ),
    "azure": _Provider("", "AZURE_OPENAI_ENDPOINT", ("AZURE_OPENAI_API_KEY",), _openai()),
    "bedrock": _Provider(
        "https://bedrock-runtime.{region}.amazonaws.com",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        ("AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY"),
    ),
    "vertex": _Provider(
        "https://aiplatform.googleapis.com",
        "GOOGLE_VERTEX_BASE_URL",
        ("GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_API_KEY"),
    ),
    "openrouter": _Provider(
        "https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", ("OPENROUTER_API_KEY",), _openai()
    ),
    "ollama": _Provider(
        "http://localhost:11434/v1", "OLLAMA_BASE_URL", ("OLLAMA_API_KEY",), _openai()
    ),
}


_ENDINGS = {"azure": "/openai/v1", "ollama": "/v1"}
"""Their users know the address without this."""


def aws_region() -> str:
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"


def _home(provider: str) -> str:
    return _PROVIDERS[provider].url.format(region=aws_region())


@dataclass(frozen=True)
class Address:
    provider: str | None
    """None for any server that speaks OpenAI's chat completions."""
    name: str
    url: str
    named: Named = "in_file"

    @classmethod
    def parse(cls, model: str, base_url: str | None, named: Named | None = None) -> "Address":
        """`provider:name`, or a bare name (which may hold a colon) with a base URL. By default, the
        user gave the two together."""
        prefix, _, name = model.partition(":")
        provider, name = (prefix, name) if name and prefix in _PROVIDERS else (None, model)
        known = _PROVIDERS[provider or "openai"]
        in_variable = os.environ.get(known.url_variable)
        if not (url := base_url or in_variable or (provider and _home(provider))):
            if provider:
                raise InputError(f"{model} needs its address: export {known.url_variable}=...")
            raise InputError(
                f"It is unclear where the model {model!r} is. Write provider:name, with "
                f"one of {', '.join(_PROVIDERS)}; or add --base-url for an OpenAI-style server."
            )
        if not re.fullmatch(r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/\S*)?", url):
            raise InputError(
                "--base-url must look like http://localhost:8000/v1, with no password in it. "
                f"A key goes in {OVERRIDING_KEY}."
            )
        if same_url(url, in_variable) or (provider and not named):
            named = "for_provider"
        url = url.rstrip("/")
        if provider in _ENDINGS and not url.endswith("/v1"):
            url = url.removesuffix("/openai") + _ENDINGS[provider]
        return cls(provider, name, url, named or "by_user")

    @staticmethod
    def names_provider(model: str) -> bool:
        return model.partition(":")[0] in _PROVIDERS

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}" if self.provider else self.name

    @property
    def is_official(self) -> bool:
        """Whether this is the provider's own service."""
        return self.provider is not None and self.url == _home(self.provider)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_local(self) -> bool:
        return self.host in ("localhost", "::1") or bool(re.fullmatch(r"127[\d.]+", self.host))

    def url_for(self, protocol: Protocol) -> str | None:
        """None if it does not speak that format."""
        path = _PROVIDERS[self.provider or "openai"].paths.get(protocol)
        return path and self.url + path

    @property
    def key_variable(self) -> str | None:
        """The variable that the key is read from, or should be put in. None if it gets no key."""
        own = _PROVIDERS[self.provider or "openai"].keys
        if self.is_official:  # the override is for other servers
            names, fallback = own, own[0]
        elif self.named == "for_provider":
            names, fallback = (OVERRIDING_KEY, *own), own[0]
        else:
            return OVERRIDING_KEY if self.named == "by_user" else None
        return next((name for name in names if os.environ.get(name, "").strip()), fallback)

    @property
    def key_advice(self) -> str:
        """For when the server refuses the key."""
        if self.key_variable:
            return f"Check the key in {self.key_variable}"
        variable = _PROVIDERS[self.provider or "openai"].url_variable
        return (
            f"Only a file names this address, so it got no key. If you trust it, add --base-url "
            f"{self.url} or set {variable} to it. Then check the key in {OVERRIDING_KEY}"
        )

    @property
    def stores(self) -> bool:
        """Whether it is to be sent `store: false`. Other servers may refuse the field."""
        return self.provider in ("openai", "azure") or same_url(self.url, _PROVIDERS["openai"].url)

    def key(self) -> str:
        key = os.environ.get(self.key_variable or "", "").strip()
        needed = self.is_official or (self.provider == "azure" and not self.is_local)
        if not key and needed and self.key_variable and self.provider != "ollama":
            raise InputError(
                f"{self} needs an API key. Set it first: export {self.key_variable}=..."
            )
        if not key.isascii() or not key.isprintable():
            raise InputError(f"{self.key_variable} has a character that no key has. Copy it again.")
        return key or "no-key"

    def secrets(self) -> Secrets:
        names = [self.key_variable or "", *["AWS_SESSION_TOKEN"] * (self.provider == "bedrock")]
        return Secrets([os.environ.get(name, "") for name in names])

    def quote(self, said: object) -> str:
        """A server's words, fit to show and to store: some quote the key back."""
        return self.secrets().blank(str(said)[:8192])[:500].encode(errors="replace").decode()


def same_url(one: str | None, other: str | None) -> bool:
    return bool(one and other and one.rstrip("/") == other.rstrip("/"))
