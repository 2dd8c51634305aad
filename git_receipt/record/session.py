"""A session's files under the common git directory, and which session a worktree has open."""

import os
import shutil
import time
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from git_receipt.errors import BadEvidence, ReceiptError
from git_receipt.evidence import canonical
from git_receipt.evidence.baseline import Baseline
from git_receipt.evidence.canonical import Data
from git_receipt.evidence.events import Gap, GapReason, GateResult
from git_receipt.evidence.manifest import Artifact
from git_receipt.evidence.patch import Diff
from git_receipt.git.reflog import Place
from git_receipt.git.repo import Repo
from git_receipt.git.snapshot import Snapshot
from git_receipt.record.journal import Journal
from git_receipt.store import files
from git_receipt.store.withheld import Withheld


class Start(Data, frozen=True):
    """How a session began, and how its recording did: a recording outlasts the sessions that it rolls over through."""

    # Unfiltered: each receipt publishes only what its own history holds.
    baseline: Baseline
    detail: Artifact
    snapshot: Snapshot
    place: Place
    # The stashes and branch tips that were there before the recording, its time, and its first session.
    stashes: tuple[str, ...]
    tips: tuple[str, ...] = ()
    began: float = 0
    recording: str = ""


class LocalRun(Data, frozen=True):
    """A gate run, with the files that it ran on."""

    sequence: int
    at: str
    result: GateResult
    output: Artifact
    snapshot: Snapshot
    # Untracked files that the run itself wrote.
    products: Diff
    # The snapshot's changes that were there before the recording.
    earlier: Diff = msgspec.field(default_factory=dict)


class MarkChain(Data, frozen=True):
    """A chain of its own for the marks made on one commit of one branch, so that they go only with that work."""

    session: str
    branch: str | None
    head: str | None


class Tally(Data, frozen=True):
    """What changes as the session goes on."""

    # The events that some receipt's share has: all before `shared`, and those in `paid`.
    shared: int = 0
    paid: tuple[tuple[int, int], ...] = ()
    # Closed sessions of this recording that have turns which no receipt has paid for.
    earlier: tuple[str, ...] = ()
    # The newest commit that it has a receipt for, and the newest with the work of a conversation that is going on.
    commit: str | None = None
    agent_commit: str | None = None
    agent_branch: str | None = None
    gaps: tuple[str, ...] = ()
    # Opened because recording is always on, and not by `start`.
    automatic: bool = False
    agents: tuple[str, ...] = ()
    # The agent of each conversation that has not ended.
    conversations: dict[str, str] = msgspec.field(default_factory=dict)
    # Likewise, of those whose turn has ended since their log was read.
    unread: dict[str, str] = msgspec.field(default_factory=dict)
    # The sequence number of each turn's start, and the one after the last event from an agent.
    turns: tuple[int, ...] = ()
    agents_until: int = 0
    # Until this time a gate may be running, and the session must not roll over under it.
    busy_until: float = 0
    # A turn began or ended with no snapshot.
    lost_track: bool = False
    # A commit was made in a turn, so the rest of that turn belongs with it.
    unclosed: bool = False
    # Those that no receipt has yet.
    marks: tuple[MarkChain, ...] = ()


def staged_dir(repo: Repo) -> Path:
    """Artifacts that are written but not yet in a ref."""
    return files.state_dir(repo) / "staged"


def read_staged(repo: Repo, sha256: str) -> bytes | None:
    """The artifact with this digest that waits to be stored, or None. Raises if it was altered."""
    try:
        data = (staged_dir(repo) / sha256).read_bytes()
    except FileNotFoundError:
        return None
    if canonical.digest(data) != sha256:
        raise BadEvidence("altered-artifact", f"artifact {sha256[:12]} was altered")
    return data


def worktree_dir(repo: Repo) -> Path:
    """Goes when the worktree does, so that a new one of the same name starts afresh."""
    return repo.git_dir / "receipt"


class Session:
    """One session's files in the clone's local state."""

    def __init__(self, repo: Repo, session_id: str = "") -> None:
        self.repo = repo
        self.id = session_id or os.urandom(16).hex()
        self.folder = files.state_dir(repo) / "sessions" / self.id
        self.objects = self.folder / "objects"
        self.journal = Journal(self.folder, staged_dir(repo))
        self.withheld = Withheld(repo, self.id)

    @classmethod
    def current(cls, repo: Repo) -> "Session | None":
        """The session that is open in this worktree, if any."""
        session_id = files.load(worktree_dir(repo) / "open", str)
        return cls(repo, session_id) if session_id else None

    @classmethod
    def started(cls, repo: Repo) -> "Session | None":
        """The open session, if the user began it with `start`."""
        session = cls.current(repo)
        return session if session and not session.tally.automatic else None

    @classmethod
    def required(cls, repo: Repo) -> "Session":
        """The open session. Raises if there is none."""
        session = cls.current(repo)
        if session is None:
            raise ReceiptError("no session is open in this worktree", "Run `git receipt start`.")
        return session

    def open(self) -> None:
        """Makes this the worktree's open session."""
        files.save(worktree_dir(self.repo) / "open", self.id)

    def close(self) -> None:
        """Leaves the worktree with no session and no turn."""
        shutil.rmtree(worktree_dir(self.repo) / "turns", ignore_errors=True)
        (worktree_dir(self.repo) / "open").unlink(missing_ok=True)

    @cached_property
    def start(self) -> Start:
        """The state in which the session began. Raises if its file is damaged."""
        start = files.load(self.folder / "start.json", Start)
        if start is None:
            raise ReceiptError(
                f"the files of session {self.id[:8]} are damaged", "Run `git receipt attach` to mend them."
            )
        return start

    @property
    def recording(self) -> str:
        """The name under which the label book keeps this worktree's uncommitted files."""
        return self.start.recording or self.id

    @property
    def tally(self) -> Tally:
        """What has changed as the session went on."""
        return files.load(self.folder / "tally.json", Tally) or Tally()

    def update(self, **changes: object) -> None:
        """Changes these fields of the tally."""
        tally = self.tally
        if (changed := replace(tally, **changes)) != tally:
            files.save(self.folder / "tally.json", changed)

    def gap(self, reason: GapReason, count: int, detail: object) -> None:
        """Notes what the recorder could not see, for `status` and for the receipt."""
        self.journal.add(Gap(reason, count, self.withheld.keep("gap", detail).sha256))
        self.update(gaps=tuple(dict.fromkeys([*self.tally.gaps, reason])))

    def note_blind_spots(self, snapshot: Snapshot) -> None:
        """Records a gap for the files and submodules that the snapshot could not see."""
        if snapshot.skipped:
            self.gap("not-snapshotted", sum(skipped.files for skipped in snapshot.skipped), snapshot.skipped)
        if snapshot.edited_submodules:
            self.gap("submodule-edited", len(snapshot.edited_submodules), snapshot.edited_submodules)

    def runs(self) -> list[LocalRun]:
        """Its gate runs, oldest first."""
        found = (
            files.load(self.folder / "runs" / name, LocalRun) for name in files.names(self.folder / "runs")
        )
        return [run for run in found if run]

    def add_run(self, run: LocalRun) -> None:
        """Keeps a run of a gate with the session."""
        files.save(self.folder / "runs" / f"{run.sequence:09d}.json", run)

    def drop_snapshots(self) -> None:
        """They hold copies of untracked files, and no receipt needs them now."""
        for folder in (self.objects, self.folder / "runs"):
            shutil.rmtree(folder, ignore_errors=True)


def later_time(repo: Repo) -> str:
    """Now, or just after the last one if the clock has stepped back: these times order runs across sessions."""
    path = files.state_dir(repo) / "clock.json"
    now = max(time.time(), (files.load(path, float) or 0) + 0.002)
    files.save(path, now)
    return canonical.timestamp(now)


def note_failure(repo: Repo, what: str) -> None:
    """Keeps a failure of the recorder until a session's chain can hold it."""
    with files.open_private(worktree_dir(repo) / "failures", os.O_APPEND) as file:
        file.write(f"{canonical.timestamp()} {' '.join(what.split())}\n".encode(errors="replace"))


def clear_failures(repo: Repo) -> None:
    """Drops the failures that `note_failure` kept."""
    (worktree_dir(repo) / "failures").unlink(missing_ok=True)
