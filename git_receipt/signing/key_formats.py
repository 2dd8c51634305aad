"""Reads, writes and checks with keys. Importing this imports cryptography, so its users do that late."""

from functools import cache

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from git_receipt.errors import ReceiptError

# A shorter RSA key verifies nothing.
_RSA_BITS = 2048
_ECDSA_HASHES = {256: hashes.SHA256(), 384: hashes.SHA384(), 521: hashes.SHA512()}


def new_key_file() -> bytes:
    """A new Ed25519 private key, as unencrypted PKCS #8 PEM."""
    key = Ed25519PrivateKey.generate()
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption())


def read_key_file(data: bytes) -> Ed25519PrivateKey | None:
    """The key in such a file, or None if it holds anything else."""
    # PEM takes a blank line for the end of its headers.
    pem = b"\n".join(filter(None, data.splitlines()))
    try:
        key = serialization.load_pem_private_key(pem, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
    return key if isinstance(key, Ed25519PrivateKey) else None


def as_openssh(key: Ed25519PrivateKey) -> str:
    """The public half, in the form that the policy lists."""
    return key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


@cache
def _public_key(openssh: str) -> serialization.SSHPublicKeyTypes:
    return serialization.load_ssh_public_key(openssh.encode())


def as_pem(openssh: str) -> str:
    """An OpenSSH public key in the form that cosign takes. Raises ReceiptError if it is not one."""
    try:
        return _public_key(openssh).public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    except (ValueError, UnsupportedAlgorithm) as error:
        raise ReceiptError(
            f"{openssh[:40]} is not an OpenSSH public key", "Copy the whole line of the .pub file."
        ) from error


def sign_with_openssh(private: bytes, message: bytes) -> bytes | None:
    """A signature by the key in an OpenSSH private key file. None if it has a passphrase or cannot be used."""
    try:
        key = serialization.load_ssh_private_key(private, password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return None
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return key.sign(message, ec.ECDSA(_ECDSA_HASHES[key.key_size]))
    if isinstance(key, rsa.RSAPrivateKey):
        return key.sign(message, padding.PKCS1v15(), hashes.SHA256())
    return key.sign(message) if isinstance(key, Ed25519PrivateKey) else None


def is_signature(openssh: str, signature: bytes, message: bytes) -> bool:
    """Whether this Ed25519, ECDSA or RSA public key signed the message."""
    try:
        key = _public_key(openssh)
        if isinstance(key, Ed25519PublicKey) and openssh.startswith("ssh-ed25519 "):
            key.verify(signature, message)
        elif isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature, message, ec.ECDSA(_ECDSA_HASHES[key.key_size]))
        elif isinstance(key, rsa.RSAPublicKey) and key.key_size >= _RSA_BITS:
            key.verify(signature, message, padding.PKCS1v15(), hashes.SHA256())
        else:
            return False
    except (InvalidSignature, UnsupportedAlgorithm, ValueError):
        return False
    return True
