"""A price is the table's for exactly that model, cloud and tier, or it is null."""

import random
import subprocess
import sys
from datetime import datetime

import genai_prices
import msgspec
import pytest

from git_receipt.agents.prices import canonical_name, priced, public_name
from git_receipt.evidence.events import Tokens

AT = "2026-12-01T12:00:00.000Z"
SOME = Tokens(input=1000, output=10)
SONNET = "claude-sonnet-4-5-20250929"
PROFILE = f"arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.{SONNET}-v1:0"
VERTEX = "projects/p/locations/global/publishers/anthropic/models/claude-sonnet-4-5@20250929"


def listed(model, tokens, provider=None, context=None):
    usage = genai_prices.Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.cache_write_1h or None,
    )
    options = {"provider_id": provider, "genai_request_timestamp": datetime.fromisoformat(AT)}
    return f"{genai_prices.calc_price(usage, model, price_context=context, **options).total_price:.8f}"


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        (SONNET, "anthropic"),
        ("claude-sonnet-4.5", "anthropic"),
        ("claude-sonnet-4-20250514", "anthropic"),
        ("claude-3-5-haiku-20241022", "anthropic"),
        ("claude-opus-4-6[1m]", "anthropic"),
        (f"us.anthropic.{SONNET}-v1:0", "aws"),
        (f"global.anthropic.{SONNET}-v1:0", "aws"),
        ("us.anthropic.claude-opus-4-6-v1", "aws"),
        (PROFILE, "aws"),
        (VERTEX, "google"),
        ("gemini-2.5-pro", "google"),
        ("gemini-3.1-pro-preview-customtools", "google"),
        ("gpt-5.1-codex", "openai"),
        ("gpt-5.5", "openai"),
    ],
)
def test_the_price_is_the_tables(model, provider, tmp_path):
    name, chance = public_name(model), random.Random(model)
    for size in (0, 1, 5000, 200_000, 200_001, 272_000, 272_001, 900_000):
        read, written = chance.randint(0, size // 2), chance.randint(0, size // 2)
        tokens = Tokens(size, chance.randint(0, 9000), read, written, chance.randint(0, written))
        assert priced(name, tokens, AT, memory=tmp_path / "rates").usd == listed(name, tokens, provider)


@pytest.mark.parametrize(
    "model",
    [
        "sonnet",
        "claude-opus-4-10",
        "claude-sonnet-4-5-turbo",
        "us.anthropic.claude-opus-4-50-v1:0",
        "gemini-2.5-pro-ultra",
        "gpt-5-nano-pro",
        "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/a1b2c3",
    ],
)
def test_a_name_that_is_only_like_a_known_one_has_no_price(model):
    assert priced(public_name(model), SOME, AT).usd is None


def test_a_tier_has_its_own_price_or_none():
    for tier, key in (("priority", "service_tier"), ("flex", "service_tier"), ("batch", "processing")):
        usage = priced("gpt-5.5", SOME, AT, tier)
        assert (usage.tier, usage.usd) == (tier, listed("gpt-5.5", SOME, context={key: tier}))
        assert usage.usd != listed("gpt-5.5", SOME)
    assert float(priced("claude-opus-4-8", SOME, AT, "fast").usd) > float(listed("claude-opus-4-8", SOME))
    assert priced(SONNET, SOME, AT, "fast").usd is None
    assert priced(SONNET, SOME, AT, "standard") == priced(SONNET, SOME, AT)
    assert b"tier" not in msgspec.json.encode(priced(SONNET, SOME, AT))


def test_a_sum_is_not_priced_as_one_long_request():
    assert priced(SONNET, SOME, AT, is_request=False).usd == listed(SONNET, SOME)
    assert priced(SONNET, Tokens(input=300_000), AT, is_request=False).usd is None


def test_counts_that_do_not_add_up_have_no_price():
    assert priced(SONNET, Tokens(input=10, cache_read=11), AT).usd is None


def test_every_form_of_a_name_is_one_model():
    forms = [SONNET, PROFILE, VERTEX, "claude-sonnet-4.5", "claude-sonnet-4-5[1m]"]
    assert set(map(canonical_name, forms)) == {"claude-sonnet-4-5"}


def test_remembered_rates_need_no_table(tmp_path):
    expected = priced(SONNET, SOME, AT, memory=tmp_path / "rates").usd
    script = (
        "import sys, pathlib; from git_receipt.agents.prices import priced, Tokens\n"
        f"print(priced({SONNET!r}, {SOME!r}, {AT!r}, memory=pathlib.Path('rates')).usd, 'genai_prices' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
        == f"{expected} False\n"
    )
