"""Signs for whatever in a commit nobody recorded."""

from git_receipt.evidence.events import Outside
from git_receipt.evidence.patch import Origin, Patch
from git_receipt.match.compare import Target
from git_receipt.record.sealing import draft
from git_receipt.record.sealing.occasion import Occasion
from git_receipt.record.sealing.sealer import Sealer
from git_receipt.record.session import Session


def amend(sealer: Sealer, commit: str) -> int | None:
    """Returns how many paths it signed for, or None if there was nothing to sign for."""
    if sealer.covered(commit):
        return None
    if len(sealer.clone.objects.commit(commit).parents) > 1:
        return _merge(sealer, commit)
    target = Target.of(sealer.clone.trees, commit)
    entry = next((e for e in sealer.reflog.entries if e.commit == commit and e.made_commit), None)
    names = frozenset(source.stopped.name for source in sealer.stopped if source.stopped)
    account = sealer.accountant.account(target, Occasion(entry, after=names))
    own = sealer.known.of_commit(commit, target)
    origins = ({step.path: step.origin for step in own.steps} if own else {}) | account.found.origins
    outside = target.diff.keys() - origins.keys()
    left_out = {step.path for step in sealer.lacking(target, account)}
    unmet = own.receipt.patch.unmet if own and own.receipt else None
    dropped = max(len(left_out - outside), len(unmet.named.keys() - outside) + unmet.unnamed if unmet else 0)
    session = _signing_session(sealer, len(outside) + dropped)
    used = list(dict.fromkeys([*account.found.used, *account.meant, *filter(None, [own])]))
    everything: dict[str, Origin] = dict.fromkeys(outside, "outside")
    patch = Patch(draft.changes(sealer.clone, target, everything | origins), dropped=dropped)
    evidence = sealer.evidence(target, used, session)
    evidence.watching = None
    sealer.keep(evidence, patch, session)
    touched = (s for s in sealer.stopped if s.stopped and not s.stopped.settled.isdisjoint(target.diff))
    sealer.finished += [*used, *touched]
    return len(outside) + dropped


def _merge(sealer: Sealer, commit: str) -> int | None:
    merges = (view.patch.merge for view in sealer.merges.views(commit, Occasion(), "outside"))
    paths = {r.path for merge in merges if merge for r in merge.resolved if r.origin == "outside"}
    if paths:
        session = _signing_session(sealer, len(paths))
        sealer.seal_merge(commit, Occasion(session=session, fetched=True), "outside")
    return len(paths) or None


def _signing_session(sealer: Sealer, paths: int) -> Session:
    session = Session.current(sealer.repo) or sealer.aside()
    session.journal.add(Outside(paths), "user")
    return session
