"""Removes credentials from text that is kept or published."""

import re
from collections.abc import Mapping
from functools import cache

from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical, limits

MASK = "[redacted]"

_NAME = r"(?:token|secret|passw(?:or)?d|pwd|(?:api|access|private|auth)[_-]?key|credentials?)[\w.-]{0,30}"
_VALUE = r"""(?P<secret>"[^"\n]*"|'[^'\n]*'|[^\s"']+)"""

# detect-secrets is written for source files; these are the forms that shells and logs add.
_SHELL_RULES = (
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\Z)",
    r"://(?P<secret>[^\s/]{1,400})@",
    rf"""(?i){_NAME}["']?[ \t]*[=:][ \t]*{_VALUE}""",
    rf"(?i)--[\w-]{{0,30}}{_NAME}[ \t]+{_VALUE}",
    rf"(?:_KEY|_PASS|_DSN|_PAT)={_VALUE}",
    r"(?i)\b(?:authorization:[ \t]*(?:\w+[ \t]+)?|bearer[ \t]+|cookie:[ \t]*)(?P<secret>[^\s\"']{8,})",
    r"(?:\s-u|--user)[ =](?P<secret>[^\s:]{1,200}:\S+)",
    r"\b(?:mysql\w*|mariadb|sshpass)\b[^\n|;&]{0,200}?\s-p ?(?P<secret>\S+)",
    r"\b(?:sk-|github_pat_|hf_|npm_|AIza|[rs]k_(?:live|test)_)[\w-]{16,}",
)

# Each of our rules needs one of these, and each vendor's a long run that is not just words. So most text skips the slow part.
_SUSPECT = re.compile(
    r"(?i)[=:@]|\s-[up]|token|secret|passw|pwd|key|credential|bearer|sk[-_]|rk_|_pat_|hf_|npm_|aiza"
)
_LONG = re.compile(r"[\w+/.-]{13,}")
_WORDS = re.compile(r"(?:(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,8})?\d{0,8}(?:[_/.-]|\Z))*+")


@cache
def _own_rules() -> list[re.Pattern[str]]:
    return list(map(re.compile, _SHELL_RULES))


@cache
def _vendor_rules() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    # Only the patterns: the plugins' own scanning can call the vendor to test a credential.
    plugins: Mapping[str, object] = get_mapping_from_secret_type_to_class()
    return [
        pattern
        for name, plugin in plugins.items()
        if not name.startswith("Public IP")
        for pattern in getattr(plugin, "denylist", ())
    ]


def _mask(match: re.Match[str]) -> str:
    if "secret" not in match.re.groupindex:
        return MASK
    start, end = match.span("secret")
    return match.string[match.start() : start] + MASK + match.string[end : match.end()]


def redact(text: str) -> str:
    """The text with each credential that a rule finds masked."""
    if _SUSPECT.search(text):
        for rule in _own_rules():
            text = rule.sub(_mask, text)
    if not all(map(_WORDS.fullmatch, _LONG.findall(text))):
        for rule in _vendor_rules():
            text = rule.sub(_mask, text)
    return text


def public_text(text: str, what: str) -> str:
    """The text, redacted. Raises ReceiptError, naming `what`, if it is too long to sign."""
    cleaned = redact(canonical.well_formed(text[: 2 * limits.TEXT_CHARACTERS]))
    if max(len(text), len(cleaned)) > limits.TEXT_CHARACTERS:
        raise ReceiptError(f"{what} is over {limits.TEXT_CHARACTERS} characters", "Shorten it.")
    return cleaned
