"""Runs the first four layers over receipts. A layer that an earlier failure blocks is skipped."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from git_receipt.errors import BadEvidence
from git_receipt.evidence.receipt import Receipt
from git_receipt.policy.source import Policies
from git_receipt.verify import baseline, schema
from git_receipt.verify.integrity import Integrity
from git_receipt.verify.result import Layer, SignatureLayer
from git_receipt.verify.signature import Distrusted, Signatures

BLOCKED = "not-checked"


class Audit(NamedTuple):
    schema: Layer
    integrity: Layer
    signature: SignatureLayer
    baseline: Layer

    @classmethod
    def skipped(cls, reason: str) -> "Audit":
        skip = Layer("skip", reason)
        return cls(skip, skip, SignatureLayer("skip", reason), skip)

    @property
    def passed(self) -> bool:
        return all(layer.status == "pass" for layer in self)


def _layer(check: Callable[[], object]) -> Layer:
    try:
        check()
    except BadEvidence as problem:
        return Layer("fail", problem.reason, problem.detail)
    return Layer("pass")


class Auditor:
    def __init__(self, policies: Policies) -> None:
        self.integrity = Integrity()
        self.signatures = Signatures(policies)
        self._intact: set[Receipt] = set()

    def audit(
        self, receipts: Sequence[Receipt], commit: str | None, placed: Callable[[], None] = lambda: None
    ) -> Audit:
        """`placed` is the part of the baseline layer that depends on how the receipts were found."""
        blocked = Audit.skipped(BLOCKED)
        formed = _layer(lambda: list(map(schema.check, receipts)))
        if formed.status == "fail":
            return blocked._replace(schema=formed)
        intact = _layer(lambda: list(map(self._check_integrity, receipts)))

        def start() -> None:
            for receipt in receipts:
                baseline.check_start(receipt, self.integrity)
            placed()

        began = _layer(start) if intact.status == "pass" else blocked.baseline
        return Audit(formed, intact, self._signature(receipts, commit), began)

    def is_intact(self, receipt: Receipt) -> bool:
        return _layer(lambda: self._check_integrity(receipt)).status == "pass"

    def _check_integrity(self, receipt: Receipt) -> None:
        if receipt not in self._intact:
            self.integrity.check(receipt)
            self._intact.add(receipt)

    def _signature(self, receipts: Sequence[Receipt], commit: str | None) -> SignatureLayer:
        names = []
        for receipt in receipts:
            try:
                names.append(self.signatures.check(receipt, commit)[-1].name)
            except BadEvidence as problem:
                who = problem.who if isinstance(problem, Distrusted) else None
                return SignatureLayer(
                    "fail",
                    problem.reason,
                    problem.detail,
                    untrusted=who,
                    claimed_name=receipt.manifest.author,
                )
        return SignatureLayer("pass", signer=names[-1], signers=tuple(dict.fromkeys(names)))
