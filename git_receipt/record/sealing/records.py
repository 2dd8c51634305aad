"""The receipts that sealing may build on, those of the batch in hand included."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from git_receipt.errors import BadEvidence, MissingObject, ReceiptError
from git_receipt.evidence.patch import Change
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.matcher import Matcher
from git_receipt.policy.model import Policy
from git_receipt.policy.recording import for_recording, pinned_root
from git_receipt.policy.signers import trusted_signer
from git_receipt.record.session import read_staged
from git_receipt.search.finder import Finder
from git_receipt.signing.check import signer_of
from git_receipt.verifier.layers.integrity import Integrity


class Records:
    """Reads receipts for the recorder, which never waits for the network."""

    def __init__(self, clone: Clone) -> None:
        self.clone = clone
        self._integrity = Integrity()
        # Signed, and not yet in a ref: a rebase stores all of its receipts at once.
        self.unstored: dict[str, list[Receipt]] = {}

    @cached_property
    def policy(self) -> Policy:
        """A typo in the policy must not cost a receipt, so meanwhile it trusts nobody."""
        try:
            return for_recording(self.clone.repo)
        except ReceiptError:
            return Policy()

    def read(self, sha256: str) -> bytes:
        """An artifact, whether or not a ref has it yet."""
        return read_staged(self.clone.repo, sha256) or self.clone.store.artifact(sha256)

    def about(self, commit: str, *kinds: str) -> list[Receipt]:
        """The statements about a commit, newest first."""
        unstored = (
            r for r in reversed(self.unstored.get(commit, [])) if not kinds or r.manifest.kind in kinds
        )
        return [*unstored, *self.clone.store.about(commit, *kinds)]

    def is_own(self, receipt: Receipt) -> bool:
        """Whether this clone sealed it."""
        return receipt in self.unstored.get(receipt.commit or "", ()) or self.clone.store.sealed_here(receipt)

    def signer(self, receipt: Receipt) -> str:
        """Who signed it, as the policy would name their key or identity."""
        return signer_of(receipt, lambda: pinned_root(self.clone.repo, self.policy)).who

    def is_trusted(self, receipt: Receipt) -> bool:
        """Whether to build on it. The verifier asks again, of the signer that the new receipt names."""
        if self.is_own(receipt):
            return True
        try:
            self._integrity.check(receipt)
            trusted_signer(self.policy, self.signer(receipt))
        except BadEvidence:
            return False
        return True

    def best(self, commit: str) -> Receipt | None:
        """The commit's own trusted receipt that leaves out least."""
        trusted = filter(self.is_trusted, self.about(commit, "change"))
        return min(trusted, key=lambda receipt: self._flaws(commit, receipt), default=None)

    def is_covered(self, commit: str) -> bool:
        """Whether the commit has a trusted receipt that leaves nothing out."""
        best = self.best(commit)
        return best is not None and self._flaws(commit, best) == (False, 0)

    def _flaws(self, commit: str, receipt: Receipt) -> tuple[bool, int]:
        patch = receipt.patch
        if patch.merge:
            return False, sum(resolution.origin is None for resolution in patch.merge.resolved)
        return patch.unmet is not None, len(self.clone.trees.change(commit)) - len(patch.changes)

    @cached_property
    def finder(self) -> Finder:
        """The verifier's search."""
        return Finder(Matcher(self.clone, self.is_trusted, ("change",)))

    def has_landed(self, receipts: Sequence[Receipt], changes: Mapping[str, Change], target: Target) -> bool:
        """Whether an ancestor of the target held these recorded changes already."""
        first = receipts[0].manifest
        try:
            return bool(self.finder.ancestry.holders(changes, target, first.base, first.fork))
        except MissingObject:
            return False
