"""The usage event for some tokens: their list price, or null where that is not known for certain."""

import os
import re
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import astuple

from git_receipt import __version__
from git_receipt.agents import model_names, rates
from git_receipt.agents.rates import Rates
from git_receipt.evidence.events import ModelUsage, Tokens
from git_receipt.store import files

_STANDARD_TIERS = ("", "standard", "default", "auto")
# Rates for this many models and days are remembered. Others are looked up again.
_REMEMBERED = 32


def public_name(model: str) -> str:
    """A model's path or ARN can hold a folder or an account number."""
    name = model_names.bare(model)
    return name if re.fullmatch(r"[\w.:@-]{1,100}", name, re.ASCII) else "unknown"


def canonical_name(model: str) -> str:
    """One name for a model, whichever cloud serves it, and with or without its date or a `[1m]` suffix."""
    return model_names.undated(model)


def priced(
    model: str,
    tokens: Tokens,
    at: str,
    tier: str | None = None,
    is_request: bool = True,
    memory: Path | None = None,
) -> ModelUsage:
    """The usage event for one request, or else for a sum of several. The file `memory` saves loading the table."""
    tier = None if tier is None or tier.lower() in _STANDARD_TIERS else public_name(tier.lower())
    found = _rates(model, tier, datetime.fromisoformat(at).astimezone(UTC), memory)
    usd = _total(found, tokens, is_request)
    return ModelUsage(model, tokens, None if usd is None else f"{usd:.8f}", found.version, tier or UNSET)


def _total(found: Rates, tokens: Tokens, is_request: bool) -> Decimal | None:
    adds_up = (
        tokens.cache_read + tokens.cache_write <= tokens.input and tokens.cache_write_1h <= tokens.cache_write
    )
    if not (found.bands and adds_up):
        return None
    band = [band for band in found.bands if band.above < max(tokens.input, 1)][-1]
    # A sum does not say whether any one of its requests was long enough to cost more, or how many there were.
    if not is_request and (band.above or band.per_request):
        return None
    return band.per_request + sum(
        rate * count for rate, count in zip(band.per_token, astuple(tokens), strict=True)
    )


def _rates(model: str, tier: str | None, at: datetime, memory: Path | None) -> Rates:
    """Loading genai-prices takes longer than the rest of a commit's hook, so its answers are remembered."""
    if memory is None:
        return rates.look_up(model, tier, at)
    key = f"{_installation()} {at.date()} {model} {tier}"
    known = files.load(memory, dict[str, Rates]) or {}
    if key in known:
        return known[key]
    found = rates.look_up(model, tier, at)
    if found.holds_all_day:
        files.save(memory, dict([*known.items(), (key, found)][-_REMEMBERED:]))
    return found


@cache
def _installation() -> str:
    """Changes when genai-prices or git-receipt is upgraded, and imports neither."""
    spec = find_spec("genai_prices")
    assert spec is not None and spec.origin is not None
    return f"{__version__} {os.stat(spec.origin).st_ctime_ns}"
