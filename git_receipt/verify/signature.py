"""Layer 3: the manifest is signed, by someone whom the policy trusts."""

from datetime import datetime

from git_receipt.errors import BadEvidence
from git_receipt.evidence.receipt import Receipt
from git_receipt.policy.model import Signer
from git_receipt.policy.source import Policies
from git_receipt.signing.check import Signed, signer_of


class Distrusted(BadEvidence):
    def __init__(self, reason: str, detail: str, who: str) -> None:
        super().__init__(reason, detail)
        self.who = who


class Signatures:
    def __init__(self, policies: Policies) -> None:
        self._policies = policies
        self._signed: dict[Receipt, Signed] = {}

    def check(self, receipt: Receipt, commit: str | None) -> list[Signer]:
        """Everyone whom the receipt rests on, its own signer last."""
        if receipt not in self._signed:
            self._signed[receipt] = signer_of(receipt, self._policies.current.root)
        signed = self._signed[receipt]
        own = self._trusted(signed, commit)
        # A rewrite of someone else's work is no better than their signature was, and came after it.
        earlier = (Signed(link.signer, signed.before) for link in receipt.manifest.inherits if link.signer)
        return [*(self._trusted(other, commit) for other in earlier), own]

    def _trusted(self, signed: Signed, commit: str | None) -> Signer:
        entries = [signer for signer in self._policies.current.policy.signers if signer.who == signed.who]
        if not entries:
            raise Distrusted("unknown-signer", "the policy does not list the signer", signed.who)
        for policies in self._policies.revoking:
            self._check_in_force(policies, signed, commit)
        return entries[0]

    def _check_in_force(self, policies: Policies, signed: Signed, commit: str | None) -> None:
        entries = [signer for signer in policies.current.policy.signers if signer.who == signed.who]
        # The receipt's own time is never consulted: whoever holds the key can backdate it.
        for entry in entries:
            revoked = entry.revoked
            if revoked and not (
                isinstance(revoked, datetime) and signed.before and signed.before <= revoked.timestamp()
            ):
                raise Distrusted("revoked", f"the policy has revoked this signer, {entry.name}", signed.who)
        for entry in entries:
            if entry.retired and not policies.landed_before(commit, entry):
                detail = f"this signer, {entry.name}, was retired on {entry.retired:%Y-%m-%d}, before the work landed"
                raise Distrusted("retired", detail, signed.who)
