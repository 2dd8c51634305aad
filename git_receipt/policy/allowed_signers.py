"""Reads git's `allowed_signers` file (see ssh-keygen(1)), or a forge's list of one person's keys, as signers."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.errors import ReceiptError
from git_receipt.policy.model import Signer
from git_receipt.signing import keys
from git_receipt.signing.key_formats import as_pem

_LINE = re.compile(r'("[^"]*"|\S+)\s+(?:((?:[^\s"]|"[^"]*")+)\s+)??((?:ssh|ecdsa|sk)-\S+\s+AAAA\S+)(?:\s.*)?')
_OPTION = re.compile(r'([^,="]+)(?:="([^"]*)")?,?')
_TIMES = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


class Line(NamedTuple):
    """What one line of the file gives."""

    number: int
    signer: Signer | None
    # What the policy cannot take from the line, as the rest of a sentence that begins "line N".
    remark: str | None


def _time(text: str) -> datetime:
    digits = text.rstrip("Zz")
    moment = datetime.strptime(digits, _TIMES.get(len(digits), "%Y%m%d"))
    return moment.astimezone(UTC) if digits == text else moment.replace(tzinfo=UTC)


def _for_git(namespaces: str) -> bool:
    patterns = namespaces.split(",")
    refused = any(pattern.startswith("!") and fnmatchcase("git", pattern[1:]) for pattern in patterns)
    return not refused and any(fnmatchcase("git", pattern) for pattern in patterns)


def _signer(line: str) -> tuple[Signer, list[str]]:
    """The signer, named for the first principal, and the other principals."""
    parts = _LINE.fullmatch(line)
    if parts is None or _OPTION.sub("", parts[2] or ""):
        raise ValueError("it is not in the form: principals [options] key")
    if len(keys.IN_TEXT.findall(line)) > 1:
        raise ValueError("it has more than one key")
    name, *aliases = parts[1].strip('"').split(",")
    options = {key.lower(): value for key, value in _OPTION.findall(parts[2] or "")}
    if unknown := options.keys() - {"namespaces", "valid-after", "valid-before"}:
        raise ValueError(f"the option {min(unknown)} has no counterpart in the policy")
    if not name or re.search(r"[*?!]", name):
        raise ValueError("a key must belong to one person, not a pattern")
    if parts[3].startswith("sk-"):
        raise ValueError("a security key cannot sign receipts")
    if not _for_git(options.get("namespaces", "*")):
        raise ValueError("the key is not allowed to sign for git")
    if "valid-after" in options and _time(options["valid-after"]) > datetime.now(UTC):
        raise ValueError("the key is not valid yet")
    retired = _time(options["valid-before"]) if "valid-before" in options else None
    key = " ".join(parts[3].split())
    as_pem(key)
    return Signer(name, key, retired=retired), aliases


def _owned(line: str, owner: str | None) -> tuple[Signer, list[str]]:
    if not owner:
        raise ValueError("it does not say whose key it is; give --name")
    return replace(_signer(f"owner {line}")[0], name=owner), []


def read(raw: bytes, owner: str | None = None) -> Iterator[Line]:
    """One result for each line that is neither blank nor a comment, whichever way the lines end.

    A line that has only a key, as in a forge's listing, is `owner`'s.
    """
    for number, data in enumerate(raw.splitlines(), 1):
        # Files that were joined have a byte order mark in the middle too.
        line = data.decode("utf-8-sig", errors="replace").strip()
        if not line or line.startswith("#"):
            continue
        try:
            signer, aliases = _owned(line, owner) if keys.IN_TEXT.match(line) else _signer(line)
        except (ValueError, ReceiptError) as error:
            yield Line(number, None, f"is left out: {error}")
            continue
        remark = f"is taken as {signer.name} alone, without {', '.join(aliases)}: a key has one name"
        yield Line(number, signer, remark if aliases else None)
