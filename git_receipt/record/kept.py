"""The turns whose words this machine keeps for readers, and whether each is behind the commit that pays for it."""

from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec.structs import replace

from git_receipt.evidence.canonical import Data
from git_receipt.evidence.cost import Spans
from git_receipt.evidence.patch import TurnId
from git_receipt.git.repo import Repo
from git_receipt.policy import readers, recording
from git_receipt.record import consent
from git_receipt.store import files


class Kept(Data, frozen=True):
    """A turn that began when this person had accepted these readers."""

    tag: str
    readers: tuple[str, ...]
    # Where it ended, or else began.
    branch: str | None
    is_behind: bool = False


def readers_at(repo: Repo, seconds: float) -> tuple[str, ...]:
    """The keys that a policy lists and that this person had accepted by then."""
    accepted = [key for key, since in consent.accepted(repo).items() if since <= seconds]
    if not accepted:
        return ()
    policies = filter(None, (recording.on_default_branch(repo), recording.in_worktree(repo)))
    listed = {key for policy in policies for key in readers.keys(policy)}
    return tuple(key for key in accepted if key in listed)


def _path(repo: Repo, session: str) -> Path:
    # Beside the documents, so that they are deleted together.
    return files.state_dir(repo) / "withheld" / f"{session}.turns"


def load(repo: Repo, session: str) -> dict[int, Kept]:
    """By the sequence number of each turn's start."""
    return files.load(_path(repo, session), dict[int, Kept]) or {}


def update(repo: Repo, session: str, turns: Mapping[int, Kept]) -> None:
    """Adds or replaces these turns."""
    if turns:
        files.save(_path(repo, session), load(repo, session) | dict(turns))


def note_paid(
    repo: Repo, paid: Mapping[str, Spans], branch: str | None, running: Collection[TurnId | None]
) -> None:
    """Notes which of the turns that a commit on this branch pays for are behind it.

    A commit also pays for turns that changed nothing. One that was on another branch may be about unpushed work.
    """
    for session, spans in paid.items():
        behind = {
            sequence: replace(turn, is_behind=True)
            for sequence, turn in load(repo, session).items()
            if any(start <= sequence < stop for start, stop in spans)
            and (TurnId(session, sequence) in running or (branch is not None and turn.branch == branch))
        }
        update(repo, session, behind)
