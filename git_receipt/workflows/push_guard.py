"""Refuses a `git push` that would send the receipt refs as they are, or delete the remote's.

This clone's refs hold the receipts of all its work, also of what was amended away or never pushed.
"""

import shlex

from git_receipt.errors import GitError, Refused
from git_receipt.git import pushing
from git_receipt.git.pushing import Push, Update
from git_receipt.git.refs import ZERO
from git_receipt.git.repo import Repo
from git_receipt.git.transport import without_credentials
from git_receipt.store import layout

_BRANCHES_AND_TAGS = ("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")


def _touches_receipts(update: Update) -> bool:
    return layout.holds_receipts(update.local_ref) or layout.holds_receipts(update.remote_ref)


def check(repo: Repo, push: Push | None, remote: str, updates: list[Update]) -> None:
    """Raises Refused, with the command that does what was meant, unless the push leaves receipts alone."""
    mirror = repo.flag(f"remote.{remote}.mirror") or (push is not None and push.has_option("--mirror"))
    prune = push is not None and push.has_option("--prune")
    if (mirror or prune) and not any(map(_touches_receipts, updates)):
        # Git does not tell the hook what these delete.
        try:
            if push is None:
                raise GitError("cannot tell what this push would do")
            updates = pushing.updates(repo, push)
        except GitError as error:
            remedy = _remedy(repo, push, remote, updates, mirror)
            raise Refused(
                f"refused, since it may delete the remote's receipts: {error.cause}", remedy
            ) from error
    harmful = list(filter(_touches_receipts, updates))
    if not harmful:
        return
    if all(update.new == ZERO for update in harmful):
        harm = f"delete the remote's receipts ({harmful[0].remote_ref})"
    else:
        harm = "send this clone's receipt refs whole, and they tell of work that was never pushed"
    raise Refused(f"refused: this push would {harm}", _remedy(repo, push, remote, updates, mirror))


def _remedy(repo: Repo, push: Push | None, remote: str, updates: list[Update], mirror: bool) -> str:
    name = without_credentials(remote)
    publish = f"`{shlex.join(['git', 'receipt', 'push', name])}`"
    if mirror:
        setting = ["-c", f"remote.{name}.mirror=false"] if repo.flag(f"remote.{remote}.mirror") else []
        command = shlex.join(["git", *setting, "push", "--force", "--prune", name, *_BRANCHES_AND_TAGS])
        return f"To mirror the branches and tags, run `{command}`. Then {publish} sends their receipts."
    others = [update for update in updates if not _touches_receipts(update)]
    if others:
        force = ["--force"] if push and push.force else []
        command = shlex.join(["git", "push", *force, name, *map(_refspec, others)])
        return (
            f"To push the rest, run `{command}`. Then {publish} sends the receipts of commits that are there."
        )
    if all(update.new == ZERO for update in updates):
        return "To take a receipt back, run `git receipt forget ID`. To delete those refs, add --no-verify."
    return f"Run {publish}, which sends the receipts of commits that are there."


def _refspec(update: Update) -> str:
    return f":{update.remote_ref}" if update.new == ZERO else f"{update.local_ref}:{update.remote_ref}"
