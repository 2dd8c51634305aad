"""The names under which clients and clouds report a model."""

import re

# Bedrock puts the maker first, after a region if it routes between several.
_BEDROCK = re.compile(r"(?:[a-z-]+\.)?(?:anthropic|openai|amazon|meta|mistral|deepseek|qwen|cohere)\.")
_RELEASE = re.compile(r"-(?:\d{8}|\d{4}-\d\d-\d\d|latest)$")
_MAKERS = {
    "anthropic": r"claude",
    "openai": r"gpt|codex|chatgpt|o\d\b",
    "google": r"gemini|gemma",
    "xai": r"grok",
    "deepseek": r"deepseek",
    "mistral": r"mistral|codestral|devstral",
}


def bare(model: str) -> str:
    """Without its path or ARN, and without a suffix such as `[1m]`, which asks for a longer context."""
    return re.sub(r"\[\w+\]$", "", model.rpartition("/")[2])


def cloud(model: str) -> str | None:
    """The cloud whose form of id this is, as genai-prices names it."""
    if _BEDROCK.match(bare(model).lower()):
        return "aws"
    return "google" if "@" in model or "publishers/" in model else None


def makers_name(model: str) -> str:
    """The name that its maker gives it, with its date."""
    name = bare(model).lower()
    if prefix := _BEDROCK.match(name):
        name = re.sub(r"-v\d+(?::\w+)*$", "", name[prefix.end() :])
    name = re.sub(r"(?:-v\d+)?@(\d{8})$", r"-\1", name).partition("@")[0]
    return name.replace(".", "-") if name.startswith("claude") else name


def undated(model: str) -> str:
    """Its maker's name for it, whatever the release."""
    return _RELEASE.sub("", makers_name(model))


def maker(model: str) -> str | None:
    """Who makes it, as models.dev names them, if its name tells."""
    return next((name for name, start in _MAKERS.items() if re.match(start, makers_name(model))), None)
