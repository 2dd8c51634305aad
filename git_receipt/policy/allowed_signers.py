"""Reads git's `allowed_signers` file (see ssh-keygen(1)) as signers."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from fnmatch import fnmatchcase

from git_receipt.policy.model import Signer

_LINE = re.compile(r'("[^"]*"|\S+)\s+(?:((?:[^\s"]|"[^"]*")+)\s+)??((?:ssh|ecdsa|sk)-\S+\s+AAAA\S+)(?:\s.*)?')
_OPTION = re.compile(r'([^,="]+)(?:="([^"]*)")?,?')
_TIMES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def _time(text: str) -> datetime:
    digits = text.rstrip("Zz")
    moment = datetime.strptime(digits, _TIMES.get(len(digits), "%Y%m%d"))
    return moment.astimezone(UTC) if digits == text else moment.replace(tzinfo=UTC)


def _for_git(namespaces: str) -> bool:
    patterns = namespaces.split(",")
    refused = any(pattern.startswith("!") and fnmatchcase("git", pattern[1:]) for pattern in patterns)
    return not refused and any(fnmatchcase("git", pattern) for pattern in patterns)


def _signer(line: str) -> Signer:
    parts = _LINE.fullmatch(line)
    if parts is None or _OPTION.sub("", parts[2] or ""):
        raise ValueError("it is not in the form: principals [options] key")
    name, options = (
        parts[1].strip('"').split(",")[0],
        {key.lower(): value for key, value in _OPTION.findall(parts[2] or "")},
    )
    if unknown := options.keys() - {"namespaces", "valid-after", "valid-before"}:
        raise ValueError(f"the option {min(unknown)} has no counterpart in the policy")
    if re.search(r"[*?!]", name):
        raise ValueError("a key must belong to one person, not a pattern")
    if parts[3].startswith("sk-"):
        raise ValueError("a security key cannot sign receipts")
    if not _for_git(options.get("namespaces", "*")):
        raise ValueError("the key is not allowed to sign for git")
    if "valid-after" in options and _time(options["valid-after"]) > datetime.now(UTC):
        raise ValueError("the key is not valid yet")
    retired = _time(options["valid-before"]) if "valid-before" in options else None
    return Signer(name, " ".join(parts[3].split()), retired=retired)


def read(raw: bytes) -> Iterator[Signer | str]:
    """A signer for each line, or why that line gives none."""
    for number, line in enumerate(map(str.strip, raw.decode("utf-8-sig", errors="replace").split("\n")), 1):
        if line and not line.startswith("#"):
            try:
                yield _signer(line)
            except ValueError as error:
                yield f"line {number} is left out: {error}"
