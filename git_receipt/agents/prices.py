"""Prices from the table inside genai-prices. Nothing is downloaded."""

import re
from datetime import datetime

from git_receipt.evidence.events import ModelUsage, Tokens


def public_name(model: str) -> str:
    """A model's path or ARN can hold a folder or an account number."""
    name = model.rpartition("/")[2]
    return name if re.fullmatch(r"[\w.:@-]{1,100}", name, re.ASCII) else "unknown"


def canonical_name(model: str) -> str:
    """One name for a model, whichever cloud serves it, and with or without its date or a `[1m]` suffix."""
    name = re.sub(r"\[\w+\]$", "", model.rpartition("/")[2].lower())
    name = re.sub(r"^(?:[a-z-]+\.)?(?:anthropic|openai)\.", "", name)
    return re.sub(r"(?:[-@]\d{8}|-\d{4}-\d\d-\d\d|[-@]latest)?(?:-v\d+(?::\w+)*)?$", "", name, count=1)


def priced(model: str, tokens: Tokens, at: str, tier: str | None = None) -> ModelUsage:
    """The usage event for these tokens at that time's price, which is null for an unknown model."""
    import genai_prices

    if tier:
        return ModelUsage(model, tokens, None, genai_prices.__version__)
    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.cache_write_1h or None,
    )
    try:
        usd = f"{genai_prices.calc_price(usage, model, genai_request_timestamp=datetime.fromisoformat(at)).total_price:.8f}"
    except (LookupError, ValueError):
        usd = None
    return ModelUsage(model, tokens, usd, genai_prices.__version__)
