"""Who has countersigned a commit's change. A vouch is matched like any receipt: by content."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from git_receipt.errors import MissingObject
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.match.matcher import Matcher
from git_receipt.policy.model import Signer
from git_receipt.store import layout
from git_receipt.verifier.candidates import Candidate, Candidates
from git_receipt.verifier.cover import Auditor, Cover
from git_receipt.verifier.layers import baseline
from git_receipt.verifier.layers.signature import Signatures
from git_receipt.verifier.result import Vouch


class TrustedVouch(NamedTuple):
    """A vouch that counts for a commit."""

    vouch: Vouch
    signer: Signer
    receipts: tuple[Receipt, ...]


class Vouches:
    """Finds and checks the vouches for commits."""

    def __init__(self, clone: Clone, audit: Auditor, signatures: Signatures) -> None:
        self._clone, self._audit, self._signatures = clone, audit, signatures
        self._matcher = Matcher(
            clone, lambda receipt: bool(self._voucher(receipt)), ("vouch",), self._voucher
        )
        self._search = Candidates(self._matcher).by_search
        # The commits for which this clone lacks what it takes to judge a vouch.
        self._undecided: dict[str | None, MissingObject] = {}

    def _voucher(self, vouch: Receipt) -> str:
        """Runs are kept apart by this, so that each voucher has seen the whole change."""
        audit = self._audit([vouch], vouch.commit, None)
        return (audit.signature.signer or "") if audit.passed else ""

    def _candidates(self, target: Target, commit: str) -> Iterator[Candidate]:
        for vouch in self._clone.store.about(commit, "vouch"):
            yield Candidate(target, (vouch,))
        if len(self._clone.objects.commit(commit).parents) > 1:
            return
        try:
            yield from (found for found in self._search(target) if found.match and found.match.covers)
        except MissingObject as error:
            self._undecided[commit] = error

    def of(self, target: Target) -> list[TrustedVouch]:
        """One for each trusted signer who has vouched for the whole commit, oldest first."""
        commit = target.commit
        if commit is None or not self._clone.store.has_folder(layout.VOUCHES):
            return []
        found: dict[str, TrustedVouch] = {}
        for candidate in self._candidates(target, commit):
            receipts, last = candidate.receipts, candidate.receipts[-1]
            try:
                audit = self._audit(
                    receipts, commit, partial(baseline.check_history, self._matcher, candidate)
                )
            except MissingObject as error:
                self._undecided[commit] = error
                continue
            if audit.passed:
                signer = self._signatures.check(last, commit)[-1]
                vouch = Vouch(signer.name, last.manifest.sealed_at, last.id)
                found.setdefault(signer.name, TrustedVouch(vouch, signer, receipts))
        return sorted(found.values(), key=lambda each: each.vouch.at)

    def has_independent(self, vouches: list[TrustedVouch], cover: Cover) -> bool:
        """Whether a voucher is neither a signer of the work nor an unattended signer's owner.

        Raises MissingObject if none is, but this clone could not judge them all.
        """
        commit = cover.target.commit
        signers = (signer for receipt in cover.receipts for signer in self._signatures.check(receipt, commit))
        authors = {name for signer in signers for name in (signer.name, signer.owner) if name}
        if any(authors.isdisjoint((vouch.signer.name, vouch.signer.owner)) for vouch in vouches):
            return True
        if commit in self._undecided:
            raise self._undecided[commit]
        return False
