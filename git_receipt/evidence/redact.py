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

# Every rule needs one of these, so plain words and commands skip a slow import.
_SUSPECT = re.compile(r"(?i)[\w+/.-]{16}|[=:@]|\s-[up]|token|secret|passw|pwd|key|credential|bearer|AKC")


@cache
def _rules() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    # Only the patterns: the plugins' own scanning can call the vendor to test a credential.
    plugins: Mapping[str, object] = get_mapping_from_secret_type_to_class()
    vendors = [
        pattern
        for name, plugin in plugins.items()
        if not name.startswith("Public IP")
        for pattern in getattr(plugin, "denylist", ())
    ]
    return [*map(re.compile, _SHELL_RULES), *vendors]


def _mask(match: re.Match[str]) -> str:
    if "secret" not in match.re.groupindex:
        return MASK
    return (
        match.string[match.start() : match.start("secret")]
        + MASK
        + match.string[match.end("secret") : match.end()]
    )


def redact(text: str) -> str:
    if _SUSPECT.search(text):
        for rule in _rules():
            text = rule.sub(_mask, text)
    return text


def public_text(text: str, what: str) -> str:
    cleaned = redact(canonical.well_formed(text[: 2 * limits.TEXT_CHARACTERS]))
    if max(len(text), len(cleaned)) > limits.TEXT_CHARACTERS:
        raise ReceiptError(f"{what} is over {limits.TEXT_CHARACTERS} characters", "Shorten it.")
    return cleaned
