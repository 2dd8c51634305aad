"""Decides whose gate runs answer for the tip of a range: its own, or those of the recorded work under it."""

from collections.abc import Mapping

from git_receipt.match.clone import Clone
from git_receipt.policy.model import Policy
from git_receipt.policy.source import Policies
from git_receipt.verifier.cover import Cover
from git_receipt.verifier.gate_runs import GateRuns
from git_receipt.verifier.layers import BLOCKED, gates
from git_receipt.verifier.result import GatesLayer


class TipGates:
    """Gathers the runs for a commit, and hands them to the gates layer."""

    def __init__(self, clone: Clone, policies: Policies, runs: GateRuns) -> None:
        self._clone, self._policies, self._runs = clone, policies, runs

    def layer(self, cover: Cover, policy: Policy, earlier: Mapping[str, Cover]) -> GatesLayer:
        """The gates layer of a tip. `earlier` has the covers of the other commits in its range."""
        if cover.audit.failed or cover.patch.reason == "no-receipt":
            return GatesLayer("skip", BLOCKED)
        commit = cover.target.commit
        if cover.receipts or commit is None:
            return self._with_receipts(cover, policy)
        # A commit that adds no recorded work of its own leaves the gates to its ancestors in the range.
        ancestors, unrecorded = self._nearest_recorded(commit, policy, earlier)
        if not ancestors:
            own = self.own_layer(cover, policy)
            if cover.exempt or any(
                parent in earlier for parent in self._clone.objects.commit(commit).parents
            ):
                return gates.failures_in(own) or GatesLayer("skip", "exempt")
            return own
        layers = [self._from_ancestor(cover, ancestor, unrecorded, policy) for ancestor in ancestors]
        return min(layers, key=lambda layer: ("fail", "skip", "pass").index(layer.status))

    def own_layer(self, cover: Cover, policy: Policy) -> GatesLayer:
        """The layer that the runs on this commit's own work give."""
        return gates.layer(
            policy, self._runs.of(cover, policy), self._policies.landed_at(cover.target.commit)
        )

    def _with_receipts(self, cover: Cover, policy: Policy) -> GatesLayer:
        if not cover.has_unrecorded:
            return self.own_layer(cover, policy)
        landed_at = self._policies.landed_at(cover.target.commit)
        layer = gates.under_unrecorded(policy, self._runs.of(cover, policy), landed_at)
        # The gates may have run on the branch's unrecorded tip, to which nothing leads from its squash.
        return gates.only_failures_count(layer) if policy.unrecorded == "allow" else layer

    def _from_ancestor(
        self, tip: Cover, ancestor: Cover, unrecorded: list[str], policy: Policy
    ) -> GatesLayer:
        same_tree = ancestor.target.tree == tip.target.tree
        carried = [run.at_best("tree" if same_tree else "change") for run in self._runs.of(ancestor, policy)]
        is_edited = (
            tip.exempt
            or any(not self._clone.history.contains(ancestor.target.commit, commit) for commit in unrecorded)
            or (ancestor.has_unrecorded and not gates.ran_on_tree(self.own_layer(ancestor, policy)))
        )
        decide = gates.under_unrecorded if is_edited else gates.layer
        layer = decide(
            policy, self._runs.of(tip, policy) + carried, self._policies.landed_at(tip.target.commit)
        )
        is_mixed_squash = ancestor.patch.reason == "unrecorded" and policy.unrecorded == "allow"
        return gates.only_failures_count(layer) if is_mixed_squash else layer

    def _nearest_recorded(
        self, tip: str, policy: Policy, earlier: Mapping[str, Cover]
    ) -> tuple[list[Cover], list[str]]:
        """The nearest commits of the range, down each line of parents, that have receipts or gate runs.

        Also returns the unrecorded commits that lie on the way to them.
        """
        objects, history = self._clone.objects, self._clone.history
        found, unrecorded, seen = [], [], set()
        pending = list(objects.commit(tip).parents)
        while pending:
            commit = pending.pop()
            if commit not in earlier or commit in seen:
                continue
            seen.add(commit)
            if earlier[commit].receipts or self._has_result(earlier[commit], policy):
                found.append(commit)
                continue
            pending += objects.commit(commit).parents
            if earlier[commit].kind != "merge":
                unrecorded.append(commit)
        nearest = [c for c in found if not any(other != c and history.contains(other, c) for other in found)]
        return [earlier[commit] for commit in nearest], unrecorded

    def _has_result(self, cover: Cover, policy: Policy) -> bool:
        layer = self.own_layer(cover, policy)
        return gates.ran_on_tree(layer) or gates.failures_in(layer) is not None
