"""What the recorder has in hand in this worktree. It does not load libgit2, so it is quick."""

from git_receipt.evidence.canonical import Output
from git_receipt.git.repo import Repo
from git_receipt.record import damage, mark, readers, stopped
from git_receipt.record.session import Session, worktree_dir
from git_receipt.store import backlog


class LastRun(Output, frozen=True):
    """The latest run of a gate."""

    name: str
    exit_code: int | None


class OpenSession(Output, frozen=True):
    """What the open session has recorded so far."""

    id: str
    started_at: str
    automatic: bool
    agents: tuple[str, ...]
    events: int
    pre_existing: int
    gates: tuple[LastRun, ...]
    gaps: tuple[str, ...]


class StoppedPatch(Output, frozen=True):
    """A patch that `stop` froze, with the paths that no commit holds yet."""

    session: str
    uncommitted: tuple[str, ...]


class Status(Output, frozen=True):
    """What `git receipt status` reports."""

    session: OpenSession | None
    stopped: StoppedPatch | None
    # Commits of this branch whose receipts no push has taken.
    unpublished: tuple[str, ...]
    unsigned: tuple[str, ...]
    # Failures of the recorder that no session's chain holds yet.
    failures: tuple[str, ...]
    # The keys that wait for `git receipt readers accept` or `decline`.
    waiting_readers: tuple[readers.Reader, ...]


def _describe(session: Session) -> OpenSession:
    baseline = session.start.baseline
    last = {run.result.name: LastRun(run.result.name, run.result.exit_code) for run in session.runs()}
    events = session.journal.head().count + mark.count(session)
    return OpenSession(
        session.id,
        baseline.started_at,
        session.tally.automatic,
        session.tally.agents,
        events,
        baseline.dirty_count or 0,
        tuple(last.values()),
        session.tally.gaps,
    )


def of(repo: Repo) -> Status:
    """The state of recording in this worktree."""
    session, patch, head = Session.current(repo), stopped.awaiting(repo), repo.resolve("HEAD")
    failures = worktree_dir(repo) / "failures"
    return Status(
        _describe(session) if session and damage.is_whole(session) else None,
        StoppedPatch(patch.sessions[0], tuple(sorted(patch.unsettled))) if patch else None,
        tuple(backlog.UNPUBLISHED.under(repo, [head])) if head else (),
        tuple(backlog.UNSIGNED.under(repo, [head])) if head else (),
        tuple(failures.read_text(errors="replace").splitlines()) if failures.exists() else (),
        tuple(readers.waiting(repo)),
    )
