"""Where a model is, and which key opens it."""

import os
import re
from dataclasses import dataclass
from typing import Literal

from jumar._kernel.errors import InputError
from jumar._secrets.text import Secrets

OVERRIDING_KEY = "JUMAR_API_KEY"

Named = Literal["for_provider", "by_user", "in_file"]
"""Who named an address, which decides the key that it gets. The user may name it for a provider,
and then it gets that provider's key; or just name it, for `OVERRIDING_KEY`. A file gets it none."""


@dataclass(frozen=True)
class _Provider:
    url: str
    url_variable: str
    keys: tuple[str, ...]
    compatible: str = ""
    """Where, under its address, it speaks OpenAI's formats."""


_PROVIDERS = {
    "openai": _Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",)),
    "anthropic": _Provider(
        "https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",), "/v1"
    ),
    "google": _Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "/v1beta/openai",
    ),
}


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
        if not (url := base_url or in_variable or (provider and known.url)):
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
        return cls(provider, name, url.rstrip("/"), named or "by_user")

    @staticmethod
    def names_provider(model: str) -> bool:
        return model.partition(":")[0] in _PROVIDERS

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}" if self.provider else self.name

    @property
    def is_official(self) -> bool:
        """Whether this is the provider's own service."""
        return self.provider is not None and self.url == _PROVIDERS[self.provider].url

    @property
    def compatible_url(self) -> str:
        return self.url + _PROVIDERS[self.provider or "openai"].compatible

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
        return self.provider == "openai" or same_url(self.url, _PROVIDERS["openai"].url)

    def key(self) -> str:
        key = os.environ.get(self.key_variable or "", "").strip()
        if not key and self.is_official:
            raise InputError(
                f"{self} needs an API key. Set it first: export {self.key_variable}=..."
            )
        if not key.isascii() or not key.isprintable():
            raise InputError(f"{self.key_variable} has a character that no key has. Copy it again.")
        return key or "no-key"

    def secrets(self) -> Secrets:
        return Secrets([os.environ.get(self.key_variable or "", "")])

    def quote(self, said: object) -> str:
        """A server's words, fit to show and to store: some quote the key back."""
        return self.secrets().blank(str(said)[:8192])[:500].encode(errors="replace").decode()


def same_url(one: str | None, other: str | None) -> bool:
    return bool(one and other and one.rstrip("/") == other.rstrip("/"))
