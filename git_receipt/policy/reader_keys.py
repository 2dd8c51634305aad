"""Tells what an entry of `readers` is from its text alone, so that reading a policy loads no cryptography."""

import base64
import hashlib
import re

_PRIVATE = re.compile(
    r"PRIVATE KEY|AGE-SECRET-KEY-|AGE-PLUGIN-|PuTTY-User-Key|b3BlbnNzaC1rZXkt|MC4CAQAw", re.I
)
_LIKE_A_KEY = re.compile(r"\s*(age1\w{20}|(ssh-|ecdsa-|sk-)\S+\s+AAAA|ssh-(ed25519|rsa)\b)")
_KEY = re.compile(
    r"\s*(?P<key>age1[a-z0-9]{58,}|(?:ssh|ecdsa|sk)-\S+[ \t]+AAAA[A-Za-z0-9+/]+={0,2})(?:[ \t]+(?P<comment>.*))?\s*"
)
_ANOTHER_KEY = re.compile(r"age1[a-z0-9]{58}|\sAAAA[A-Za-z0-9+/]{40}")


def is_private(text: str) -> bool:
    """Whether the text holds a private key, which no message may repeat."""
    return bool(_PRIVATE.search(text))


def split(entry: str) -> tuple[str, str] | None:
    """The entry's public key in its plain form, and its comment. None if it is not a key."""
    found = _KEY.fullmatch(entry)
    return (" ".join(found["key"].split()), (found["comment"] or "").strip()) if found else None


def fault(entry: str) -> str | None:
    """Why a policy cannot hold this entry, in words that follow its name. None for a public key or a name."""
    if is_private(entry):
        return "is a private key. List its public key, and replace the key if others may have seen it"
    parts = split(entry)
    if len(entry.strip().splitlines()) > 1 or (parts and _ANOTHER_KEY.search(parts[1])):
        return "is more than one line or key"
    if not entry.strip():
        return "is empty"
    if parts is None and _LIKE_A_KEY.match(entry):
        return f"({entry[:40]}) is not a whole public key"
    return None


def fingerprint(key: str) -> str:
    """As `ssh-keygen -l` gives it. An age key is short enough to stand for itself."""
    if key.startswith("age1"):
        return key
    encoded = key.split()[1].rstrip("=")
    # A key that was cut short must still have a name, and one character alone is not base64.
    blob = base64.b64decode((encoded[:-1] if len(encoded) % 4 == 1 else encoded) + "==")
    return "SHA256:" + base64.b64encode(hashlib.sha256(blob).digest()).decode().rstrip("=")
