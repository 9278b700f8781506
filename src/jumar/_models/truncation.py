"""Noticing a server that cuts a long prompt to its context, and says nothing. Ollama does."""

from jumar._kernel.errors import JumarError
from jumar._models.address import Address
from jumar._models.prices import Tokens

_CONTEXTS = [1 << power for power in range(11, 18)]
_NEAR = 4
_SURELY, _PERHAPS = 6, 3
"""Bytes for each token. Code and prose have three to five."""


class Truncation:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._sizes: dict[int, set[int]] = {}
        """By the tokens that were counted, the prompts' sizes."""

    def check(self, size: int, tokens: Tokens | None) -> None:
        """Raises if a prompt of so many bytes was counted as just a context's worth of tokens."""
        if not tokens or self._address.provider not in (None, "ollama", "openai"):
            return
        read = tokens.input
        full = any(abs(read - context) <= _NEAR for context in _CONTEXTS)
        if self._address.is_official and self._address.provider == "openai":
            return
        if not full or size < _PERHAPS * read:
            return
        (sizes := self._sizes.setdefault(read, set())).add(size)
        if size > _SURELY * read or max(sizes) - min(sizes) > 200:
            needed = 1 << (size // _PERHAPS).bit_length()
            raise JumarError(
                f"{self._address} read only {read:,} tokens of a prompt of {size:,} bytes, so the "
                f"server has cut it. Raise its context length. For Ollama: "
                f"OLLAMA_CONTEXT_LENGTH={needed} ollama serve, or num_ctx in the Modelfile."
            )
