"""Damage to the recorder's own files. What can be rebuilt is rebuilt, and the rest becomes a gap."""

import shutil
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from git_receipt.evidence import cost, events
from git_receipt.evidence.baseline import Capture
from git_receipt.git.repo import Repo
from git_receipt.git.scan import Scan
from git_receipt.record.session import Session, Start, note_failure, worktree_dir
from git_receipt.record.start import begin_recording
from git_receipt.store import files

_STATE = (
    "*.json",
    "open",
    "stopped/*",
    "turns/*",
    "conversations/*",
    "sessions/*/*.json",
    "sessions/*/runs/*",
)
# Losing one of these loses no evidence.
_CACHES = ("root.json", "clock.json", "lacking.json", "progress.json", "cut.json", "rates.json", "length")
# A gate's events are tied to their place in the chain, so the gate must run again.
_NOT_COPIED = (events.SessionStart, events.GateStart, events.GateResult)


def _set_aside(repo: Repo) -> list[Path]:
    folders = {files.state_dir(repo) / files.DAMAGED, worktree_dir(repo) / files.DAMAGED}
    return [folder / name for folder in folders for name in files.names(folder)]


def is_whole(session: Session) -> bool:
    """Whether the session's baseline and chain can be built on."""
    return files.load(session.folder / "start.json", Start) is not None and session.journal.is_whole()


def find(repo: Repo) -> list[str]:
    """The names of the damaged files. It reads them all, so it is for `doctor` and `attach`, not for hooks."""
    for folder in {files.state_dir(repo), worktree_dir(repo)}:
        for path in (path for pattern in _STATE for path in folder.glob(pattern)):
            if not path.name.startswith("."):
                files.load(path, object)
    session = Session.current(repo)
    chains = [session.journal.path.name] if session and not is_whole(session) else []
    return [*(path.name for path in _set_aside(repo)), *chains]


def mend(repo: Repo, suspect_chain: bool = False) -> None:
    """Leaves the open session whole, and notes each loss as a failure. The caller holds the lock."""
    session = Session.current(repo)
    if session is None and (worktree_dir(repo) / files.DAMAGED / "open").exists():
        _renew(Session(repo))
    elif session and (not is_whole(session) or (suspect_chain and not _set_aside(repo))):
        _renew(session)
    for path in _set_aside(repo):
        if not path.name.endswith(_CACHES):
            note_failure(repo, f"its file {path.name} was damaged")
        path.unlink()


def _renew(damaged: Session) -> Session:
    """Opens a new chain in place of a damaged one, with its baseline and the events that no receipt has yet."""
    repo, start = damaged.repo, files.load(damaged.folder / "start.json", Start)
    if start is None:
        # With the baseline gone, nothing says that the dirty files are the session's.
        session = begin_recording(repo, Scan(repo, "baseline"), Capture(), damaged.tally.automatic)
    else:
        session = Session(repo)
        shutil.copytree(
            damaged.folder, session.folder, ignore=lambda *_: ("events.jsonl", "cut.json", "length", "runs")
        )
        files.save(
            session.folder / "start.json",
            replace(start, baseline=replace(start.baseline, session_id=session.id)),
        )
        session.journal.add(events.SessionStart(start.baseline.detail), at=start.baseline.started_at)
        session.update(shared=0, paid=(), turns=())
    with suppress(FileNotFoundError):
        session.withheld.append(list(damaged.withheld.documents().values()))
    paid = [(0, damaged.tally.shared), *damaged.tally.paid]
    session.journal.extend(
        (event.source, payload, event.captured_at)
        for event, payload, _ in damaged.journal.readable()
        if cost.without([(event.sequence, event.sequence + 1)], paid) and not isinstance(payload, _NOT_COPIED)
    )
    session.update(agents_until=session.journal.head().count if damaged.tally.agents else 0)
    session.gap("state-damaged", 1, f"the chain of session {damaged.id} was damaged")
    session.open()
    shutil.rmtree(damaged.folder, ignore_errors=True)
    return session
