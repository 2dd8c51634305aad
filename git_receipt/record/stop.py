"""Ends a session: signs what is uncommitted as a stopped patch, and closes the chain."""

import time
from typing import NamedTuple

from msgspec.structs import replace

from git_receipt.evidence.events import SessionStop
from git_receipt.evidence.patch import Origin, Patch
from git_receipt.evidence.receipt import Receipt
from git_receipt.git.snapshot import Snapshot
from git_receipt.match.clone import Clone
from git_receipt.match.compare import Target
from git_receipt.policy.model import Gate, Policy
from git_receipt.record import stopped as stopped_patches
from git_receipt.record.lock import writing
from git_receipt.record.sealing import draft
from git_receipt.record.sealing.evidence import Evidence
from git_receipt.record.sealing.occasion import Occasion
from git_receipt.record.sealing.sealer import Sealer
from git_receipt.record.sealing.sources import Source, Sources
from git_receipt.record.session import Session, later_time
from git_receipt.record.stopped import Step, Stopped
from git_receipt.verifier.layers import gates


class Ending(NamedTuple):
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
        evidence = Evidence(Sources(clone), clone.target_of(snapshot))
        evidence.add_runs(session)
    layer = gates.layer(policy, [gates.SignedRun(run, signer, "") for run in evidence.gates], time.time())
    return {gate.name: required[gate.name] for gate in layer.gates if gate.required and gate.status != "pass"}


def finish(sealer: Sealer, session: Session, snapshot: Snapshot, idle: bool = False) -> Ending:
    """With `idle`, the snapshot is an old one, and only an agent's changes make it worth a patch."""
    clone, repo = sealer.clone, sealer.repo
    clone.objects.borrow(session.objects)
    target = clone.target_of(snapshot)
    merging = repo.resolve("MERGE_HEAD") if target.diff else None
    moves = sealer.reflog.since(session.start.place)
    occasion = Occasion(session=session, moves=moves, later=frozenset(move.commit for move in moves if idle))
    found = sealer.accountant.account(target, occasion, merging).found if target.diff else None
    origins = found.origins if found else {}
    state = {
        "head": snapshot.head,
        "branch": snapshot.branch,
        "untracked": sorted(snapshot.untracked),
        "skipped": snapshot.skipped,
    }
    session.note_blind_spots(snapshot)
    detail = session.withheld.keep("end", state)
    session.journal.add(
        SessionStop(len(origins), len(snapshot.untracked), len(snapshot.skipped), detail.sha256)
    )
    steps = _steps(session, target, origins, found.used if found else [])
    own = snapshot.changes != session.start.snapshot.changes or snapshot.head != session.start.snapshot.head
    own = bool(session.tally.pending) if idle else own
    stopped = receipt = None
    if found and own and any(step.required for step in steps):
        adopted = [source.stopped for source in found.used if source.stopped]
        evidence = Evidence(sealer.known, target)
        evidence.add_session(session, share=True)
        evidence.watching = session
        for source in found.used:
            evidence.add_source(source, None)
        receipt, artifacts = draft.sign(
            evidence, sealer.lineage, Patch(draft.changes(clone, target, origins))
        )
        stopped = Stopped(
            name=f"{later_time(repo)}-{session.id}",
            sessions=(session.id, *(earlier for patch in adopted for earlier in patch.sessions)),
            worktree=stopped_patches.worktree_name(repo),
            place=session.start.place if idle else sealer.reflog.place,
            head=snapshot.head,
            branch=snapshot.branch,
            merging=merging,
            steps=steps,
            bundle=receipt.raw,
            artifacts=artifacts,
        )
        stopped_patches.save(repo, stopped)
        for patch in adopted:
            stopped_patches.retire(repo, patch)
    else:
        add_to_last_commit(sealer, session)
    session.close()
    if stopped is None:
        session.drop_snapshots()
    return Ending(stopped, receipt, sorted(target.diff.keys() - origins.keys()))


def add_to_last_commit(sealer: Sealer, session: Session) -> None:
    if (commit := session.tally.commit) and sealer.clone.objects.is_commit(commit):
        sealer.add_to(commit, session, share=True)


def _steps(
    session: Session, target: Target, origins: dict[str, Origin], used: list[Source]
) -> tuple[Step, ...]:
    before = session.start.snapshot
    optional = {path for run in session.runs() for path in run.products} | before.untracked
    # An earlier session's new file is untracked at this one's start, and still belongs to the patch.
    optional -= {step.path for source in used if source.receipt for step in source.steps if step.required}
    recorded = {step.path for source in used if source.receipt for step in source.steps}
    steps = []
    for path, origin in origins.items():
        old, new = target.diff[path]
        required = origin != "pre-existing" and (path not in optional or old is not None)
        dirty = before.changes.get(path)
        if origin == "mixed" and dirty and dirty[0] == old and path not in recorded:
            # In two steps, so that a commit may take the session's hunks alone.
            steps += [
                Step(path, *dirty, "pre-existing", False),
                Step(path, dirty[1], new, "session", required),
            ]
        else:
            steps.append(Step(path, old, new, origin, required))
    return tuple(steps)


def sign_again(sealer: Sealer, stopped: Stopped) -> None:
    """Takes gates that were run after `stop` into the stopped patch's own statement."""
    clone, source = sealer.clone, sealer.known.of_stopped(stopped)
    assert source.receipt is not None
    patch = source.receipt.patch
    snapshot = {path: change.new for path, change in source.whole.items()}
    tree = clone.trees.edit(clone.objects.tree_of(stopped.head), snapshot)
    evidence = Evidence(sealer.known, Target.above(clone.trees, stopped.head, tree))
    evidence.add_source(source, None)
    receipt, artifacts = draft.sign(evidence, sealer.lineage, patch)
    stopped_patches.save(sealer.repo, replace(stopped, bundle=receipt.raw, artifacts=artifacts))
