"""Remembers the conversations whose client writes its total only after their last hook, as at `/clear`."""

from pathlib import Path

from git_receipt.evidence import canonical
from git_receipt.evidence.canonical import Data
from git_receipt.git.repo import Repo
from git_receipt.record.session import worktree_dir
from git_receipt.store import files


class _Awaited(Data, frozen=True):
    conversation: str
    agent: str
    log: str
    size: int


def _folder(repo: Repo) -> Path:
    return worktree_dir(repo) / "late-totals"


def size_of(log: Path) -> int:
    """The log's size in bytes, or -1 if it is gone."""
    try:
        return log.stat().st_size
    except (OSError, ValueError):
        return -1


def expect(repo: Repo, conversation: str, agent: str, log: Path, size: int) -> None:
    """Asks for the log to be read again once it has another size than this."""
    name = canonical.digest(conversation.encode(errors="replace"))[:32]
    files.save(_folder(repo) / name, _Awaited(conversation, agent, str(log), size), sync=False)


def arrived(repo: Repo) -> dict[str, str]:
    """The agent of each awaited conversation whose log has grown. These are no longer awaited."""
    found = {}
    for name in files.names(_folder(repo)):
        awaited = files.load(_folder(repo) / name, _Awaited)
        if awaited and (size := size_of(Path(awaited.log))) != awaited.size:
            (_folder(repo) / name).unlink()
            if size > awaited.size:
                found[awaited.conversation] = awaited.agent
    return found
