"""Takes a baseline and begins a chain. The caller holds the lock."""

import os
import sys
import time

from git_receipt import __version__, posix
from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical, paths
from git_receipt.evidence.baseline import Baseline, Capture, Instruction, Tool
from git_receipt.evidence.events import SessionStart
from git_receipt.git import refs
from git_receipt.git.reflog import Place, Reflog, switch_on
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.git.snapshot import Snapshot
from git_receipt.git.transport import without_credentials
from git_receipt.policy import branch
from git_receipt.policy.recording import in_worktree
from git_receipt.record import always_on, progress
from git_receipt.record.always_on import AlwaysOn
from git_receipt.record.instructions import Instructions
from git_receipt.record.session import Session, Start
from git_receipt.store import files

EXCLUDES = ("file-content", "prompts", "model-text", "tool-output", "environment", "ignored-files")


def capture_of(repo: Repo) -> Capture:
    """What the worktree's policy asks to have published. With a typo in that file, nothing is."""
    try:
        policy = in_worktree(repo)
    except ReceiptError:
        return Capture()
    return policy.capture if policy else Capture()


def as_of_now(repo: Repo) -> AlwaysOn:
    """What there is already, and so is not the work of a recording that begins now."""
    tips = set(refs.read(repo, "refs/heads", "refs/remotes").values())
    return AlwaysOn(time.time(), repo.stashes(), tuple(sorted(tips)))


def begin_recording(repo: Repo, scan: Scan, capture: Capture, automatic: bool = False) -> Session:
    """Opens a session in which the files that are dirty now count as pre-existing."""
    switch_on(repo)
    session, instructions, before = Session(repo), Instructions(repo), as_of_now(repo)
    place = Reflog(repo, count=8).place
    snapshot = scan.snapshot(session.objects)
    count = len(snapshot.changes) + sum(skipped.files for skipped in snapshot.skipped)
    _begin(session, snapshot, instructions.in_force(snapshot), count, capture, place, before, session.id)
    session.note_blind_spots(snapshot)
    session.update(automatic=automatic)
    progress.begin(repo, place)
    session.open()
    return session


def begin_in_new_worktree(repo: Repo, capture: Capture) -> Session:
    """Opens the first session of a worktree that was made while recording was always on. Nothing in it is older."""
    switch_on(repo)
    session, snapshot, before = Session(repo), _unscanned(repo), always_on.load(repo) or as_of_now(repo)
    _begin(session, snapshot, Instructions(repo).in_force(snapshot), 0, capture, (), before, session.id)
    session.update(automatic=True)
    session.open()
    return session


def begin_next(earlier: Session, capture: Capture, seen: Snapshot | None) -> Session:
    """A session that goes on with the recording of `earlier`. `seen` is the worktree, if it has just been scanned."""
    repo, start = earlier.repo, earlier.start
    session, instructions, snapshot = Session(repo), Instructions(repo), _unscanned(repo)
    before = AlwaysOn(start.began, start.stashes, start.tips)
    _begin(
        session, snapshot, instructions.in_force(seen or snapshot), 0, capture, (), before, earlier.recording
    )
    return session


def begin_aside(repo: Repo, capture: Capture) -> Session:
    """A session that only signs a statement. No worktree has it open, and it never looks at the files."""
    session, snapshot = Session(repo), _unscanned(repo)
    nothing = AlwaysOn(time.time(), (), ())
    _begin(session, snapshot, Instructions(repo).in_force(snapshot), None, capture, (), nothing, session.id)
    return session


def _unscanned(repo: Repo) -> Snapshot:
    return Snapshot(
        repo.resolve("HEAD"), repo.branch and canonical.well_formed(repo.branch), {}, frozenset(), (), ()
    )


def _begin(
    session: Session,
    snapshot: Snapshot,
    instructions: tuple[Instruction, ...],
    dirty_count: int | None,
    capture: Capture,
    place: Place,
    before: AlwaysOn,
    recording: str,
) -> None:
    repo, default = session.repo, branch.guess(session.repo)
    fork = repo.ask("merge-base", "HEAD", default.tip) if default and default.tip else None
    versions = {"git": repo.version, "python": sys.version_info[:3]}
    tools = [Tool(name, ".".join(map(str, version))) for name, version in versions.items()]
    detail = session.withheld.keep("baseline-detail", _detail(repo, snapshot, instructions, fork))
    baseline = Baseline(
        session_id=session.id,
        started_at=canonical.timestamp(),
        head=snapshot.head,
        branch=snapshot.branch,
        merge_base=fork,
        dirty=tuple(snapshot.changes),
        dirty_count=dirty_count,
        instructions=instructions,
        instruction_count=len(instructions),
        tools=(Tool("git-receipt", __version__), *tools),
        platform=f"{sys.platform}-{posix.machine()}",
        clock="system",
        capture=capture,
        excludes=EXCLUDES,
        detail=detail.sha256,
    )
    start = Start(baseline, detail, snapshot, place, before.stashes, before.tips, before.began, recording)
    files.save(session.folder / "start.json", start)
    session.journal.add(SessionStart(detail.sha256), at=baseline.started_at)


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
