"""Works out from a CI job's variables what is under test, and fetches what its checkout lacks."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from git_receipt.errors import GitError, ReceiptError
from git_receipt.git import transport
from git_receipt.git.refs import ZERO
from git_receipt.git.repo import Repo
from git_receipt.policy.branch import Branch

_BASE = "refs/receipt-ci/base"
_DEFAULT = "refs/receipt-ci/default"


class Job(NamedTuple):
    """What a CI job is asked to verify, as its forge describes it."""

    head: str
    # The branch whose policy applies.
    branch: str
    # Where the work starts, if not where it leaves that branch.
    since: str | None = None
    # True if the work is on that branch already, so that its tip cannot be trusted for the policy.
    landed: bool = False
    fork: str | None = None
    # Where the branch is, if `origin` is the fork.
    upstream: str = "origin"
    # The default branch there, which says who is revoked. None leaves it to that repository's HEAD.
    default: str | None = None
    # The pull request's number, if the job is for one.
    number: int | None = None


def _push(head: str, before: str, branch: str | None, default: str) -> Job:
    if head == ZERO:
        raise ReceiptError(
            "this push deletes a branch, so there is nothing to verify", "Skip the job for deletions."
        )
    if branch == default:
        return Job(head, default, None if before == ZERO else before, landed=True, default=default)
    return Job(head, default, default=default)


def _github(env: Mapping[str, str]) -> Job:
    event: Any = msgspec.json.decode(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
    default = event.get("repository", {}).get("default_branch")
    if pull := event.get("pull_request"):
        head, base = pull["head"], pull["base"]
        forked = head["repo"] and head["repo"]["clone_url"] != base["repo"]["clone_url"]
        fork, number = head["repo"]["clone_url"] if forked else None, pull.get("number", event.get("number"))
        return Job(head["sha"], base["ref"], fork=fork, default=default, number=number and int(number))
    if group := event.get("merge_group"):
        return Job(
            group["head_sha"],
            group["base_ref"].removeprefix("refs/heads/"),
            group["base_sha"],
            default=default,
        )
    branch = event["ref"].removeprefix("refs/heads/")
    return _push(event["after"], event["before"], branch, event["repository"]["default_branch"])


def _gitlab(env: Mapping[str, str]) -> Job:
    target = env.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    if not target:
        return _push(
            env["CI_COMMIT_SHA"],
            env["CI_COMMIT_BEFORE_SHA"],
            env.get("CI_COMMIT_BRANCH"),
            env["CI_DEFAULT_BRANCH"],
        )
    # The source's own commit is named apart only when the checkout is a synthetic merge.
    job = Job(
        env.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or env["CI_COMMIT_SHA"],
        target,
        default=env.get("CI_DEFAULT_BRANCH"),
        number=int(env.get("CI_MERGE_REQUEST_IID") or 0) or None,
    )
    source, project = env["CI_MERGE_REQUEST_SOURCE_PROJECT_URL"], env["CI_MERGE_REQUEST_PROJECT_URL"]
    if source == project:
        return job
    if env["CI_PROJECT_URL"] == project:
        return job._replace(fork=f"{source}.git")
    # The pipeline runs in the fork, so its variables name the fork's default branch.
    return job._replace(upstream=f"{project}.git", default=None)


def detect(env: Mapping[str, str]) -> Job:
    """The job that GitHub's or GitLab's variables describe."""
    remedy = (
        "Elsewhere, fetch all history and run `git receipt verify --policy origin/BASE origin/BASE..HEAD`."
    )
    read = _github if env.get("GITHUB_ACTIONS") else _gitlab if env.get("GITLAB_CI") else None
    if read is None:
        raise ReceiptError("this is neither GitHub Actions nor GitLab CI", remedy)
    try:
        job = read(env)
        named = all(re.fullmatch("[0-9a-f]{40}", commit) for commit in (job.head, job.since or ZERO))
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise ReceiptError(
            f"this job is not for a pull request, a merge queue or a push ({error})", remedy
        ) from error
    if not named:
        raise ReceiptError("the job's variables do not name its commits", remedy)
    return job


class Work(NamedTuple):
    """The commits to verify, the revision to take the policy from, and the default branch."""

    revision: str
    policy: str
    default: Branch


def fetch(repo: Repo, job: Job) -> Work:
    """Fetches the history that the checkout lacks, and returns what to verify against which policy."""
    # The search for a receipt's earlier use needs history, so a deeper slice would not do.
    whole = ("--unshallow",) if repo.shallow else ()
    absent = [commit for commit in (job.head, job.since) if commit and (whole or not repo.resolve(commit))]
    base = f"refs/remotes/origin/{job.branch}" if job.upstream == "origin" else _BASE
    source = f"refs/heads/{job.default}" if job.default else "HEAD"
    branches = [f"+refs/heads/{job.branch}:{base}", f"+{source}:{_DEFAULT}"]
    from_origin = [*absent, *branches] if job.upstream == "origin" else absent
    try:
        transport.fetch(repo, "origin", from_origin or ["HEAD"], *whole, filtered=True)
    except GitError as error:
        raise ReceiptError(
            error.cause, "The job needs read access, and a force-push must not have removed its commits."
        ) from error
    if job.upstream != "origin":
        transport.fetch(repo, job.upstream, branches)
    repo.shallow = False
    default = Branch(job.default or "the default branch", repo.commit(_DEFAULT))
    if job.landed:
        revision = f"{job.since}..{job.head}" if job.since else job.head
        return Work(revision, job.since or job.head, default)
    # A tag, or a new branch, can point at work that is on the base already.
    merged = repo.ask("merge-base", "--is-ancestor", job.head, base) is not None
    return Work(job.head if merged else f"{job.since or base}..{job.head}", base, default)
