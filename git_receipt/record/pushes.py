"""Notes of the pushes made in agents' turns, whose receipts the end of the turn must send after them."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from git_receipt import posix
from git_receipt.evidence import canonical
from git_receipt.evidence.canonical import Data
from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.record.session import worktree_dir
from git_receipt.store import files, offered

# Of the names that a sandboxed hook leaves. Any past this are not followed.
_SANDBOX_BYTES = 1 << 16


class Note(Data, frozen=True):
    """A remote's name or a URL, and what is known of a push there."""

    remote: str
    # The pre-push hook has seen to the gates, `--no-verify` has waived them, or the push was sandboxed.
    skips_gates: bool = False
    # For each commit that a tracking ref was moved to, where it was before.
    moved_from: Mapping[str, str] = msgspec.field(default_factory=dict)
    # Its turn has ended. What the agent reports when it exits is still to come.
    is_followed: bool = False


def _folder(repo: Repo) -> Path:
    return worktree_dir(repo) / "pushes"


def _path(repo: Repo, note: Note) -> Path:
    return _folder(repo) / canonical.digest(msgspec.json.encode(note))[:16]


def add(repo: Repo, note: Note) -> None:
    """Keeps the note. Each is a file of its own, so no lock is needed."""
    files.save(_path(repo, note), note, sync=False)


def remove(repo: Repo, note: Note) -> None:
    """Drops the note."""
    _path(repo, note).unlink(missing_ok=True)


def noted(repo: Repo) -> list[Note]:
    """This worktree's notes."""
    found = (files.load(_folder(repo) / name, Note) for name in files.names(_folder(repo)))
    return [note for note in found if note]


def known_remote(repo: Repo, destination: str) -> str | None:
    """The remote that has this name or URL, or the URL if this clone has pushed there before."""
    if destination in repo.remotes:
        return destination
    for remote in repo.remotes:
        url = repo.config.get(f"remote.{remote}.pushurl") or repo.config[f"remote.{remote}.url"]
        # When git prints a URL it leaves the user out.
        if destination in (url, without_credentials(url), url.partition("@")[2]):
            return remote
    return destination if destination in offered.load(repo) else None


def _sandbox_path(repo: Repo) -> Path:
    name = canonical.digest(os.fsencode(repo.git_dir))[:32]
    return Path(os.environ.get("TMPDIR") or "/tmp", f"git-receipt-{name}")


def add_from_sandbox(repo: Repo, remote: str) -> None:
    """Leaves word of a push in the temporary folder, which is all that a sandbox may let a hook write to."""
    with suppress(OSError), open(_sandbox_path(repo), "ab", opener=posix.open_own) as file:
        file.write(os.fsencode(without_credentials(remote)) + b"\0")


def take_from_sandbox(repo: Repo) -> None:
    """Turns that word into notes. The sandboxed agent could have written it, so only known remotes count.

    No gate runs for them, since that would run the agent's code outside its sandbox.
    """
    path = _sandbox_path(repo)
    with suppress(OSError), open(path, "rb", opener=posix.open_own) as file:
        for destination in os.fsdecode(file.read(_SANDBOX_BYTES) or b"").split("\0")[:-1]:
            if remote := known_remote(repo, destination):
                add(repo, Note(remote, skips_gates=True))
        path.unlink()
