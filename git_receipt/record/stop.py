"""Ends a session at the user's word: signs what is uncommitted as a stopped patch, and closes the chain."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.evidence.events import SessionStop
from git_receipt.evidence.patch import Diff, Origin
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.snapshot import Skipped, Snapshot
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.policy.model import Gate, Policy
from git_receipt.record import progress, rollover
from git_receipt.record import stopped as stopped_patches
from git_receipt.record.labels import book as label_book
from git_receipt.record.labels import observe
from git_receipt.record.labels.book import Book
from git_receipt.record.lock import writing
from git_receipt.record.sealing import account, find, share, sources, write
from git_receipt.record.sealing.evidence import Evidence
from git_receipt.record.sealing.records import Records
from git_receipt.record.sealing.sealer import Sealer
from git_receipt.record.sealing.sources import Source
from git_receipt.record.session import Session, later_time
from git_receipt.record.stopped import Step, Stopped
from git_receipt.verifier.layers import gates


class Ending(NamedTuple):
    """What `stop` did."""

    # None if nothing of the session's is left to commit.
    stopped: Stopped | None
    receipt: Receipt | None
    # Changed paths that carry work from unrecorded commits.
    unrecorded: list[str]


def gates_due(
    clone: Clone, session: Session, policy: Policy, snapshot: Snapshot, signer: str
) -> dict[str, Gate]:
    """The required gates that the verifier would not pass, were these files committed."""
    required = {name: gate for name, gate in policy.gates.items() if gate.required}
    start = session.start.snapshot
    if not required or (snapshot.changes, snapshot.head) == (start.changes, start.head):
        return {}
    with writing(clone.repo):
        evidence = Evidence(Records(clone), clone.target_of(snapshot))
        evidence.add_runs(session)
    layer = gates.layer(policy, [gates.SignedRun(run, signer, "") for run in evidence.gates], time.time())
    return {gate.name: required[gate.name] for gate in layer.gates if gate.required and gate.status != "pass"}


def finish(sealer: Sealer, session: Session, snapshot: Snapshot) -> Ending:
    """Freezes the worktree's change, or else signs the session's last events for its last commit."""
    clone = sealer.clone
    clone.objects.borrow(session.objects)
    session.note_blind_spots(snapshot)
    state = {
        "head": snapshot.head,
        "branch": snapshot.branch,
        "untracked": sorted(snapshot.untracked),
        "skipped": snapshot.skipped,
    }
    detail = session.withheld.keep("end", state)
    session.journal.add(
        SessionStop(len(snapshot.changes), len(snapshot.untracked), len(snapshot.skipped), detail.sha256)
    )
    with label_book.opened(clone.repo, session.recording) as book:
        observe.baseline(clone, book, session)
        ending = _freeze(sealer, book, session, snapshot)
        waiting = {edit.turn for edit in share.uncommitted(clone, book)}
    if ending.stopped is None and (commit := session.tally.commit or session.tally.agent_commit):
        sealer.add_events(
            commit, session, share.Shares(share.all_but(session, waiting), bool(session.tally.agents))
        )
    rollover.end(clone, session, keeps_files=ending.stopped is not None)
    return ending


def _freeze(sealer: Sealer, book: Book, session: Session, snapshot: Snapshot) -> Ending:
    clone, repo, start = sealer.clone, sealer.repo, session.start
    unread = tuple(item for item in snapshot.skipped if item.reason == "too-large")
    is_as_it_began = (snapshot.changes, snapshot.head) == (start.snapshot.changes, start.snapshot.head)
    has_unread = _has_new(book, unread)
    if not has_unread and (is_as_it_began or not snapshot.changes):
        return Ending(None, None, [])
    target, known = clone.target_of(snapshot), progress.load(repo)
    made = find.in_progress(clone, known.undone if known else ())
    found = account.of(sealer.records, book, session, made, target, [])
    steps = _steps(session, target, found.covered.origins, found.sources, book.earlier(target.diff))
    unrecorded = sorted(target.diff.keys() - found.covered.origins.keys())
    if not has_unread and not any(step.required for step in steps):
        return Ending(None, None, unrecorded)

    evidence = Evidence(sealer.records, target)
    patch = sealer.patch(evidence, found, session, book)
    if session.id not in evidence.parts:
        evidence.add_session(session, share.unpaid(session))
    receipt, artifacts = write.sign(evidence, sealer.lineage, patch)
    adopted = [source.stopped for source in found.sources if source.stopped]
    stopped = Stopped(
        name=f"{later_time(repo)}-{session.id}",
        sessions=(session.id, *(earlier for other in adopted for earlier in other.sessions)),
        worktree=stopped_patches.worktree_name(repo),
        head=snapshot.head,
        branch=snapshot.branch,
        merging=repo.resolve("MERGE_HEAD"),
        steps=steps,
        bundle=receipt.raw,
        artifacts=artifacts,
        began=start.began,
        at=time.time(),
        skipped=unread,
    )
    stopped_patches.save(repo, stopped)
    write.note_paid(evidence)
    for other in adopted:
        stopped_patches.retire(repo, other)
    return Ending(stopped, receipt, unrecorded)


def _has_new(book: Book, unread: Sequence[Skipped]) -> bool:
    """Whether the session has made a file or a folder that is too large to read."""
    return len(book.earlier(item.path for item in unread)) < len(unread)


def _steps(
    session: Session, target: Target, origins: Mapping[str, Origin], made_from: Sequence[Source], dirty: Diff
) -> tuple[Step, ...]:
    """A commit may leave out what was dirty before the session, and the new files that a gate left behind."""
    recorded = {step.path: step.required for source in made_from for step in source.steps if step.origin}
    optional = {*dirty, *(path for run in session.runs() for path in run.products)}
    steps = []
    for path, origin in origins.items():
        old, new = target.diff[path]
        required = origin != "pre-existing" and (
            old is not None or path not in optional or recorded.get(path, False)
        )
        if (
            origin == "mixed"
            and path in dirty
            and dirty[path][0] == old != dirty[path][1]
            and path not in recorded
        ):
            # In two steps, so that a commit may take the session's hunks alone.
            steps.append(Step(path, *dirty[path], "pre-existing", False))
            steps.append(Step(path, dirty[path][1], new, "session", required))
        else:
            steps.append(Step(path, old, new, origin, required))
    return tuple(steps)


def sign_again(sealer: Sealer, stopped: Stopped) -> None:
    """Takes what was added to a stopped patch's session, such as a gate run, into the patch's own statement."""
    clone, source = sealer.clone, sources.of_stopped(sealer.records, stopped)
    patch = source.receipts[0].patch
    tree = clone.trees.edit(
        clone.objects.tree_of(stopped.head), {change.path: change.new for change in patch.changes}
    )
    evidence = Evidence(sealer.records, Target.above(clone.trees, stopped.head, tree))
    evidence.add_source(source, None)
    receipt, artifacts = write.sign(evidence, sealer.lineage, patch)
    stopped_patches.save(sealer.repo, replace(stopped, bundle=receipt.raw, artifacts=artifacts))
