"""Works out from a CI job's variables what is under test, and fetches what its checkout lacks."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from git_receipt.errors import GitError, ReceiptError
from git_receipt.forges.pulls import is_gitea
from git_receipt.git import transport
from git_receipt.git.refs import ZERO
from git_receipt.git.repo import Repo
from git_receipt.policy.branch import Branch
from git_receipt.workflows import ci_lookup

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
    # The pull or merge request, if the job is for one.
    number: int | None = None
    # The bases of other open pull requests with the same head. A status belongs to the commit, so they share it.
    other_branches: tuple[str, ...] = ()


def _push(head: str, before: str, branch: str | None, default: str) -> Job:
    if head == ZERO:
        raise ReceiptError(
            "this push deletes a branch, so there is nothing to verify", "Skip the job for deletions."
        )
    if branch == default:
        return Job(head, default, None if before == ZERO else before, landed=True, default=default)
    return Job(head, default, default=default)


def _workflow_run(env: Mapping[str, str], run: Any, default: str | None) -> Job:
    head = run["head_sha"]
    if run["event"] == "merge_group":
        entry = re.fullmatch(r"gh-readonly-queue/(.+)/pr-\d+-[0-9a-f]+", run["head_branch"])
        if entry is None:
            raise ValueError("the merge queue's branch does not name its base")
        return Job(head, entry[1], default=default)
    if run["event"] != "pull_request":
        raise ValueError(f"it follows a run for {run['event']}")
    pulls = ci_lookup.with_head(env, head)
    if not pulls:
        raise ReceiptError(
            f"no open pull request has {head[:7]} as its head", "A newer push has a run of its own."
        )
    # Anyone can open a pull request with the same commit, so the run's own comes first.
    source = run.get("head_repository") or {}
    fork = None if source.get("full_name") == env["GITHUB_REPOSITORY"] else f"{source.get('html_url')}.git"
    pull = min(pulls, key=lambda each: (each.fork != fork, each.number))
    others = tuple(sorted({each.base for each in pulls} - {pull.base}))
    return Job(head, pull.base, fork=pull.fork, default=default, number=pull.number, other_branches=others)


def _github(env: Mapping[str, str]) -> Job:
    event: Any = msgspec.json.decode(Path(env["GITHUB_EVENT_PATH"]).read_bytes())
    default = event.get("repository", {}).get("default_branch")
    if run := event.get("workflow_run"):
        return _workflow_run(env, run, default)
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
        job = _push(
            env["CI_COMMIT_SHA"],
            env["CI_COMMIT_BEFORE_SHA"],
            env.get("CI_COMMIT_BRANCH"),
            env["CI_DEFAULT_BRANCH"],
        )
        # A project with no merge request pipelines merges on the strength of this one.
        project, _, number = env.get("CI_OPEN_MERGE_REQUESTS", "").partition(",")[0].partition("!")
        is_ours = project == env.get("CI_PROJECT_PATH") and not job.landed
        return job._replace(number=int(number)) if is_ours else job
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
        raise ReceiptError("this is not a job of GitHub, GitLab, Gitea or Forgejo", remedy)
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


def with_current_base(job: Job, env: Mapping[str, str], warn: Callable[[str], None]) -> Job:
    """The job with the base that its pull request has now. A job that is run again still gets its old event."""
    is_rerun = env.get("GITHUB_RUN_ATTEMPT", "1") not in ("", "1")
    # GitLab and Gitea do not always say whether a job has run before.
    may_be_stale = is_rerun or is_gitea(env) or not env.get("GITHUB_ACTIONS")
    if job.number is None or not may_be_stale or not ci_lookup.is_available(env):
        return job
    try:
        return job._replace(branch=ci_lookup.base_now(env, job.number))
    except ci_lookup.Unanswered as error:
        if is_rerun:
            raise
        warn(f"{error.cause}; taking {job.branch} as its base")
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
