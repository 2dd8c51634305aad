"""The Sigstore trust root that this person has fetched, which replaces the one inside sigstore-python."""

from pathlib import Path

from git_receipt.errors import ReceiptError
from git_receipt.signing.keys import home


def path() -> Path:
    return home() / "trusted_root.json"


def refreshed() -> bytes | None:
    return path().read_bytes() if path().exists() else None


def download(url: str | None, bootstrap: Path | None) -> bytes:
    """Through TUF, which checks the answer against the repository's own signing keys."""
    from sigstore.models import ClientTrustConfig

    from git_receipt.signing.certificates import PUBLIC_TUF

    try:
        config = ClientTrustConfig.from_tuf(url or PUBLIC_TUF, bootstrap_root=bootstrap)
    except Exception as error:
        cause = f"cannot get a trust root from {url or PUBLIC_TUF}: {error.__cause__ or error}"
        raise ReceiptError(
            cause, "The root in use is unchanged. Try again, or pass a file with --from."
        ) from error
    return config.trusted_root._inner.to_json().encode()
