"""Encrypts and decrypts in the age format. pyrage does all of the cryptography."""

import base64
import hashlib
import re
from collections.abc import Iterable
from typing import TypeAlias

import pyrage

from git_receipt.errors import ReceiptError

Identity: TypeAlias = pyrage.ssh.Identity | pyrage.x25519.Identity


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
    """An age file that each of these keys opens. Raises ReceiptError if one cannot be encrypted to."""
    recipients = [recipient(key) for key in keys]
    try:
        encrypted: bytes = pyrage.encrypt(plain, recipients)
    except BaseException as error:
        # The all-zero age key makes pyrage panic, and a panic's class cannot be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise ReceiptError("age refuses a reader's key", "Give a key that age-keygen made.") from error
    return encrypted


def identity(secret: bytes) -> Identity | None:
    """An age secret key, or an OpenSSH private key with no passphrase. None if it is neither."""
    try:
        if secret.startswith(b"AGE-"):
            return pyrage.x25519.Identity.from_str(secret.decode())
        return pyrage.ssh.Identity.from_buffer(secret)
    except pyrage.IdentityError:
        return None


def public_of(line: str) -> str | None:
    """The public key of a line of an age identity file, or None if the line is no secret key."""
    found = identity(line.encode()) if line.startswith("AGE-") else None
    return str(found.to_public()) if found else None


def tag(ssh_key: str) -> str:
    """The short name by which a file's header says that it is encrypted to this SSH public key."""
    try:
        wire = base64.b64decode(ssh_key.partition(" ")[2])
    except ValueError:
        return ""
    return base64.b64encode(hashlib.sha256(wire).digest()[:4]).decode().rstrip("=")


def header(encrypted: bytes) -> bytes:
    """The part of a file that lists its recipients, or nothing if it is no age file."""
    start, end, _ = encrypted.partition(b"\n--- ")
    return start if end and start.startswith(b"age-encryption.org/v1\n") else b""


def tags(header: bytes) -> set[str]:
    """The tags of the SSH keys that a header names."""
    return {found.decode() for found in re.findall(rb"\n-> ssh-(?:ed25519|rsa) ([\w+/]{6})\s", header)}


def decrypt(encrypted: bytes, key: Identity) -> bytes | None:
    """The plain text, or None if the file is not for this key. Raises ValueError if it was altered."""
    try:
        plain: bytes = pyrage.decrypt(encrypted, [key])
    except pyrage.DecryptError as error:
        # pyrage has one class for every failure.
        if "No matching keys" in str(error):
            return None
        raise ValueError(error) from error
    return plain
