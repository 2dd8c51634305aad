"""Who signed a bundle. Whether they are trusted is the policy's question."""

import base64
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from git_receipt.errors import BadEvidence
from git_receipt.evidence import bundle
from git_receipt.evidence.receipt import Receipt
from git_receipt.signing.keys import OPENSSH

# The pinned trust root, if any. Asked for only when a bundle is keyless.
Root = Callable[[], bytes | None]

_RSA_BITS = 2048


class Signed(NamedTuple):
    # A key in OpenSSH form, or an identity and its issuer with a space between.
    who: str
    # A time that the signature is proved to precede. A key's signature has none.
    before: float | None = None


@cache
def _verifier(key: str) -> Callable[[bytes, bytes], None]:
    kind, encoded = key.split()
    if kind == "ssh-ed25519":
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        return Ed25519PublicKey.from_public_bytes(
            base64.b64decode(encoded, validate=True).removeprefix(OPENSSH)
        ).verify
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
    from cryptography.hazmat.primitives.serialization import load_ssh_public_key

    public = load_ssh_public_key(key.encode())
    if isinstance(public, ec.EllipticCurvePublicKey):
        algorithm = {256: hashes.SHA256(), 384: hashes.SHA384(), 521: hashes.SHA512()}[public.key_size]
        return lambda signature, message: public.verify(signature, message, ec.ECDSA(algorithm))
    if isinstance(public, rsa.RSAPublicKey) and public.key_size >= _RSA_BITS:
        return lambda signature, message: public.verify(
            signature, message, padding.PKCS1v15(), hashes.SHA256()
        )
    raise ValueError("unsupported kind of key")


def signer_of(receipt: Receipt, root: Root) -> Signed:
    envelope, key = receipt.bundle.dsse_envelope, receipt.bundle.verification_material.public_key
    if not envelope.signatures:
        raise BadEvidence("unsigned", "the receipt is not signed")
    if key is None:
        from git_receipt.signing import certificates, roots

        certified = certificates.verify(receipt.raw, envelope.payload, root() or roots.refreshed())
        return Signed(f"{certified.identity} {certified.issuer}", certified.not_after)
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

    who = " ".join(key.hint.split()[:2])
    try:
        _verifier(who)(envelope.signatures[0].sig, bundle.signed_bytes(envelope.payload))
    except (InvalidSignature, UnsupportedAlgorithm, ValueError) as error:
        raise BadEvidence("invalid", "the signature does not match the manifest") from error
    return Signed(who)
