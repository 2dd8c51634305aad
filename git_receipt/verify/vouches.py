"""Who has countersigned a commit's change. A vouch is matched like any receipt: by content."""

from functools import partial
from typing import NamedTuple

from git_receipt.errors import MissingObject
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.match.finder import Finder
from git_receipt.policy.model import Signer
from git_receipt.store import layout
from git_receipt.verify import baseline
from git_receipt.verify.audit import Auditor
from git_receipt.verify.cover import Cover
from git_receipt.verify.result import Vouch


class Found(NamedTuple):
    vouch: Vouch
    signer: Signer
    receipts: tuple[Receipt, ...]


class Vouches:
    def __init__(self, clone: Clone, auditor: Auditor) -> None:
        self._clone, self._auditor = clone, auditor
        self._finder = Finder(clone, lambda receipt: bool(self._voucher(receipt)), ("vouch",), self._voucher)
        # The commits for which this clone lacks what it takes to judge a vouch.
        self.undecided: dict[str, MissingObject] = {}

    def _voucher(self, vouch: Receipt) -> str:
        """Runs are kept apart by this, so that each voucher has seen the whole change."""
        audit = self._auditor.audit([vouch], vouch.commit)
        return audit.signature.signer or "" if audit.passed else ""

    def of(self, cover: Cover) -> list[Found]:
        clone, target = self._clone, cover.target
        commit = target.commit
        if commit is None or not clone.store.has_folder(layout.VOUCHES):
            return []
        found: dict[str, Found] = {}

        def take(receipts: tuple[Receipt, ...], placed: partial[None]) -> None:
            if self._auditor.audit(receipts, commit, placed).passed:
                last = receipts[-1]
                signer = self._auditor.signatures.check(last, commit)[-1]
                found.setdefault(
                    signer.name, Found(Vouch(signer.name, last.manifest.sealed_at, last.id), signer, receipts)
                )

        for vouch in clone.store.about(commit, "vouch"):
            take((vouch,), partial(baseline.check_subject, clone, vouch, commit))
        try:
            for match in self._finder.search(target) if len(clone.objects.commit(commit).parents) < 2 else ():
                if not match.covers:
                    break
                take(
                    match.run.receipts, partial(baseline.check_rewritten, clone, self._finder, match, target)
                )
        except MissingObject as error:
            self.undecided[commit] = error
        return sorted(found.values(), key=lambda each: each.vouch.at)

    def independent(self, vouchers: list[Signer], cover: Cover) -> bool:
        """Whether one of them is neither a signer of the work nor an unattended signer's owner."""
        signers = (
            s
            for receipt in cover.receipts
            for s in self._auditor.signatures.check(receipt, cover.target.commit)
        )
        authors = {name for signer in signers for name in (signer.name, signer.owner) if name}
        return any(authors.isdisjoint((voucher.name, voucher.owner)) for voucher in vouchers)
