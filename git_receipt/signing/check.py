"""Who signed a bundle. Whether they are trusted is the policy's question."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from git_receipt.errors import BadEvidence
from git_receipt.evidence import bundle
from git_receipt.evidence.receipt import Receipt


class Signed(NamedTuple):
    # The OpenSSH form of the key.
    who: str


@cache
def _verifier(key: str) -> Callable[[bytes, bytes], None]:
    from cryptography.hazmat.primitives.asymmetric import ed25519
    from cryptography.hazmat.primitives.serialization import load_ssh_public_key

    public = load_ssh_public_key(key.encode())
    if not isinstance(public, ed25519.Ed25519PublicKey):
        raise ValueError("unsupported kind of key")
    return public.verify


def signer_of(receipt: Receipt) -> Signed:
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

    envelope, key = receipt.bundle.dsse_envelope, receipt.bundle.verification_material.public_key
    if not envelope.signatures:
        raise BadEvidence("unsigned", "the receipt is not signed")
    if key is None:
        raise BadEvidence("invalid", "the bundle names no key")
    try:
        _verifier(key.hint)(envelope.signatures[0].sig, bundle.signed_bytes(envelope.payload))
    except (InvalidSignature, UnsupportedAlgorithm, ValueError) as error:
        raise BadEvidence("invalid", "the signature does not match the manifest") from error
    return Signed(" ".join(key.hint.split()[:2]))
