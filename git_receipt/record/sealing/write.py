"""Stage 4: chooses what is public, signs it and stores it. No other code decides what a receipt reveals."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt import __version__
from git_receipt.errors import PastLimit
from git_receipt.evidence import canonical, cost, limits
from git_receipt.evidence.baseline import Baseline
from git_receipt.evidence.manifest import (
    FORMAT,
    Artifact,
    Kind,
    Manifest,
    Repository,
    Statement,
    Subject,
    Versions,
    encode,
)
from git_receipt.evidence.patch import Change, Origin, Patch, Unmet, difference, in_order
from git_receipt.evidence.receipt import Receipt, segments
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.record import disclose
from git_receipt.record.sealing import share
from git_receipt.record.sealing.account import Account
from git_receipt.record.sealing.evidence import Evidence
from git_receipt.record.sealing.lineage import Lineage
from git_receipt.record.sealing.records import Records
from git_receipt.record.session import Session, staged_dir
from git_receipt.signing import signer
from git_receipt.store import backlog
from git_receipt.store.withheld import Withheld
from git_receipt.store.writer import Writer


class Draft(NamedTuple):
    """A signed statement that is not stored yet."""

    receipt: Receipt
    # The artifacts made for it, which no ref or staged file has.
    artifacts: dict[str, bytes]


def changes(clone: Clone, target: Target, origins: Mapping[str, Origin]) -> tuple[Change, ...]:
    """Only from the target's own diff, so every path and id in it is one that the commit publishes."""
    if len(target.diff) > limits.PATCH_PATHS:
        raise PastLimit(
            f"the change has over {limits.PATCH_PATHS} paths", "Commit it in parts while the session is open."
        )
    covered = {path: pair for path, pair in target.diff.items() if path in origins}
    clone.objects.prefetch(v.id for pair in covered.values() for v in pair if v and v.mode != "160000")
    return in_order(
        Change(path, *pair, origins[path], clone.replay.growth(*pair)) for path, pair in covered.items()
    )


def unmet(evidence: Evidence, found: Account) -> Unmet | None:
    """What the commit lacks of its record. A path that its history does not hold is only counted."""
    if not found.lacking:
        return found.inherited_lack
    target, clone = evidence.target, evidence.records.clone
    how = {
        step.path: difference(step.new, clone.trees.file(target.tree, step.path))
        for step in found.lacking
        if any(clone.trees.file(tree, step.path) for tree in (target.tree, target.parent_tree))
    }
    private = sorted({step.path for step in found.lacking} - how.keys())
    detail = Withheld(clone.repo, next(iter(evidence.parts))).keep("left-out", private)
    evidence.artifacts[detail.sha256] = detail
    added, removed, modified = (
        tuple(sorted(path for path in how if how[path] == kind)) for kind in ("added", "removed", "modified")
    )
    return Unmet(added, removed, modified, len(private), detail.sha256)


def _public(clone: Clone, baseline: Baseline, target: Target, tip: str | None) -> Baseline:
    if target.commit is None:
        return baseline
    history, file = clone.history, clone.trees.file
    head = baseline.head if history.contains(target.commit, baseline.head) else None
    trees = {target.tree, target.parent_tree, clone.objects.tree_of(head)}
    # A branch can be pushed under another name, so only one that every remote has already is named.
    repo = clone.repo
    is_known = baseline.branch == repo.branch and repo.branch_is_on_every_remote
    return replace(
        baseline,
        head=head,
        branch=baseline.branch if is_known and history.contains(tip, target.commit) else None,
        merge_base=baseline.merge_base if history.contains(target.commit, baseline.merge_base) else None,
        dirty=tuple(path for path in baseline.dirty if any(file(tree, path) for tree in trees)),
        instructions=tuple(
            i for i in baseline.instructions if any((v := file(t, i.path)) and v.id == i.id for t in trees)
        ),
    )


def sign(evidence: Evidence, lineage: Lineage, patch: Patch | None, kind: Kind = "change") -> Draft:
    """Makes a signed statement about the evidence's target. With no patch it is an addendum."""
    clone, target = evidence.records.clone, evidence.target
    made: dict[str, bytes] = {}
    listed = dict(evidence.artifacts)

    def artifact(name: str, document: object) -> str:
        data = canonical.encode_plain(document)
        if len(data) > limits.ARTIFACT_BYTES:
            raise PastLimit(f"the {name} would be over {limits.ARTIFACT_BYTES} bytes", "Commit it in parts.")
        sha256 = canonical.digest(data)
        made[sha256], listed[sha256] = data, Artifact(name, sha256, "application/json", len(data), "public")
        return sha256

    def read(sha256: str) -> bytes:
        return made.get(sha256) or evidence.records.read(sha256)

    parts, gates = list(evidence.parts.values()), evidence.gates
    sessions = tuple(
        replace(p.session, baseline=artifact("baseline", _public(clone, p.baseline, target, lineage.head)))
        for p in parts
    )
    trees = (target.tree, target.parent_tree)
    names = [
        n
        for n in evidence.names
        if not target.commit or any(clone.trees.file(tree, n.content) for tree in trees)
    ]
    names_id = artifact("names", names) if names else None
    patch_id = artifact("patch", patch) if patch else None
    cited = [
        *made,
        *(s.events for s in sessions),
        *(p.baseline.detail for p in parts),
        *(g.result.output for g in gates),
    ]
    cited += [patch.unmet.detail] if patch and patch.unmet else []
    fork = lineage.fork(target.parent)
    # Nobody knows what work that no session saw has cost.
    is_unseen = kind == "vouch" or any(
        change.origin == "outside" for change in (patch.changes if patch else ())
    )
    manifest = Manifest(
        versions=Versions(FORMAT, __version__),
        kind=kind if patch else "addendum",
        author=canonical.well_formed(clone.repo.email),
        sealed_at=canonical.timestamp(),
        repository=Repository(lineage.root(target.commit or target.parent)),
        base=target.parent,
        fork=fork,
        previous=lineage.previous(target.parent, fork, kind),
        patch=patch_id,
        names=names_id,
        sessions=sessions,
        inherits=tuple(evidence.inherits),
        gates=gates,
        artifacts=tuple(listed[sha256] for sha256 in dict.fromkeys(cited)),
        coverage=evidence.coverage,
        cost=cost.of(sessions, read, evidence.is_cost_known and not is_unseen),
    )
    raw = clone.objects.commit(target.commit).raw if target.commit else clone.objects.read(target.tree)
    statement = Statement.of(Subject.of(target.commit, target.tree, raw), manifest)
    return Draft(Receipt(signer.seal(clone.repo, encode(statement)), read), made)


class Batch:
    """Signs statements, and stores those of one trigger in as few ref updates as it can."""

    def __init__(self, records: Records, lineage: Lineage) -> None:
        self._records, self._lineage, self._repo = records, lineage, records.clone.repo
        self._disclosed: dict[str, dict[str, bytes]] = {}
        self.made: list[Receipt] = []
        # Commits that were rewritten, and so will not be pushed.
        self.replaced: list[str] = []

    def add(self, evidence: Evidence, patch: Patch | None, kind: Kind = "change") -> None:
        """One that pays for events or takes marks is stored at once, so that the next cannot take them too."""
        receipt = sign(evidence, self._lineage, patch, kind).receipt
        commit = receipt.commit or ""
        self._records.unstored.setdefault(commit, []).append(receipt)
        self.made.append(receipt)
        was_asked = any(part.baseline.capture.commands == "publish" for part in evidence.parts.values())
        if was_asked and self._records.policy.capture.commands == "publish":
            self._disclosed.setdefault(commit, {}).update(
                disclose.documents(self._repo, [receipt], output=False)
            )
        if any(evidence.paid.values()) or evidence.marks:
            self.store()
            note_paid(evidence)

    def store(self) -> None:
        """Puts what has been signed in the refs and the notes."""
        clone = self._records.clone
        receipts = [receipt for found in self._records.unstored.values() for receipt in found]
        if receipts:
            Writer(clone.store).add(receipts, disclosed=self._disclosed)
        self._records.unstored.clear()
        self._disclosed.clear()
        staged = staged_dir(self._repo)
        for receipt in receipts:
            for entry in receipt.manifest.sessions:
                for segment in segments(entry.events, receipt.read):
                    if not (staged / segment).exists():
                        break
                    (staged / segment).unlink()
        if self.replaced:
            # If one is pushed after all, the push finds its receipt by its commit.
            abandoned = clone.history.between(self.replaced, [], "--not", "--branches")
            backlog.UNPUBLISHED.remove(self._repo, set(abandoned).intersection(self.replaced))
            self.replaced.clear()


def note_paid(evidence: Evidence) -> None:
    """Tells the sessions which of their events and marks a kept statement has."""
    for session_id, spans in evidence.paid.items():
        share.pay(Session(evidence.records.clone.repo, session_id), spans)
    for chain, owner in evidence.marks.items():
        owner.update(marks=tuple(other for other in owner.tally.marks if other != chain))
