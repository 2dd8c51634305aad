"""Gathers the signed gate runs that bear on a commit, and restates how near each came to it."""

from collections.abc import Iterable, Iterator
from functools import partial

from msgspec.structs import replace

from git_receipt.evidence.manifest import Tested
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.match.finder import Finder
from git_receipt.verify import baseline
from git_receipt.verify.audit import Auditor
from git_receipt.verify.cover import Cover
from git_receipt.verify.gates import Witnessed, weakest


class Witnesses:
    def __init__(self, clone: Clone, auditor: Auditor, finder: Finder) -> None:
        self._clone, self._auditor, self._finder = clone, auditor, finder

    def of(self, cover: Cover) -> list[Witnessed]:
        store, target = self._clone.store, cover.target
        found = list(self._runs(store.about(target.commit), target.commit, "tree")) if target.commit else []
        if cover.match is None or (target.commit and cover.is_own):
            return found
        run = cover.match.run
        tested: dict[Receipt, Tested] = dict.fromkeys(run.receipts, "stale")
        tip = run.line[-1]
        if tip.tree == target.tree:
            tested[tip] = "tree"
        elif cover.patch.status == "pass" and self._finder.ancestry.has_branch(
            run, target, not cover.match.covers
        ):
            tested[tip] = "change"
        # A clean merge of upstream adds nothing untested to the branch.
        while (
            tested[tip] != "stale"
            and (merge := tip.patch.merge)
            and not merge.resolved
            and len(run.line) == 1
        ):
            merged = next((receipt for receipt in run.merged if receipt.commit == merge.other), None)
            if merged is None or tested[merged] != "stale":
                break
            tip, tested[merged] = merged, "change"
        for receipt, relation in tested.items():
            found += self._runs(
                store.about(receipt.commit) if receipt.commit else [receipt], target.commit, relation
            )
        return found

    def _runs(
        self, statements: Iterable[Receipt], commit: str | None, relation: Tested
    ) -> Iterator[Witnessed]:
        for statement in statements:
            if not statement.manifest.gates:
                continue
            own = commit is not None and statement.commit == commit
            placed = (
                partial(baseline.check_subject, self._clone, statement, commit or "") if own else lambda: None
            )
            audit = self._auditor.audit([statement], commit, placed)
            if audit.passed and audit.signature.signer:
                for run in statement.manifest.gates:
                    yield Witnessed(
                        replace(run, tested=weakest(run.tested, relation)),
                        audit.signature.signer,
                        statement.id,
                    )
