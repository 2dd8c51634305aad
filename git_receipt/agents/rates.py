"""What a token of a model costs, as genai-prices works it out. Nothing is downloaded."""

import re
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import TYPE_CHECKING

from git_receipt.agents import model_names
from git_receipt.evidence.canonical import Data
from git_receipt.evidence.events import Tokens

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

# Words of a name that do not make it another model.
_RELEASE_WORDS = re.compile(r"-(?:preview(?:-\d\d-\d+)?|customtools|00\d)\b")


class Band(Data, frozen=True):
    """The prices for a request with more than `above` tokens of input."""

    above: int
    per_request: Decimal
    # What one more of each of the counts in `Tokens` adds. That is negative for a cache read, which is input too.
    per_token: tuple[Decimal, ...]


class Rates(Data, frozen=True):
    """A model's prices, cheapest band first. An unknown model has no band."""

    version: str
    bands: tuple[Band, ...] = ()
    # A few models cost less at night.
    holds_all_day: bool = True


def look_up(model: str, tier: str | None, at: datetime) -> Rates:
    """The table's rates for exactly this model and tier at that time."""
    import genai_prices
    from genai_prices.types import TieredPrices, TimeOfDateConstraint

    name = model_names.bare(model).lower()

    def ask(context: dict[str, str] | None) -> genai_prices.types.PriceCalculation:
        return genai_prices.calc_price(
            genai_prices.Usage(input_tokens=0),
            name,
            provider_id=model_names.cloud(model),
            genai_request_timestamp=at,
            price_context=context,
        )

    unknown = Rates(genai_prices.__version__)
    try:
        standard = ask(None)
        # Each provider has its own word for a tier, and the table passes over one that it does not know.
        price = ask(
            dict.fromkeys(("speed", "service_tier", "processing"), tier) if tier else None
        ).model_price
        if not _is_same_model(name, standard.model) or (tier and price == standard.model_price):
            return unknown
        tiered = (value for value in vars(price).values() if isinstance(value, TieredPrices))
        starts = sorted({0, *(step.start for value in tiered for step in value.tiers)})
        bands = tuple(_band(_calculator(price), start) for start in starts)
    except (LookupError, ValueError):
        return unknown
    prices = standard.model.prices
    conditions = [*(prices if isinstance(prices, list) else ()), *(standard.model.price_variants or ())]
    by_hour = any(isinstance(item.constraint, TimeOfDateConstraint) for item in conditions)
    return Rates(genai_prices.__version__, bands, holds_all_day=not by_hour)


def _is_same_model(name: str, found: "ModelInfo") -> bool:
    """Some entries take any name that begins like theirs, and so would price a newer or a larger model."""
    return not found.is_match(name + "-other") or _identity(name) == _identity(found.id)


def _identity(name: str) -> tuple[list[str], list[str]]:
    """The same for `claude-4-sonnet` and `claude-sonnet-4-0`."""
    parts = re.split("[-.]", _RELEASE_WORDS.sub("", model_names.undated(name)))
    numbers = [part for part in parts if part.isdigit()]
    words = sorted(part for part in parts if not part.isdigit())
    return words, numbers[:-1] if numbers[-1:] == ["0"] else numbers


def _calculator(price: "ModelPrice") -> Callable[[Tokens], Decimal]:
    from genai_prices import Usage

    def total(tokens: Tokens) -> Decimal:
        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
            cache_write_1h_tokens=tokens.cache_write_1h or None,
        )
        return price.calc_price(usage)["total_price"]

    return total


def _band(total: Callable[[Tokens], Decimal], above: int) -> Band:
    """Within a band the price is linear, so one more token of each kind gives its rate."""
    base = Tokens(input=above + 10, cache_write=1)
    steps = [Tokens(**{name: 1}) for name in Tokens.__struct_fields__]
    per_token = tuple(total(base.plus(step)) - total(base) for step in steps)
    return Band(above, total(Tokens(input=base.input)) - per_token[0] * base.input, per_token)
