r"""Git's paths are bytes and JSON's strings are not: a backslash is `\\`, a stray byte `\xNN`."""

import re

_ESCAPE = re.compile(rb"\\(\\|x[0-9a-f]{2})")


def from_bytes(raw: bytes) -> str:
    """Git's path as a string, from which `to_bytes` gets it back."""
    return raw.replace(b"\\", b"\\\\").decode(errors="backslashreplace")


def to_bytes(path: str) -> bytes:
    """The path as git has it."""
    raw = path.encode()
    if b"\\" not in raw:
        return raw
    return _ESCAPE.sub(lambda m: b"\\" if m[1] == b"\\" else bytes([int(m[1][1:], 16)]), raw)
