"""What git says that the commit in progress is made from. It forgets this as soon as the commit is made."""

import re
from typing import NamedTuple

from git_receipt.git.repo import Repo

_SQUASHED = re.compile(r"^commit ([0-9a-f]{40})\b", re.MULTILINE)


class MadeFrom(NamedTuple):
    """The commits that were picked or squashed onto `head`."""

    head: str | None
    picked: tuple[str, ...]
    squashed: tuple[str, ...]


def is_rebasing(repo: Repo) -> bool:
    """Whether a rebase, or `git am`, is under way."""
    return (repo.git_dir / "rebase-merge").is_dir() or (repo.git_dir / "rebase-apply").is_dir()


def ask(repo: Repo) -> str:
    """HEAD, the commit being picked, and SQUASH_MSG, each starting a line. The hook script notes the same."""
    picked = repo.resolve("REBASE_HEAD" if is_rebasing(repo) else "CHERRY_PICK_HEAD")
    message = repo.git_dir / "SQUASH_MSG"
    squashed = message.read_text(errors="replace") if message.exists() else ""
    return f"{repo.resolve('HEAD') or ''}\n{picked or ''}\n{squashed}"


def parse(text: str) -> MadeFrom:
    """Reads what `ask` gives."""
    head, picked, message = [*text.split("\n", 2), "", ""][:3]
    return MadeFrom(head or None, tuple(picked.split()), tuple(_SQUASHED.findall(message)))


def listed_in(message: bytes) -> tuple[str, ...]:
    """The squashed commits, if the message keeps SQUASH_MSG's list. With hooks off, git leaves no other word."""
    listing = message.decode(errors="replace").partition("Squashed commit of the following:")[2]
    return tuple(_SQUASHED.findall(listing))
