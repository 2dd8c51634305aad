"""Takes the baseline and begins a chain."""

import os
import sys

from git_receipt import __version__, posix
from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical, paths
from git_receipt.evidence.baseline import Baseline, Capture, Instruction, Tool
from git_receipt.evidence.events import SessionStart
from git_receipt.git.reflog import Reflog, switch_on
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.git.snapshot import Snapshot
from git_receipt.git.transport import without_credentials
from git_receipt.policy import branch
from git_receipt.record import progress, retention
from git_receipt.record.instructions import Instructions
from git_receipt.record.lock import writing
from git_receipt.record.session import Session, Start
from git_receipt.store import files

EXCLUDES = ("file-content", "prompts", "model-text", "tool-output", "environment", "ignored-files")
_STASHES = 20


def begin(repo: Repo, scan: Scan | None, capture: Capture) -> Session:
    """A new session that no worktree has open yet. The caller holds the lock.

    One that only signs for a commit needs no scan, and in a hook the files may not be the user's.
    """
    session, started = Session(repo), canonical.timestamp()
    instructions = Instructions(repo)
    stashes = repo.start("rev-list", "-g", f"-n{_STASHES}", "refs/stash", "--")
    default = branch.guess(repo)
    fork = repo.ask("merge-base", "HEAD", default.tip) if default and default.tip else None
    place = Reflog(repo, count=8).place
    versions = {"git": repo.version, "python": sys.version_info[:3]}
    tools = [
        Tool("git-receipt", __version__),
        *(Tool(name, ".".join(map(str, v))) for name, v in versions.items()),
    ]
    snapshot = (
        scan.snapshot(session.objects)
        if scan
        else Snapshot(repo.resolve("HEAD"), None, {}, frozenset(), (), ())
    )
    in_force = instructions.in_force(snapshot)
    detail = session.withheld.keep("baseline-detail", _detail(repo, snapshot, in_force, fork))
    baseline = Baseline(
        session_id=session.id,
        started_at=started,
        head=snapshot.head,
        branch=snapshot.branch,
        merge_base=fork,
        dirty=tuple(snapshot.changes),
        dirty_count=len(snapshot.changes) + sum(skipped.files for skipped in snapshot.skipped)
        if scan
        else None,
        instructions=in_force,
        instruction_count=len(in_force),
        tools=tuple(tools),
        platform=f"{sys.platform}-{posix.machine()}",
        clock="system",
        capture=capture,
        excludes=EXCLUDES,
        detail=detail.sha256,
    )
    start = Start(baseline, detail, snapshot, place, tuple(stashes.finish()[1].decode().split()))
    files.save(session.folder / "start.json", start)
    session.journal.add(SessionStart(detail.sha256), at=started)
    session.note_blind_spots(snapshot)
    progress.begin(repo, place)
    return session


def _detail(
    repo: Repo, snapshot: Snapshot, instructions: tuple[Instruction, ...], fork: str | None
) -> object:
    urls = (without_credentials(repo.config[f"remote.{name}.url"]) for name in repo.remotes)
    return {
        "remotes": [paths.from_bytes(os.fsencode(url)) for url in urls],
        "head": snapshot.head,
        "branch": snapshot.branch,
        "merge_base": fork,
        "dirty": [{"path": path, "old": old, "new": new} for path, (old, new) in snapshot.changes.items()],
        "skipped": snapshot.skipped,
        "instructions": instructions,
    }


def open_session(repo: Repo, scan: Scan, capture: Capture) -> Session:
    switch_on(repo)
    retention.sweep(repo)
    session = begin(repo, scan, capture)
    session.open()
    return session


def start(repo: Repo, scan: Scan, capture: Capture) -> tuple[Session, bool]:
    """Also whether it took over an agent's automatic session."""
    with writing(repo):
        session = Session.current(repo)
        if session is None:
            return open_session(repo, scan, capture), False
        if not session.tally.automatic:
            raise ReceiptError(
                f"session {session.id[:8]} is open in this worktree",
                "Go on working, or run `git receipt stop`.",
            )
        session.update(automatic=False)
        return session, True
