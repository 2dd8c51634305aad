"""Which revisions a request may name: branches, tags and commit ids, and never an option, a file or a reflog."""

import re
from collections.abc import Mapping
from http import HTTPStatus

from starlette.convertors import PathConvertor, register_url_convertor

from git_receipt.errors import ReceiptError
from git_receipt.git.repo import Repo
from git_receipt.match.clone import Clone
from git_receipt.server.errors import HttpError, blamed_on_request
from git_receipt.workflows import verify

# Each commit is verified while the client waits. A longer range is refused.
MOST_COMMITS = 1000
_REVISION = re.compile(
    r"(?P<name>[^-~^:?*\[\\\x00-\x20\x7f][^~^:?*\[\\\x00-\x20\x7f]{0,500})([~^][0-9]{0,6}){0,20}"
)
_COMMIT_ID = re.compile("[0-9a-fA-F]{4,40}")
# Where git looks for a name, from gitrevisions(7).
_PLACES = ("{}", "refs/{}", "refs/tags/{}", "refs/heads/{}", "refs/remotes/{}", "refs/remotes/{}/HEAD")
# These hold uncommitted work and raw evidence, which are not the project's history.
_HIDDEN_REFS = ("refs/stash", "refs/notes/*", "refs/receipt*")


def check(repo: Repo, refs: Mapping[str, str], revision: str) -> None:
    """Raises HttpError unless `REV`, or each end of `A..B`, is a commit in the history of a branch or a tag."""
    ends = revision.split("..")
    if len(ends) > 2 or "..." in revision or "@{" in revision:
        raise _malformed(revision)
    for end in ends:
        found = _REVISION.fullmatch(end or "HEAD")
        if found is None:
            raise _malformed(revision)
        name = found["name"]
        is_known = (
            name == "HEAD" or _COMMIT_ID.fullmatch(name) or any(p.format(name) in refs for p in _PLACES)
        )
        commit = repo.resolve(found[0]) if is_known else None
        if commit is None and is_known:
            raise absent(repo, found[0], HTTPStatus.NOT_FOUND)
        if commit is None or not _is_in_history(repo, commit):
            raise HttpError(
                HTTPStatus.NOT_FOUND,
                f"{found[0]} is on no branch or tag here",
                "Check the name, or wait until the server's clone has it.",
            )


def _malformed(revision: str) -> HttpError:
    return HttpError(
        HTTPStatus.BAD_REQUEST,
        f"{revision[:100]} is not a revision that the server takes",
        "Give a branch, a tag or a commit id, with ~N or ^N if needed, or a range A..B of those.",
    )


def _is_in_history(repo: Repo, commit: str) -> bool:
    hidden = [f"--exclude={pattern}" for pattern in _HIDDEN_REFS]
    return not repo.lines("rev-list", "-n1", commit, "--not", *hidden, "--all", "--")


def absent(repo: Repo, revision: str, status: int) -> ReceiptError:
    """The error for a commit that is not here. A shallow clone cannot tell whether it exists."""
    if repo.shallow:
        return HttpError(
            HTTPStatus.SERVICE_UNAVAILABLE,
            f"this clone is shallow and lacks {revision}",
            "Run `git fetch --unshallow`.",
        )
    return HttpError(
        status, f"{revision} is not a commit here", "Check the name, or wait until the server's clone has it."
    )


def check_size(clone: Clone, revision: str) -> None:
    """Raises HttpError if a range, or all that a merge brings in, is empty or too long to verify."""
    with blamed_on_request(HTTPStatus.UNPROCESSABLE_ENTITY):
        count = len(verify.commits_of(clone, revision))
    if count > MOST_COMMITS:
        raise HttpError(
            HTTPStatus.UNPROCESSABLE_ENTITY,
            f"{revision} holds {count} commits, and the server verifies at most {MOST_COMMITS} at once",
            "Ask for a shorter range, or run `git receipt verify` in a clone.",
        )


class _WholePath(PathConvertor):
    """Starlette's own `path` matches an empty name, and drops a newline at the end."""

    regex = r"[\s\S]+"


register_url_convertor("whole", _WholePath())
