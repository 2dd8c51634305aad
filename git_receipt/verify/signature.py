"""Layer 3: the manifest is signed, by someone whom the policy trusts."""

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

    def check(self, receipt: Receipt, commit: str | None) -> Signer:
        if receipt not in self._signed:
            self._signed[receipt] = signer_of(receipt)
        # A rewrite of someone else's work is no better than their signature was.
        for inherited in receipt.manifest.inherits:
            if inherited.signer:
                self._trusted(Signed(inherited.signer), commit)
        return self._trusted(self._signed[receipt], commit)

    def _trusted(self, signed: Signed, commit: str | None) -> Signer:
        for signer in self._policies.current.policy.signers:
            if signer.who == signed.who:
                return signer
        raise Distrusted("unknown-signer", "the policy does not list the signer", signed.who)
