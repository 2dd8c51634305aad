"""A Sigstore bundle around a DSSE envelope, kept on one line so that notes merge by union."""

from typing import Annotated, Literal

import msgspec

from git_receipt.errors import BadEvidence
from git_receipt.evidence import canonical, limits

PAYLOAD_TYPE: Literal["application/vnd.in-toto+json"] = "application/vnd.in-toto+json"
MEDIA_TYPE: Literal["application/vnd.dev.sigstore.bundle.v0.3+json"] = (
    "application/vnd.dev.sigstore.bundle.v0.3+json"
)


class _Wire(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """Sigstore owns these shapes, so fields that we don't read are allowed."""


class Signature(_Wire, frozen=True):
    """A signature over `signed_bytes` of the payload."""

    sig: bytes


class Envelope(_Wire, frozen=True):
    """The DSSE envelope: the statement's bytes, with at most one signature."""

    payload_type: Literal["application/vnd.in-toto+json"]
    payload: bytes
    signatures: Annotated[tuple[Signature, ...], msgspec.Meta(max_length=1)]


class PublicKey(_Wire, frozen=True):
    """The key that a bundle says it was signed with."""

    # The key in OpenSSH form, so that a failure can name it. Being here earns it no trust.
    hint: str


class Material(_Wire, frozen=True):
    """What a signature is checked with. A keyless bundle has a certificate here, and no key."""

    public_key: PublicKey | None = None


class Bundle(_Wire, frozen=True):
    """The fields of a Sigstore bundle that are read without sigstore."""

    media_type: Literal["application/vnd.dev.sigstore.bundle.v0.3+json"]
    verification_material: Material
    dsse_envelope: Envelope


def signed_bytes(payload: bytes) -> bytes:
    """What a DSSE signature is made over."""
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def wrap(payload: bytes, key: str | None = None, signature: bytes | None = None) -> bytes:
    """The bundle for this payload, unsigned if no signature is given."""
    material = Material(PublicKey(key) if key else None)
    envelope = Envelope(PAYLOAD_TYPE, payload, (Signature(signature),) if signature else ())
    return canonical.encode_plain(Bundle(MEDIA_TYPE, material, envelope))


def read(raw: bytes) -> Bundle:
    """Parses a bundle. Raises BadEvidence unless it is canonical and within the size limit."""
    if len(raw) > limits.BUNDLE_BYTES:
        raise BadEvidence("too-large", f"the bundle is over {limits.BUNDLE_BYTES} bytes")
    bundle = canonical.parse(raw, Bundle, "the bundle")
    if canonical.encode_plain(canonical.parse(raw, object, "the bundle")) != raw:
        raise canonical.not_canonical("the bundle")
    return bundle
