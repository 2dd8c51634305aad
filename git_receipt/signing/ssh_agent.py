"""Signs through ssh-agent, so that no private key need lie where a coding agent can read it."""

import base64
import os
import struct
from collections.abc import Iterator
from pathlib import Path

from git_receipt import posix
from git_receipt.errors import Unsigned
from git_receipt.git.repo import Repo

_LIST_REQUEST, _SIGN_REQUEST, _SIGN_RESPONSE = 11, 13, 14
_RSA_SHA2_256 = 2
# Long enough to confirm the use of a key.
_SECONDS = 30


def public_key(repo: Repo) -> str:
    """The key that git signs commits with, unless receipt.sshKey names another."""
    setting = repo.config.get("receipt.sshkey") or repo.config.get("user.signingkey", "")
    text = setting.removeprefix("key::")
    if setting and "AAAA" not in setting:
        for path in (Path(f"{setting}.pub").expanduser(), Path(setting).expanduser()):
            if path.is_file():
                text = path.read_text(encoding="utf-8-sig", errors="replace")
                break
    words = text.split()[:2]
    if (
        len(words) < 2
        or not words[0].startswith(("ssh-ed25519", "ssh-rsa", "ecdsa-"))
        or "-cert-" in words[0]
    ):
        raise Unsigned(
            "no Ed25519, ECDSA or RSA public key is configured",
            "Set user.signingKey or receipt.sshKey to your key's .pub file.",
        )
    return " ".join(words)


def _framed(data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + data


def fields(data: bytes) -> Iterator[bytes]:
    """The strings in SSH's wire form, each of which follows its length."""
    while data:
        (size,) = struct.unpack_from(">I", data)
        yield data[4 : 4 + size]
        data = data[4 + size :]


def _ask(request: bytes) -> bytes:
    address = os.environ["SSH_AUTH_SOCK"]
    with posix.local_socket() as agent:
        agent.settimeout(_SECONDS)
        agent.connect(address)
        agent.sendall(_framed(request))
        with agent.makefile("rb") as stream:
            return stream.read(struct.unpack(">I", stream.read(4))[0])


def held() -> list[str]:
    """The public keys in ssh-agent, in OpenSSH form. There are none if it cannot be reached."""
    try:
        # After its type and a count, the reply has each key and then its comment.
        blobs = list(fields(_ask(bytes([_LIST_REQUEST]))[5:]))[::2]
        return [f"{next(fields(blob)).decode()} {base64.b64encode(blob).decode()}" for blob in blobs]
    except (KeyError, OSError, ValueError, StopIteration, struct.error):
        return []


def sign(key: str, message: bytes) -> bytes:
    """In the form that cosign expects, which `ssh-keygen -Y sign` would not give."""
    kind, encoded = key.split()
    remedy = "Add the key with `ssh-add`, or unlock the agent, then run `git receipt sign`."
    try:
        flags = struct.pack(">I", _RSA_SHA2_256 if kind == "ssh-rsa" else 0)
        request = bytes([_SIGN_REQUEST]) + _framed(base64.b64decode(encoded)) + _framed(message) + flags
        reply = _ask(request)
        if reply[:1] != bytes([_SIGN_RESPONSE]):
            raise Unsigned("ssh-agent does not hold the key, or is locked", remedy)
        _, signature = fields(next(fields(reply[1:]), b""))
    except (KeyError, OSError, ValueError, struct.error) as error:
        raise Unsigned(f"ssh-agent cannot be reached ({error})", remedy) from error
    if not kind.startswith("ecdsa-"):
        return signature
    from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

    return encode_dss_signature(*map(int.from_bytes, fields(signature)))
