"""Where a commit's content can have come from, other than an open session."""

from dataclasses import dataclass
from functools import cached_property

from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.evidence.patch import Change, Diff
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.objects import EMPTY_TREE
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.matcher import Matcher
from git_receipt.policy.model import Policy
from git_receipt.policy.recording import for_recording, pinned_root
from git_receipt.record.session import Session, read_staged
from git_receipt.record.stopped import Step, Stopped
from git_receipt.search.finder import Finder
from git_receipt.signing.check import signer_of
from git_receipt.verifier.layers import baseline
from git_receipt.verifier.layers.integrity import Integrity


@dataclass(frozen=True, eq=False)
class Source:
    steps: tuple[Step, ...]
    # None for what was dirty or stashed when the session began.
    receipt: Receipt | None = None
    stopped: Stopped | None = None

    @property
    def whole(self) -> dict[str, Change]:
        return {change.path: change for change in self.receipt.patch.changes} if self.receipt else {}


def pre_existing(diff: Diff) -> Source:
    return Source(tuple(Step(path, old, new, "pre-existing", False) for path, (old, new) in diff.items()))


class Sources:
    def __init__(self, clone: Clone) -> None:
        self.clone = clone
        self.finder = Finder(Matcher(clone, self.trusted, ("change",)))
        self._integrity = Integrity()
        self._sources: dict[Receipt, Source] = {}

    @cached_property
    def policy(self) -> Policy:
        try:
            return for_recording(self.clone.repo)
        except ReceiptError:
            # A typo in the policy must not cost a receipt. It trusts nobody meanwhile.
            return Policy()

    def read(self, sha256: str) -> bytes:
        return read_staged(self.clone.repo, sha256) or self.clone.store.artifact(sha256)

    def trusted(self, receipt: Receipt) -> bool:
        """Whether to build on it. The verifier asks again, of the signer that the new receipt names."""
        if self.clone.store.sealed_here(receipt):
            return True
        try:
            self._integrity.check(receipt)
            who = self.signer(receipt)
        except BadEvidence:
            return False
        return any(signer.who == who and signer.revoked is not True for signer in self.policy.signers)

    def signer(self, receipt: Receipt) -> str:
        return signer_of(receipt, lambda: pinned_root(self.clone.repo, self.policy)).who

    def usable(self, receipt: Receipt, target: Target) -> bool:
        try:
            if not self.clone.store.sealed_here(receipt):
                baseline.check_repository(self.clone, (receipt,), target)
        except (BadEvidence, ReceiptError):
            return False
        return self.trusted(receipt)

    def of_receipt(self, receipt: Receipt) -> Source:
        if receipt not in self._sources:
            changes = () if receipt.patch.merge else receipt.patch.changes
            steps = tuple(Step(c.path, c.old, c.new, c.origin, c.origin != "pre-existing") for c in changes)
            self._sources[receipt] = Source(steps, receipt)
        return self._sources[receipt]

    def of_commit(self, commit: str, target: Target) -> Source | None:
        receipt = next((r for r in self.finder.runs.at(commit) if self.usable(r, target)), None)
        return self.of_receipt(receipt) if receipt else None

    def of_stopped(self, stopped: Stopped) -> Source:
        for session in stopped.sessions:
            self.clone.objects.borrow(Session(self.clone.repo, session).objects)
        return Source(stopped.steps, stopped.receipt(self.clone.repo, self.read), stopped)

    def stashed(self, session: Session) -> list[Source]:
        objects, trees = self.clone.objects, self.clone.trees
        found = []
        for stash in filter(objects.is_commit, session.start.stashes):
            untracked = objects.commit(stash).parents[2:]
            added = trees.diff(EMPTY_TREE, objects.tree_of(untracked[0])) if untracked else {}
            found.append(pre_existing(trees.change(stash) | added))
        return found
