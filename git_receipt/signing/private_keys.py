"""Puts SSH and PKCS #8 private keys in the form that pyrage takes, in memory."""

import base64
import struct
from itertools import islice

from git_receipt.signing import ssh_agent

_OPENSSH = b"-----BEGIN OPENSSH PRIVATE KEY-----"
_MAGIC = b"openssh-key-v1\0"


def public_half(pem: bytes) -> tuple[str | None, bool]:
    """A key file's public key, if it can be read without a passphrase, and whether the file has one.

    Raises ValueError if it is damaged.
    """
    if pem.startswith(_OPENSSH):
        return _openssh_header(pem)
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_pem_private_key

    try:
        key = load_pem_private_key(pem, password=None).public_key()
    except TypeError:
        return None, True
    except UnsupportedAlgorithm as error:
        raise ValueError(error) from error
    return key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode(), False


def _openssh_header(pem: bytes) -> tuple[str, bool]:
    # cryptography cannot give the public key of a locked file, though the file has it in the clear.
    body = base64.b64decode(pem.split(b"-----")[2]).removeprefix(_MAGIC)
    try:
        header = list(islice(ssh_agent.fields(body), 3))
        # After the cipher, the key derivation and its options comes a count of keys, which is always 1.
        public = next(ssh_agent.fields(body[sum(4 + len(field) for field in header) + 4 :]))
        kind = next(ssh_agent.fields(public)).decode()
    except (struct.error, StopIteration) as error:
        raise ValueError(error) from error
    return f"{kind} {base64.b64encode(public).decode()}", header[0] != b"none"


def for_age(secret: bytes, passphrase: bytes | None = None) -> bytes | None:
    """An age key as it is, or any other as an OpenSSH key with no passphrase. None if that one is wrong."""
    if passphrase is None and secret.startswith((b"AGE-", _OPENSSH)):
        return secret
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization as forms

    load = forms.load_ssh_private_key if secret.startswith(_OPENSSH) else forms.load_pem_private_key
    try:
        key = load(secret, passphrase)
        return key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.OpenSSH, forms.NoEncryption())
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
