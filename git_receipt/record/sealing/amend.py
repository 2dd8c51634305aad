"""Statements that a person asks for about a commit that exists: `amend` and `vouch`."""

from git_receipt.evidence.events import Outside
from git_receipt.evidence.manifest import Kind
from git_receipt.evidence.patch import UNKNOWN, Origin, Patch
from git_receipt.match.compare import Target
from git_receipt.record import stopped
from git_receipt.record.labels import book as label_book
from git_receipt.record.sealing import merges, share, sources, write
from git_receipt.record.sealing.attribute import attribute
from git_receipt.record.sealing.evidence import Evidence
from git_receipt.record.sealing.sealer import Sealer
from git_receipt.record.sealing.sources import Source
from git_receipt.record.session import Session


def amend(sealer: Sealer, commit: str) -> int | None:
    """Signs for whatever in a commit nobody recorded. Returns how many paths that was, or None if it is covered."""
    clone, records = sealer.clone, sealer.records
    if records.is_covered(commit):
        return None
    own = sources.of_commit(records, commit)
    if len(clone.objects.commit(commit).parents) > 1:
        origins = merges.resolved(clone, commit, [own], None)
        count = sum(origin is None for origin in origins.values())
        signed = {path: origin or "outside" for path, origin in origins.items()}
        if count:
            _sign(sealer, *merges.patch_of(clone, sealer.lineage, commit, signed), [own], count)
        return count or None

    target = Target.of(clone.trees, commit)
    outside = {step.path for step in own.steps if step.origin is None}
    unmet = next((receipt.patch.unmet for receipt in own.receipts if receipt.patch.unmet), None)
    dropped = len(unmet.named.keys() - outside) + unmet.unnamed if unmet else 0
    changes = write.changes(clone, target, {step.path: step.origin or "outside" for step in own.steps})
    _sign(sealer, target, Patch(changes, dropped=dropped), [own], len(outside) + dropped)
    # The signer has settled what became of these.
    inherited = {link.receipt for receipt in own.receipts for link in receipt.manifest.inherits}
    for patch in stopped.here(sealer.repo):
        is_inherited = patch.receipt(sealer.repo, records.read).id in inherited
        if is_inherited or not patch.settled.isdisjoint(target.diff):
            sealer.retire(patch)
    return len(outside) + dropped


def vouch(sealer: Sealer, commit: str) -> None:
    """Countersigns a commit's change. A vouch lists the whole change, so it can also stand in for a receipt."""
    clone = sealer.clone
    if len(clone.objects.commit(commit).parents) > 1:
        origins = merges.resolved(clone, commit, [], "outside")
        target, patch = merges.patch_of(clone, sealer.lineage, commit, origins, "vouch")
    else:
        target = Target.of(clone.trees, commit)
        everything: dict[str, Origin] = dict.fromkeys(target.diff, "outside")
        patch = Patch(write.changes(clone, target, everything))
    _sign(sealer, target, patch, [], len(patch.changes), "vouch")


def _sign(
    sealer: Sealer, target: Target, patch: Patch, made_from: list[Source], paths: int, kind: Kind = "change"
) -> None:
    evidence, session = Evidence(sealer.records, target), sealer.aside()
    session.journal.add(Outside(paths), "user")
    for source in made_from:
        evidence.add_source(source, None)
    evidence.add_session(session, share.unpaid(session) if kind == "change" else ())
    if kind == "change" and (current := Session.current(sealer.repo)) and current.runs():
        evidence.add_session(current, has_agent=False)
    receipts = [receipt for source in made_from for receipt in source.receipts]
    with label_book.opened(sealer.repo, "") as book:
        patch = attribute(sealer.clone, book, patch, receipts, lambda _: UNKNOWN, {})
    sealer.batch.add(evidence, patch, kind)
