"""Layer 1: the bundle and its manifest are well formed, and of a format that this release knows."""

from git_receipt.errors import BadEvidence
from git_receipt.evidence.receipt import Receipt


def check(receipt: Receipt) -> None:
    manifest = receipt.manifest
    if (manifest.kind == "addendum") != (manifest.patch is None):
        raise BadEvidence("malformed", f"the patch does not fit a manifest of kind {manifest.kind}")
    if len({session.id for session in manifest.sessions}) != len(manifest.sessions):
        raise BadEvidence("malformed", "the manifest lists a session twice")
