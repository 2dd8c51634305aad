"""Finds the SSH keys that this person holds, in ssh-agent and in ~/.ssh."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from git_receipt.errors import Unsigned
from git_receipt.signing import key_formats, ssh_agent


def setting_for(wanted: Collection[str]) -> str | None:
    """A value of receipt.sshKey for one of these public keys, or None if this person holds none of them."""
    pairs = {}
    for public in sorted((Path.home() / ".ssh").glob("*.pub")):
        with suppress(OSError):
            key = " ".join(public.read_text("utf-8-sig", errors="replace").split()[:2])
            if key in wanted and public.with_suffix("").is_file():
                pairs[key] = public.with_suffix("")
    # A key that can sign now comes before one that waits for its passphrase.
    for key in ssh_agent.held():
        if key in wanted:
            return str(pairs.get(key, key))
    for key, path in pairs.items():
        with suppress(Unsigned):
            sign_with_file(path, key, b"")
            return str(path)
    return next(map(str, pairs.values()), None)


def sign_with_file(path: Path, key: str, message: bytes) -> bytes:
    """Signs with a private key file. Raises Unsigned if it has a passphrase, or is not that public key's."""
    with suppress(OSError):
        signature = key_formats.sign_with_openssh(path.read_bytes(), message)
        if signature and key_formats.is_signature(key, signature, message):
            return signature
    raise Unsigned(
        f"ssh-agent does not hold {path}, and the file cannot sign without it",
        "Add the key with `ssh-add`, then run `git receipt sign`.",
    )
