"""Verifies a keyless bundle, offline. Importing this imports sigstore."""

import codecs
import logging
import tempfile
from functools import cache
from typing import NamedTuple

from cryptography import x509
from sigstore.models import Bundle, TrustedRoot
from sigstore.verify import Verifier, policy

from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.signing import roots

_ISSUER = x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.1")
_ISSUER_V2 = x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.8")

logging.getLogger("sigstore").addHandler(logging.NullHandler())


class Certified(NamedTuple):
    """Who a verified certificate was issued to."""

    identity: str
    issuer: str
    # The certificate's end. Every verified time is before it, by ten minutes at most.
    not_after: float


@cache
def load(root: bytes | None) -> Verifier:
    """A verifier for this trust root, or for the built-in one. Raises ReceiptError if it cannot be used."""
    raw = root or roots.built_in()
    try:
        with tempfile.NamedTemporaryFile() as file:
            file.write(raw.removeprefix(codecs.BOM_UTF8))
            file.flush()
            return Verifier(trusted_root=TrustedRoot.from_file(file.name))
    except Exception as error:
        cause = f"the Sigstore trust root cannot be used: {str(error).partition(chr(10))[0]}"
        raise ReceiptError(
            cause, "It must be a trusted_root.json; `git receipt trust refresh` gets one."
        ) from error


def _claims(certificate: x509.Certificate) -> tuple[str, str]:
    (name,) = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    extensions = {
        e.oid: e.value.value
        for e in certificate.extensions
        if isinstance(e.value, x509.UnrecognizedExtension)
    }
    issuer = extensions.get(_ISSUER)
    if not issuer:
        # The second form is a DER string: a tag, then a length of one or two bytes.
        der = extensions[_ISSUER_V2]
        issuer = der[3:] if der[1] > 127 else der[2:]
    return name.value.decode() if isinstance(name, x509.OtherName) else str(name.value), issuer.decode()


def verify(raw: bytes, payload: bytes, root: bytes | None) -> Certified:
    """Checks the chain, the log entry, the verified time, the signature, and that the claims are as read."""
    verifier = load(root)
    try:
        bundle = Bundle.from_json(raw)
        identity, issuer = _claims(bundle.signing_certificate)
        _, signed = verifier.verify_dsse(bundle, policy.Identity(identity=identity, issuer=issuer))
    # A malformed bundle can raise nearly anything.
    except Exception as error:
        raise BadEvidence("invalid", f"the keyless signature does not verify: {error!s:.200}") from error
    if signed != payload or len(f"{identity} {issuer}".split()) != 2:
        raise BadEvidence("invalid", "the keyless signature is not over this manifest")
    return Certified(identity, issuer, bundle.signing_certificate.not_valid_after_utc.timestamp())
