"""The readers' keys that this person has accepted for this repository. No detail is kept for, or sent to, any other.

A repository is its main remote's URL together with its first commit, since a URL can pass to another project.
The answers are in the person's own folder, where all their clones find them. A clone with no remote holds its own.
"""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Literal

from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.policy import branch, readers
from git_receipt.policy.model import FILE, Policy, parse
from git_receipt.record import enrolment
from git_receipt.signing import keys
from git_receipt.store import files

# A number is when the key was accepted. "asked" is a question that got no yes, and "removed" is the person's own
# edit that has yet to land. Every answer but "declined" ends when the key leaves the default branch.
Answer = float | Literal["declined", "asked", "removed"]


def _shared() -> Path:
    return keys.home() / "readers"


def _in_clone(repo: Repo) -> Path:
    return files.state_dir(repo) / "readers.json"


def _first_commit(repo: Repo) -> str:
    """Looked for once in each clone. One with no commit yet gets a random name, which no other shares."""
    note = files.state_dir(repo) / "first-commit.json"
    if found := files.load(note, str):
        return found
    found = repo.ask("rev-list", "--first-parent", "--max-parents=0", "HEAD", "--") or os.urandom(20).hex()
    # An agent's sandbox may forbid it.
    with suppress(OSError):
        files.save(note, found)
    return found


def _load(path: Path) -> dict[str, Answer]:
    return files.load(path, dict[str, Answer]) or {}


def _path(repo: Repo) -> Path:
    """Where the answers are. Those from before the clone had a remote are moved there."""
    folder, own = enrolment.folder(repo), _in_clone(repo)
    if folder is None:
        return own
    path = _shared() / folder.name / f"{_first_commit(repo)}.json"
    if own.exists():
        shared = _load(path)
        declined = {key: answer for key, answer in shared.items() if answer == "declined"}
        files.save(path, shared | _load(own) | declined)
        own.unlink(missing_ok=True)
    return path


def _every_path(repo: Repo) -> list[Path]:
    """A shallow clone has another first commit, and a withdrawal must reach it too."""
    path = _path(repo)
    if path == _in_clone(repo):
        return [path]
    return list({path, *(path.parent / name for name in files.names(path.parent))})


def default_tip(repo: Repo) -> str | None:
    """The default branch's tip, as far as this clone knows it."""
    if not repo.remotes:
        default = branch.local(repo)
    elif branch.copies(repo):
        # A push or a verdict has fetched it, and that copy may be newer than the tracking branch.
        default = branch.default(repo)
    else:
        default = branch.guess(repo)
    return default.tip if default else None


def policy_at(repo: Repo, commit: str | None) -> Policy:
    """The commit's policy, or an empty one. It asks git, since `status` has no time to load libgit2."""
    text = repo.ask("cat-file", "blob", f"{commit}:{FILE}") if commit else None
    return parse(os.fsencode(text or ""), f"the default branch's {FILE}")


def _departed(repo: Repo, given: dict[str, Answer]) -> set[str]:
    """Ends the answers for keys that the default branch has dropped after this clone saw them there, even if they are back."""
    path, tip = files.state_dir(repo) / "readers-seen.json", default_tip(repo)
    last = files.load(path, tuple[str, dict[str, Answer], list[str]])
    if tip is None or (last and last[:2] == (tip, given)):
        return set()
    listed = readers.keys(policy_at(repo, tip)).keys() & given.keys()
    gone: set[str] = set()
    if last:
        last_tip, last_given, last_listed = last
        # Another answer was given after that, perhaps in a clone that had seen the key come back.
        seen = {key for key in last_listed if given.get(key) == last_given[key]}
        gone = seen - listed
        edits = repo.ask("rev-list", "--first-parent", f"{last_tip}..{tip}", "--", f":/{FILE}") or ""
        for commit in edits.split():
            # A typo that has been mended removed nobody.
            with suppress(ReceiptError):
                gone |= seen - readers.keys(policy_at(repo, commit)).keys()
    # First, so that a crash between the two writes cannot leave the consent standing.
    withdraw(repo, gone)
    files.save(path, (tip, given, sorted(listed - gone)), sync=False)
    return gone


def _times(given: dict[str, Answer]) -> dict[str, float]:
    return {key: answer for key, answer in given.items() if not isinstance(answer, str)}


def answers(repo: Repo) -> dict[str, Answer]:
    """What this person has said of each key. It runs no git command if they never answered in any repository."""
    if not (_shared().exists() or _in_clone(repo).exists()):
        return {}
    given = _load(_path(repo))
    gone: set[str] = set()
    ending: dict[str, Answer] = {key: answer for key, answer in given.items() if answer != "declined"}
    if ending:
        # A typo in the policy, or a read-only clone, puts this off until the next call.
        with suppress(ReceiptError, OSError):
            gone = _departed(repo, ending)
    return {key: answer for key, answer in given.items() if key not in gone}


def accepted(repo: Repo) -> dict[str, float]:
    """When each key was accepted. It is quick where there are none."""
    return _times(answers(repo))


def accept(repo: Repo, wanted: Collection[str]) -> None:
    """Accepts these keys from now on. One that is accepted already keeps its time."""
    given = answers(repo)
    files.save(_path(repo), given | dict.fromkeys(wanted, time.time()) | _times(given))
    # This notes which of them the default branch lists now.
    answers(repo)


def note_asked(repo: Repo, wanted: Collection[str]) -> None:
    """These keys go on waiting, and no push or `install` asks about them again."""
    asked: dict[str, Answer] = dict.fromkeys(wanted, "asked")
    files.save(_path(repo), asked | answers(repo))


def _refuse(repo: Repo, wanted: Collection[str], answer: Answer) -> None:
    for path in _every_path(repo):
        files.save(path, _load(path) | dict.fromkeys(wanted, answer))


def decline(repo: Repo, wanted: Collection[str]) -> None:
    """These keys get nothing more from any clone, and no longer wait."""
    _refuse(repo, wanted, "declined")


def note_removed(repo: Repo, wanted: Collection[str]) -> None:
    """As `decline`, until the default branch has dropped them. So no later `accept` takes them in unnamed."""
    given = answers(repo)
    _refuse(repo, [key for key in wanted if given.get(key) != "declined"], "removed")
    # This notes that the default branch lists them now.
    answers(repo)


def withdraw(repo: Repo, wanted: Collection[str] | None = None) -> bool:
    """Makes these keys, or all, wait again in every clone, unless they are declined. False if none was accepted."""
    was_accepted = False
    for path in _every_path(repo):
        given = _load(path)
        ended = {key for key in given if given[key] != "declined" and (wanted is None or key in wanted)}
        if ended:
            files.save(path, {key: answer for key, answer in given.items() if key not in ended})
            was_accepted |= not ended.isdisjoint(_times(given))
    return was_accepted
