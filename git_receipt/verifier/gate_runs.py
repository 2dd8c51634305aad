"""Gathers the signed gate runs that bear on a commit, and restates how near each came to it."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

from git_receipt.evidence.manifest import Tested
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.matcher import Matcher
from git_receipt.match.runs import Run
from git_receipt.policy.model import Policy
from git_receipt.verifier.cover import Auditor, Cover
from git_receipt.verifier.layers import baseline
from git_receipt.verifier.layers.gates import SignedRun

if TYPE_CHECKING:
    from git_receipt.store.gate_index import GateIndex

# Statements, and how near their subject is to the commit under test.
Group = tuple[list[Receipt], Tested]
# A run, and the statement that lists it.
Listed = tuple[Receipt, SignedRun]


class GateRuns:
    """Finds every trusted run for a commit. It does not use the search, since a missed failure would be a pass."""

    def __init__(self, matcher: Matcher, audit: Auditor) -> None:
        self._clone, self._ancestry, self._audit = matcher.clone, matcher.ancestry, audit

    @cached_property
    def _index(self) -> "GateIndex":
        from git_receipt.store.gate_index import GateIndex

        return GateIndex(self._clone.store)

    def of(self, cover: Cover, policy: Policy) -> list[SignedRun]:
        """The trusted runs on this commit's work, under whatever commit id they were signed."""
        store, target = self._clone.store, cover.target
        groups: list[Group] = [(store.about(target.commit), "tree")] if target.commit else []
        trees: list[tuple[str, Tested]] = [(target.tree, "tree")]
        for receipt, relation in self._matched(cover, policy).items():
            groups.append((store.about(receipt.commit) if receipt.commit else [receipt], relation))
            if relation != "stale":
                trees.append((receipt.tree, relation))
        found = self._trusted(groups, target.commit)
        if policy.gates:
            store.require_whole()
            found += self._on_trees(trees, target.commit)
            found += self._on_trees(self._earlier_versions(found, target.commit), target.commit)
        return list(dict.fromkeys(signed for _, signed in found))

    def _on_trees(self, trees: Iterable[tuple[str, Tested]], commit: str | None) -> list[Listed]:
        groups: list[Group] = []
        for tree, relation in dict.fromkeys(trees):
            for subject in self._index.with_tree(tree):
                groups.append(([s for s in self._clone.store.about(subject) if s.tree == tree], relation))
        return self._trusted(groups, commit)

    def _earlier_versions(self, found: list[Listed], commit: str | None) -> Iterator[tuple[str, Tested]]:
        """The trees that this work had before a rebase, known by the runs that were carried over from them.

        A later copy is left out: a backport that fails says nothing of the commit that it was picked from.
        """
        for statement, signed in dict.fromkeys(found):
            run = signed.run
            if run.tested == "stale":
                continue
            subjects = [subject for subject in self._index.with_run(run) if subject != statement.commit]
            others = [other for subject in subjects for other in self._clone.store.about(subject)]
            earlier = [other for other in others if other.manifest.sealed_at <= statement.manifest.sealed_at]
            for other, theirs in self._trusted([(earlier, "change")], commit):
                is_same = (theirs.run.session, theirs.run.sequence) == (run.session, run.sequence)
                if is_same and theirs.run.tested != "stale":
                    yield other.tree, "change"

    def _trusted(self, groups: Iterable[Group], commit: str | None) -> list[Listed]:
        return [
            (statement, signed)
            for statements, relation in groups
            for statement in statements
            for signed in self._runs(statement, commit, relation)
        ]

    def _matched(self, cover: Cover, policy: Policy) -> dict[Receipt, Tested]:
        """For a commit that was matched by content, how near each receipt of the run is to it."""
        target = cover.target
        if cover.match is None or (target.commit and cover.is_own):
            return {}
        run = cover.match.run
        if run.line[-1].tree == target.tree:
            return self._along(run, "tree")
        if cover.has_unrecorded and policy.unrecorded == "allow":
            # A pass becomes a skip there, so this only keeps a failure.
            return self._along(run, "change")
        gaps_allowed = cover.has_unrecorded
        whole = cover.patch.status == "pass" and self._ancestry.has_branch(run, target, gaps_allowed)
        return self._along(run, "change" if whole else "stale")

    def _along(self, run: Run, at_tip: Tested) -> dict[Receipt, Tested]:
        tested: dict[Receipt, Tested] = dict.fromkeys(run.receipts, "stale")
        tip = run.line[-1]
        tested[tip] = at_tip
        # A clean merge of upstream adds nothing untested to the branch.
        while (
            tested[tip] != "stale"
            and (merge := tip.patch.merge)
            and not merge.resolved
            and len(run.line) == 1
        ):
            merged = next((receipt for receipt in run.receipts if receipt.commit == merge.other), None)
            if merged is None or tested[merged] != "stale":
                break
            tip, tested[merged] = merged, "change"
        return tested

    def _runs(self, statement: Receipt, commit: str | None, relation: Tested) -> list[SignedRun]:
        """The statement's runs, or none if it is not to be trusted."""
        if not statement.manifest.gates:
            return []
        check_subject = None
        if commit is not None and statement.commit == commit:
            check_subject = partial(baseline.check_subject, self._clone, statement, commit)
        audit = self._audit([statement], commit, check_subject)
        signer = audit.signature.signer
        if not audit.passed or signer is None:
            return []
        return [SignedRun(run, signer, statement.id).at_best(relation) for run in statement.manifest.gates]
