"""Encrypts to readers' keys in the age format. pyrage does all of the cryptography."""

from collections.abc import Iterable

import pyrage

from git_receipt.errors import ReceiptError


def recipient(key: str) -> "pyrage.ssh.Recipient | pyrage.x25519.Recipient":
    """Raises ReceiptError unless it is an age key, or an Ed25519 or RSA key in OpenSSH form."""
    kind = pyrage.x25519.Recipient if key.startswith("age1") else pyrage.ssh.Recipient
    try:
        return kind.from_str(key)
    except pyrage.RecipientError as error:
        raise ReceiptError(
            f"nothing can be encrypted to {key[:40]}",
            "Give an age key, or an Ed25519 or RSA key in OpenSSH form.",
        ) from error


def encrypt(plain: bytes, keys: Iterable[str]) -> bytes:
    """An age file that each of these keys opens."""
    encrypted: bytes = pyrage.encrypt(plain, [recipient(key) for key in keys])
    return encrypted
