"""Where a Sigstore trust root comes from: this person's own copy, a download, or sigstore-python."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from git_receipt.errors import ReceiptError
from git_receipt.signing.keys import home

_PUBLIC_TUF = "https://tuf-repo-cdn.sigstore.dev"
_ENVIRONMENT_LOCK = threading.Lock()


def path() -> Path:
    """Where `trust refresh` keeps this person's own copy."""
    return home() / "trusted_root.json"


def refreshed() -> bytes | None:
    """That copy, if there is one."""
    return path().read_bytes() if path().exists() else None


def built_in() -> bytes:
    """The root that sigstore-python was released with."""
    return _through_sigstore(_PUBLIC_TUF, offline=True)


def download(url: str | None, bootstrap: Path | None) -> bytes:
    """The current root, through TUF, which checks the answer against the repository's own signing keys."""
    try:
        return _through_sigstore(url or _PUBLIC_TUF, offline=False, bootstrap=bootstrap)
    except Exception as error:
        cause = f"cannot get a trust root from {url or _PUBLIC_TUF}: {error.__cause__ or error}"
        raise ReceiptError(
            cause, "The root in use is unchanged. Try again, or pass a file with --from."
        ) from error


def _through_sigstore(url: str, offline: bool, bootstrap: Path | None = None) -> bytes:
    from sigstore.models import ClientTrustConfig

    # sigstore gives out a root's bytes only by caching them, and offline it trusts whatever is cached already.
    with _empty_cache() as cache:
        ClientTrustConfig.from_tuf(url, offline, bootstrap)
        for file in cache.rglob("trusted_root.json"):
            return file.read_bytes()
    raise ReceiptError("sigstore ignored XDG_CACHE_HOME", "Upgrade the platformdirs package.")


@contextmanager
def _empty_cache() -> Iterator[Path]:
    with _ENVIRONMENT_LOCK, tempfile.TemporaryDirectory() as folder:
        before = os.environ.get("XDG_CACHE_HOME")
        os.environ["XDG_CACHE_HOME"] = folder
        try:
            yield Path(folder)
        finally:
            del os.environ["XDG_CACHE_HOME"]
            if before is not None:
                os.environ["XDG_CACHE_HOME"] = before
