"""Layer 1: the bundle and its manifest are well formed, and of a format that this release knows."""

from git_receipt.errors import BadEvidence
from git_receipt.evidence.manifest import Subject
from git_receipt.evidence.receipt import Receipt


def check(receipt: Receipt) -> None:
    """Raises BadEvidence unless the receipt can be read and agrees with itself."""
    manifest = receipt.manifest
    if (manifest.kind == "addendum") != (manifest.patch is None):
        raise BadEvidence("malformed", f"the patch does not fit a manifest of kind {manifest.kind}")
    subject = receipt.statement.subject[0]
    if subject.name != Subject.of(receipt.commit, receipt.tree, b"").name:
        raise BadEvidence("malformed", "the subject's name is not that of its commit")
    if len({session.id for session in manifest.sessions}) != len(manifest.sessions):
        raise BadEvidence("malformed", "the manifest lists a session twice")
