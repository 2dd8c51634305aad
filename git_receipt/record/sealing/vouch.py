"""Countersigns a commit's change. A vouch lists the whole change, so it can also stand in for a receipt."""

from git_receipt.evidence.events import Outside
from git_receipt.evidence.patch import Patch
from git_receipt.match.compare import Target
from git_receipt.record.sealing import draft
from git_receipt.record.sealing.evidence import Evidence
from git_receipt.record.sealing.occasion import Occasion
from git_receipt.record.sealing.sealer import Sealer


def vouch(sealer: Sealer, commit: str) -> None:
    clone = sealer.clone
    if len(clone.objects.commit(commit).parents) > 1:
        views = [
            (view.target, view.patch) for view in sealer.merges.views(commit, Occasion(), "outside", "vouch")
        ]
    else:
        target = Target.of(clone.trees, commit)
        views = [(target, Patch(draft.changes(clone, target, dict.fromkeys(target.diff, "outside"))))]
    for target, patch in views:
        session, evidence = sealer.aside(), Evidence(sealer.known, target)
        session.journal.add(Outside(len(patch.changes)), "user")
        evidence.add_session(session, share=False)
        sealer.keep(evidence, patch, kind="vouch")
