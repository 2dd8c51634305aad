"""Automatic sessions: opened by a turn, and kept while the agent lives or its changes are uncommitted."""

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from git_receipt.agents import ingest
from git_receipt.errors import ReceiptError
from git_receipt.evidence import paths
from git_receipt.evidence.baseline import Capture
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.record.lock import writing
from git_receipt.record.session import Session, Tally
from git_receipt.record.timeline import Timeline

if TYPE_CHECKING:
    from git_receipt.record.sealing.sealer import Sealer

_IDLE_HOURS = 72


def on_turn(repo: Repo, scan: Scan) -> Tally | None:
    """At a turn's start or end: only what cannot wait."""
    expire(repo)
    with writing(repo):
        entries, session = ingest.spooled(repo), Session.current(repo)
        if session:
            snapshot = scan.snapshot(session.objects)
        elif any(entry.role in ("start", "call") for entry in entries):
            session = _open(repo, scan)
            snapshot = session.start.snapshot
        else:
            # With no session and no turn there is nothing that they could be evidence of.
            for entry in entries:
                entry.path.unlink()
            return None
        ingest.Ingest(session, snapshot).run(entries, read_logs=False)
        return session.tally


def has_loose_end(repo: Repo) -> bool:
    """Whether the end of a turn has left something for `wind_up`."""
    session = Session.current(repo)
    if session is None or Timeline(session).turns():
        return False
    tally = session.tally
    return not tally.pending and (tally.unclosed or (tally.automatic and not tally.conversations))


def _open(repo: Repo, scan: Scan) -> Session:
    from git_receipt.policy.recording import in_worktree
    from git_receipt.record.start import open_session

    capture = Capture()
    with suppress(ReceiptError):
        capture = policy.capture if (policy := in_worktree(repo)) else capture
    session = open_session(repo, scan, capture)
    session.update(automatic=True)
    return session


def drain(repo: Repo) -> None:
    """Before sealing, so that a receipt has the chain up to its commit."""
    expire(repo)
    with writing(repo):
        if session := Session.current(repo):
            ingest.Ingest(session).run(ingest.spooled(repo), read_logs=True)


def expire(repo: Repo) -> None:
    """Past the idle limit, what the agent left becomes a stopped patch: still covered, but no longer added to."""
    session = Session.current(repo)
    if session is None or not session.tally.automatic:
        return
    last = Timeline(session).last()
    if (
        last is None
        or time.time() - max(last.at, *(t.heard for t in Timeline(session).turns().values()), 0)
        < repo.number("receipt.idlehours", _IDLE_HOURS) * 3600
    ):
        return
    from git_receipt.match.clone import Clone
    from git_receipt.record.sealing.sealer import Sealer
    from git_receipt.record.stop import finish

    with writing(repo):
        current = Session.current(repo)
        if current and current.id == session.id:
            finish(Sealer(Clone(repo)), session, last.snapshot, idle=True)


def wind_up(sealer: "Sealer") -> None:
    from git_receipt.record.stop import add_to_last_commit

    session = Session.current(sealer.repo)
    if session is None or Timeline(session).turns():
        return
    tally, done = session.tally, _is_done(session)
    # What the agent did after its commit would otherwise be in no receipt.
    if ((tally.unclosed and not tally.pending) or done) and tally.shared < session.journal.head().count:
        add_to_last_commit(sealer, session)
    if done:
        session.close()
        session.drop_snapshots()


def _is_done(session: Session) -> bool:
    """Whether an automatic session's agents have all gone, and all that they changed is committed."""
    tally = session.tally
    if not tally.automatic or tally.conversations:
        return False
    # The pre-commit framework has put unstaged changes out of sight.
    if tally.pending and ("PRE_COMMIT" in os.environ or len(tally.pending) > 200):
        return False
    names = [f":(literal){os.fsdecode(paths.to_bytes(path))}" for path in tally.pending]
    return not names or (
        tally.commit is not None and not session.repo.run("status", "--porcelain", "-uall", "--", *names)
    )
