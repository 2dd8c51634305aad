"""Verifies a keyless bundle, offline. Importing this imports sigstore."""

import logging
from functools import cache
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import quote

from cryptography import x509
from sigstore.models import Bundle, TrustedRoot
from sigstore.verify import Verifier, policy
from sigstore_models.trustroot import v1

from git_receipt.errors import BadEvidence, ReceiptError

PUBLIC_TUF = "https://tuf-repo-cdn.sigstore.dev"
_ISSUER = x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.1")
_ISSUER_V2 = x509.ObjectIdentifier("1.3.6.1.4.1.57264.1.8")

logging.getLogger("sigstore").addHandler(logging.NullHandler())


class Certified(NamedTuple):
    identity: str
    issuer: str
    # The certificate's end. Every verified time is before it, by ten minutes at most.
    not_after: float


@cache
def load(root: bytes | None) -> Verifier:
    # Read from the package, since sigstore's own offline mode trusts a copy in the user's cache.
    raw = root or (files("sigstore._store") / quote(PUBLIC_TUF, safe="") / "trusted_root.json").read_bytes()
    try:
        return Verifier(trusted_root=TrustedRoot(v1.TrustedRoot.from_json(raw.removeprefix(b"\xef\xbb\xbf"))))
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
    # The second form is a DER string: a tag, then a length of one or two bytes.
    issuer = extensions.get(_ISSUER) or (der := extensions[_ISSUER_V2])[2 + (der[1] > 127) :]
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
