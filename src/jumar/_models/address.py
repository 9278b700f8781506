"""Where a model is, and which key opens it."""

import os
import re
from dataclasses import dataclass

from jumar._kernel.errors import InputError

OVERRIDING_KEY = "JUMAR_API_KEY"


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

    @classmethod
    def parse(cls, model: str, base_url: str | None) -> "Address":
        """`provider:name`, or a bare name (which may hold a colon) with a base URL."""
        prefix, _, name = model.partition(":")
        if name and prefix in _PROVIDERS:
            known = _PROVIDERS[prefix]
            address = cls(prefix, name, base_url or os.environ.get(known.url_variable) or known.url)
        elif elsewhere := base_url or os.environ.get("OPENAI_BASE_URL"):
            address = cls(None, model, elsewhere)
        else:
            raise InputError(
                f"It is unclear where the model {model!r} is. Write provider:name, with "
                f"one of {', '.join(_PROVIDERS)}; or add --base-url for an OpenAI-style server."
            )
        if not re.fullmatch(
            r"https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/\S*)?", address.url
        ):
            raise InputError(
                "--base-url must look like http://localhost:8000/v1, with no password in it. "
                f"A key goes in {OVERRIDING_KEY}."
            )
        return cls(address.provider, address.name, address.url.rstrip("/"))

    @staticmethod
    def names_provider(model: str) -> bool:
        return model.partition(":")[0] in _PROVIDERS

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}" if self.provider else self.name

    @property
    def at_home(self) -> bool:
        """Whether this is the provider's own service."""
        return self.provider is not None and self.url == _PROVIDERS[self.provider].url

    @property
    def compatible_url(self) -> str:
        return self.url + _PROVIDERS[self.provider or "openai"].compatible

    @property
    def key_variable(self) -> str:
        """The variable that the key is read from, or should be put in."""
        own = _PROVIDERS[self.provider or "openai"].keys
        # The override is for other servers; it must not follow a second model to its provider.
        names = own if self.at_home else (OVERRIDING_KEY, *own)
        return next((name for name in names if os.environ.get(name, "").strip()), own[0])

    def key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip()
        if not key and self.at_home:
            raise InputError(
                f"{self} needs an API key. Set it first: export {self.key_variable}=..."
            )
        if not key.isascii() or not key.isprintable():
            raise InputError(f"{self.key_variable} has a character that no key has. Copy it again.")
        return key or "no-key"

    def scrub(self, text: object) -> str:
        """A server's words, fit to show and to store: some quote the key back."""
        return str(text).replace(self.key(), "[key]")[:500].encode(errors="replace").decode()
