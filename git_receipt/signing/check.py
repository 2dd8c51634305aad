"""Who signed a bundle. Whether they are trusted is the policy's question."""

from collections.abc import Callable
from typing import NamedTuple

from git_receipt.errors import BadEvidence
from git_receipt.evidence import bundle
from git_receipt.evidence.receipt import Receipt

# The pinned trust root, if any. Asked for only when a bundle is keyless.
Root = Callable[[], bytes | None]


class Signed(NamedTuple):
    """Who made a signature that verifies."""

    # A key in OpenSSH form, or an identity and its issuer with a space between.
    who: str
    # A time that the signature is proved to precede. A key's signature has none.
    before: float | None = None


def signer_of(receipt: Receipt, root: Root) -> Signed:
    """Checks the receipt's signature. Raises BadEvidence if there is none or it does not verify."""
    envelope, key = receipt.bundle.dsse_envelope, receipt.bundle.verification_material.public_key
    if not envelope.signatures:
        raise BadEvidence("unsigned", "the receipt is not signed")
    if key is None:
        from git_receipt.signing import certificates, roots

        certified = certificates.verify(receipt.raw, envelope.payload, root() or roots.refreshed())
        return Signed(f"{certified.identity} {certified.issuer}", certified.not_after)
    from git_receipt.signing import key_formats

    who = " ".join(key.hint.split()[:2])
    if not key_formats.is_signature(who, envelope.signatures[0].sig, bundle.signed_bytes(envelope.payload)):
        raise BadEvidence("invalid", "the signature does not match the manifest")
    return Signed(who)
