"""Layer 3: the manifest is signed, by someone whom the policy trusts."""

from collections.abc import Sequence
from functools import partial

from git_receipt.errors import BadEvidence
from git_receipt.evidence.receipt import Receipt
from git_receipt.policy.model import Signer
from git_receipt.policy.signers import Distrusted, check_in_force, listed_signer
from git_receipt.policy.source import Policies
from git_receipt.signing.check import Signed, signer_of
from git_receipt.verifier.result import SignatureLayer


class Signatures:
    """Checks signatures, each once, and holds their signers against the policy."""

    def __init__(self, policies: Policies) -> None:
        self._policies = policies
        self._signed: dict[Receipt, Signed] = {}

    def layer(self, receipts: Sequence[Receipt], commit: str | None) -> SignatureLayer:
        """Passes if every receipt is trusted for this commit."""
        names = []
        for receipt in receipts:
            try:
                names.append(self.check(receipt, commit)[-1].name)
            except BadEvidence as problem:
                who = problem.who if isinstance(problem, Distrusted) else None
                claimed = receipt.manifest.author
                return SignatureLayer(
                    "fail", problem.reason, problem.detail, untrusted=who, claimed_name=claimed
                )
        return SignatureLayer("pass", signer=names[-1], signers=tuple(dict.fromkeys(names)))

    def check(self, receipt: Receipt, commit: str | None) -> list[Signer]:
        """Everyone whom the receipt rests on, its own signer last. Raises BadEvidence unless all are trusted."""
        if receipt not in self._signed:
            self._signed[receipt] = signer_of(receipt, self._policies.current.root)
        signed = self._signed[receipt]
        own = self._trusted(signed, commit)
        # A rewrite of someone else's work is no better than their signature was, and came after it.
        earlier = (Signed(link.signer, signed.before) for link in receipt.manifest.inherits if link.signer)
        return [*(self._trusted(other, commit) for other in earlier), own]

    def _trusted(self, signed: Signed, commit: str | None) -> Signer:
        signer = listed_signer(self._policies.current.policy, signed.who)
        for source in self._policies.revoking:
            landed_before = partial(source.landed_before, commit)
            check_in_force(source.current.policy, signed.who, signed.before, landed_before)
        return signer
