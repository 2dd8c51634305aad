"""The policy's readers, each with this person's answer."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

from git_receipt.errors import ReceiptError
from git_receipt.evidence import canonical
from git_receipt.evidence.canonical import Output
from git_receipt.git.repo import Repo
from git_receipt.policy import reader_keys, readers, recording
from git_receipt.policy.model import FILE, Policy
from git_receipt.record import consent, turns
from git_receipt.store.remotes import main_remote

# Agents and CI set these for the commands that they run, and may give those a terminal.
_UNATTENDED = (
    "CLAUDECODE",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "GEMINI_CLI",
    "CURSOR_AGENT",
    "OPENCODE",
    "CI",
)


class Reader(Output, frozen=True):
    """A key that the policy lists as a reader, or a name there that has no key."""

    # For a key that is no signer's, its comment, which proves nothing.
    name: str
    key: str | None
    fingerprint: str | None
    signer: bool
    # Whether the default branch lists it, and whether the worktree's file does.
    landed: bool
    in_worktree: bool
    # Null if it has a problem, and so gets nothing.
    consent: Literal["accepted", "waiting", "declined"] | None
    accepted_at: str | None
    problem: readers.Problem | None


class Readers(Output, frozen=True):
    """What `git receipt readers` shows."""

    readers: tuple[Reader, ...]


def is_usable(key: str) -> bool:
    """Whether age can encrypt to it."""
    from git_receipt.signing import age

    try:
        age.encrypt(b"", [key])
    except ReceiptError:
        return False
    return True


def _describe(
    listed: readers.Listed, landed: bool, in_worktree: bool, answers: Mapping[str, consent.Answer]
) -> Reader:
    name, key, is_signer, problem = listed
    answer = answers.get(key or "")
    if key and not problem and not isinstance(answer, float) and not is_usable(key):
        problem = "unusable-key"
    known = (name, key, reader_keys.fingerprint(key) if key else None, is_signer, landed, in_worktree)
    if problem:
        return Reader(*known, None, None, problem)
    if isinstance(answer, float):
        return Reader(*known, "accepted", canonical.timestamp(answer), None)
    return Reader(*known, "declined" if answer in ("declined", "removed") else "waiting", None, None)


def _by_key(policy: Policy) -> dict[str, readers.Listed]:
    return {reader.key or reader.name: reader for reader in readers.listed(policy)}


def every(repo: Repo) -> list[Reader]:
    """The default branch's readers, and then those that only the worktree's file has."""
    default = consent.policy_at(repo, consent.default_tip(repo))
    landed, local = _by_key(default), _by_key(recording.in_worktree(repo) or Policy())
    answers = consent.answers(repo) if landed or local else {}
    found = [_describe(reader, True, key in local, answers) for key, reader in landed.items()]
    return found + [_describe(local[key], False, True, answers) for key in local if key not in landed]


def _surely_none(repo: Repo) -> bool:
    """Most repositories have no readers, and for them this saves `status` two git commands."""
    remote, path = main_remote(repo), repo.top / FILE if repo.top else None
    if remote is None or (path and path.is_file() and b"readers" in path.read_bytes()):
        return False
    landed = repo.ask("cat-file", "blob", f"refs/remotes/{remote}/HEAD:{FILE}")
    return landed is not None and "readers" not in landed


def waiting(repo: Repo) -> list[Reader]:
    """Those that this person has neither accepted nor declined. None while a policy cannot be read."""
    with suppress(ReceiptError, OSError):
        if not _surely_none(repo):
            return [reader for reader in every(repo) if reader.consent == "waiting"]
    return []


def to_ask_about(repo: Repo) -> list[Reader]:
    """Those that have landed and that this person was never asked about. None if an agent may be the one to answer."""
    landed = [reader for reader in waiting(repo) if reader.landed]
    if not landed or turns.running(repo) or any(os.environ.get(name) for name in _UNATTENDED):
        return []
    answers = consent.answers(repo)
    return [reader for reader in landed if reader.key not in answers]
