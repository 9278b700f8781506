"""What a call costs, and the most that it could."""

from dataclasses import dataclass

from jumar._kernel.errors import InputError
from jumar._models.address import Address

_FRAMING_TOKENS = 64


@dataclass(frozen=True, kw_only=True)
class Tokens:
    """Each token is counted once: `input` includes the cached ones, and `output` the reasoning."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class FlatPrice:
    """From `--price`: dollars for a million tokens, with no discount for cached ones."""

    input: float
    output: float

    def cost(self, tokens: Tokens) -> float:
        return (tokens.input * self.input + tokens.output * self.output) / 1e6


@dataclass(frozen=True)
class ListedPrice:
    """From the table that ships in `genai-prices`; nothing is fetched."""

    address: Address

    def cost(self, tokens: Tokens) -> float:
        from genai_prices import Usage, calc_price

        read = min(tokens.cache_read, tokens.input)
        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=read,
            cache_write_tokens=min(tokens.cache_write, tokens.input - read),
        )
        name, provider = self.address.name, self.address.provider
        if provider:
            provider = {"bedrock": "aws", "vertex": "google"}.get(provider, provider)
            return float(calc_price(usage, name, provider_id=provider).total_price)
        return float(calc_price(usage, name, provider_api_url=self.address.url).total_price)


Price = FlatPrice | ListedPrice


def find_price(address: Address, given: tuple[float, float] | None) -> Price | None:
    """A bare name is priced only by its server's address: any server can call a model `gpt-5`."""
    if given:
        return FlatPrice(*given)
    if address.provider == "ollama" and address.is_local and "cloud" not in address.name:
        return FlatPrice(0, 0)
    try:
        if ListedPrice(address).cost(Tokens(input=1000, output=1000)) > 0:
            return ListedPrice(address)
    except LookupError:
        pass
    return None


def require_price(address: Address, price: Price | None) -> None:
    if price is None:
        raise InputError(
            f"The price of {address} is unknown, so a cap on cost cannot be kept. Give it with "
            "--price IN,OUT, in dollars per million tokens (0,0 if it is free); or, in `models`, "
            "with { model = ..., price = [IN, OUT] }."
        )


def ceiling(price: Price, prompt_bytes: int, output_cap: int) -> float:
    """No tokenizer makes more than a token of a byte, and writing to a cache may cost extra."""
    most = prompt_bytes + _FRAMING_TOKENS
    return max(price.cost(Tokens(input=most, output=output_cap, cache_write=n)) for n in (0, most))


def affordable_cap(price: Price, prompt_bytes: int, wanted: int, least: int, dollars: float) -> int:
    """The largest output cap from `least` to `wanted` that `dollars` cover; else `least`."""
    base, full = ceiling(price, prompt_bytes, 0), ceiling(price, prompt_bytes, wanted)
    if full <= dollars or full == base:
        return wanted
    return max(min(least, wanted), int(wanted * (dollars - base) / (full - base)) - 1)
