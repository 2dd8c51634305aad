"""The one migration of local state, from release 0.1.0. Receipts, stopped patches and withheld detail need none.

That release kept a whole snapshot for each turn's start and end. They become labels, and are deleted.
"""

import shutil
from pathlib import Path

from msgspec.structs import replace

from git_receipt.evidence import canonical, events
from git_receipt.evidence.canonical import Data
from git_receipt.evidence.patch import Author
from git_receipt.git.reflog import Place, Reflog, place_of
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.git.snapshot import Snapshot
from git_receipt.record import always_on, progress
from git_receipt.record.git_hooks import scripts, setup
from git_receipt.record.session import Session, Start
from git_receipt.record.start import as_of_now, begin_recording, capture_of
from git_receipt.store import files


class _Moment(Data, frozen=True):
    snapshot: Snapshot
    # Who made the changes since the moment before.
    author: Author


def run(repo: Repo) -> None:
    """Upgrades this worktree's state. It can be interrupted and run again. The caller holds the lock."""
    session = Session.current(repo)
    start = files.load(session.folder / "start.json", Start) if session else None
    if session and start and not start.recording:
        _upgrade_session(session, start)
    if files.names(files.state_dir(repo) / "agents") and not always_on.is_on(repo):
        # `install` was run here, which now means that recording is always on.
        files.save(always_on.path(repo), replace(as_of_now(repo), began=_upgraded_at()))
    # A worktree that this release has not met is either new, or older than the upgrade.
    older = [entry for entry in Reflog(repo).entries if entry.time < int(_upgraded_at())]
    if session is None and older and repo.top and always_on.is_on(repo):
        _open_session(repo, place_of(older))
    if scripts.runner(repo).exists() and scripts.program_in_runner(repo) is None:
        setup.install(repo)


def _upgraded_at() -> float:
    return Path(__file__).stat().st_ctime


def _open_session(repo: Repo, place: Place) -> None:
    """The first sign of an upgrade is often a commit's hook, so the session answers for commits since `place`."""
    progress.begin(repo, place)
    session = begin_recording(repo, Scan(repo, "baseline"), capture_of(repo), automatic=True)
    files.save(session.folder / "start.json", replace(session.start, place=place))


def _upgrade_session(session: Session, start: Start) -> None:
    # Only an upgrade needs libgit2 under the lock, and `mark` and `start` must not load it.
    from git_receipt.match.clone import Clone
    from git_receipt.record.labels import book as label_book
    from git_receipt.record.labels import observe

    clone, folder = Clone(session.repo), session.folder / "moments"
    clone.objects.borrow(session.objects)
    with label_book.opened(session.repo, session.id) as book:
        observe.baseline(clone, book, session)
        for moment in filter(None, (files.load(folder / name, _Moment) for name in files.names(folder))):
            if moment.snapshot.head is None or clone.objects.has(moment.snapshot.head):
                observe.worktree(clone, book, moment.snapshot, {}, lambda _, author=moment.author: author)  # type: ignore[misc]
    chain = [entry.event for entry in session.journal.readable()]
    session.update(
        turns=tuple(event.sequence for event in chain if event.type == events.TurnStart.TYPE),
        agents_until=max((event.sequence + 1 for event in chain if events.is_agent(event.source)), default=0),
        agent_commit=session.tally.commit if session.tally.agents else None,
        commit=None if session.tally.automatic else session.tally.commit,
    )
    began = canonical.seconds(start.baseline.started_at)
    files.save(session.folder / "start.json", replace(start, began=began, recording=session.id))
    shutil.rmtree(folder, ignore_errors=True)
