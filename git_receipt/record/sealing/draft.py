"""Writes and signs a manifest. This is the one place that decides what becomes public."""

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
from git_receipt.evidence.patch import Change, Origin, Patch, in_order
from git_receipt.evidence.receipt import Receipt
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.record.sealing.attribution import attributed
from git_receipt.record.sealing.evidence import Evidence
from git_receipt.record.sealing.lineage import Lineage
from git_receipt.signing import signer


class Draft(NamedTuple):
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
    """With no patch, an addendum."""
    clone, target = evidence.known.clone, evidence.target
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
        return made.get(sha256) or evidence.known.read(sha256)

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
    if patch:
        patch = attributed(clone, patch, target, evidence.sources, evidence.watching)
    patch_id = artifact("patch", patch) if patch else None
    cited = [
        *made,
        *(s.events for s in sessions),
        *(p.baseline.detail for p in parts),
        *(g.result.output for g in gates),
    ]
    cited += [patch.unmet.detail] if patch and patch.unmet else []
    fork = lineage.fork(target.parent)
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
        cost=cost.of(sessions, read, evidence.counted),
    )
    raw = clone.objects.commit(target.commit).raw if target.commit else clone.objects.read(target.tree)
    statement = Statement.of(Subject.of(target.commit, target.tree, raw), manifest)
    return Draft(Receipt(signer.seal(clone.repo, encode(statement)), read), made)
