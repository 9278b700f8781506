"""The models that an evaluator measures, and its grading model."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._models.address import Address, Named, same_url
from jumar._models.client import Route
from jumar._models.prices import find_price
from jumar._project.config import Prices, StrictModel
from jumar._tables.table import read_table


class PanelModel(StrictModel):
    name: str
    """As the references have it."""
    model: str
    base_url: str | None = None
    price: Prices | None = None
    named: Named = "in_file"
    """Who named its address."""

    def route(self) -> Route:
        """Sends nothing, but refuses a missing key."""
        address = Address.parse(self.model, self.base_url, self.named)
        address.key()
        return Route((self.name,), address, find_price(address, self.price))


def require_panel_prices(models: Iterable[PanelModel | None], *caps: float | None) -> None:
    for route in (model.route() for model in models if model):
        if route.price is None and any(cap is not None for cap in caps):
            raise InputError(
                f"The price of {route.address} is unknown, so a cap on cost cannot be kept. Give "
                "--price IN,OUT in dollars per million tokens, or the columns price_in and "
                "price_out."
            )


def named(model: str, base_url: str | None, price: tuple[float, float] | None) -> PanelModel:
    """--base-url and --price are for bare names, as a provider has its own address and prices."""
    if Address.names_provider(model):
        address = Address.parse(model, None)
        url = None if address.is_official else address.url
        return PanelModel(name=model, model=model, base_url=url, named=address.named)
    address = Address.parse(model, base_url)
    return PanelModel(
        name=model, model=model, base_url=address.url, price=price, named=address.named
    )


def read_panel(
    path: Path, base_url: str | None, price: tuple[float, float] | None
) -> list[PanelModel]:
    """A table with a `model` column, and perhaps `address`, `base_url`, `price_in`, `price_out`."""
    table, members = read_table(path, ["model"]), []
    for line, name in zip(table.lines, table.names("model"), strict=True):
        address, url = table.optional(line, "address"), table.optional(line, "base_url")
        rates = [table.number(line, c) if table.has(c) else None for c in ("price_in", "price_out")]
        if rates.count(None) == 1 or any(rate and rate < 0 for rate in rates):
            raise InputError(
                f"{path}, row {line.number}: give two prices of 0 or more, or neither."
            )
        own = {"name": name, "base_url": url, "price": None if None in rates else tuple(rates)}
        member = named(address or name, url or base_url, price)
        if url:  # a table may have come from anyone
            Address.parse(member.model, url)
            own["named"] = "by_user" if same_url(url, base_url) else "in_file"
        members.append(member.model_copy(update={k: v for k, v in own.items() if v}))
    return members


def refuse_twins(members: Sequence[PanelModel]) -> None:
    seen: dict[object, str] = {}
    for member in members:
        for mark in (member.name, (member.model, member.base_url)):
            if mark in seen:
                raise InputError(f"{member.name} is a duplicate of the model {seen[mark]}.")
            seen[mark] = member.name
