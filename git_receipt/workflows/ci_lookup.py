"""Asks the job's own forge what its event does not say, or may no longer say truly."""

from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from git_receipt.errors import ReceiptError
from git_receipt.forges.client import Client
from git_receipt.forges.pulls import GITEA_TOKENS, GITHUB_TOKENS, is_gitea

_PAGE_SIZE = 100
# Past this many pages of open pull requests the job gives no verdict.
_MAX_PAGES = 100


class Unanswered(ReceiptError):
    """The forge's API gave no usable answer."""


class Pull(NamedTuple):
    """A pull or merge request as it is now."""

    number: int
    head: str
    base: str
    # The fork's URL, if the work comes from one that still exists.
    fork: str | None


class _Repository(msgspec.Struct):
    clone_url: str = ""


class _End(msgspec.Struct):
    ref: str = ""
    sha: str = ""
    repo: _Repository | None = None


class _PullRequest(msgspec.Struct):
    head: _End
    base: _End
    number: int = 0

    def pull(self) -> Pull:
        """The facts that a job needs."""
        fork = self.head.repo.clone_url if self.head.repo and self.head.repo != self.base.repo else None
        return Pull(self.number, self.head.sha, self.base.ref, fork)


class _MergeRequest(msgspec.Struct):
    target_branch: str
    target_project_id: int | None = None
    source_project_id: int | None = None


class _Project(msgspec.Struct):
    http_url_to_repo: str


def is_available(env: Mapping[str, str]) -> bool:
    """Whether the job's variables name an API."""
    return bool(env.get("GITHUB_API_URL" if env.get("GITHUB_ACTIONS") else "CI_API_V4_URL"))


def _client(env: Mapping[str, str]) -> Client:
    """A client under the API's path for repositories. A public repository needs no token."""
    if env.get("GITHUB_ACTIONS"):
        root = f"{env['GITHUB_API_URL'].rstrip('/')}/repos/{env['GITHUB_REPOSITORY']}"
        names, scheme = (GITEA_TOKENS, "token ") if is_gitea(env) else (GITHUB_TOKENS, "Bearer ")
        choices = [(name, "Authorization", scheme) for name in names]
    else:
        root = f"{env['CI_API_V4_URL'].rstrip('/')}/projects"
        choices = [("GITLAB_TOKEN", "PRIVATE-TOKEN", ""), ("CI_JOB_TOKEN", "JOB-TOKEN", "")]
    for variable, header, scheme in choices:
        if token := env.get(variable, "").strip():
            return Client(root, token, {header: scheme + token})
    return Client(root, "no-token", {})


def _get(env: Mapping[str, str], path: str, kind: Any) -> Any:
    remedy = "Give the job a token that can read pull requests, and run it again."
    try:
        client = _client(env)
        return msgspec.convert(client.call("GET", f"{client.root}/{path}"), kind)
    except ReceiptError as error:
        raise Unanswered(f"the forge did not describe the pull request: {error.cause}", remedy) from error
    except (KeyError, ValueError) as error:
        raise Unanswered("the forge did not describe the pull request as its API says", remedy) from error


def with_head(env: Mapping[str, str], commit: str) -> list[Pull]:
    """GitHub's open pull requests whose head is this commit. A `workflow_run` event lists none for a fork."""
    found = []
    for page in range(1, _MAX_PAGES + 1):
        listed = _get(env, f"pulls?state=open&per_page={_PAGE_SIZE}&page={page}", list[_PullRequest])
        found += [each.pull() for each in listed if each.head.sha == commit]
        if len(listed) < _PAGE_SIZE:
            return found
    raise Unanswered("there are too many open pull requests to search", "Close some, and run the job again.")


def base_now(env: Mapping[str, str], number: int) -> str:
    """The branch that this pull or merge request targets now."""
    if env.get("GITHUB_ACTIONS"):
        return str(_get(env, f"pulls/{number}", _PullRequest).base.ref)
    listed = env.get("CI_OPEN_MERGE_REQUESTS", "").partition("!")[0]
    project = quote(env.get("CI_MERGE_REQUEST_PROJECT_ID") or listed, safe="")
    return str(_get(env, f"{project}/merge_requests/{number}", _MergeRequest).target_branch)


def merged_forks(env: Mapping[str, str], commit: str) -> list[str]:
    """The URLs of the forks whose pull requests brought this commit."""
    if not env.get("GITHUB_ACTIONS"):
        path = f"{env.get('CI_PROJECT_ID')}/repository/commits/{commit}/merge_requests"
        forks = {
            each.source_project_id
            for each in _get(env, path, list[_MergeRequest])
            if each.source_project_id not in (None, each.target_project_id)
        }
        return [_get(env, str(fork), _Project).http_url_to_repo for fork in forks]
    if is_gitea(env):
        pulls = [_get(env, f"commits/{commit}/pull", _PullRequest)]
    else:
        pulls = _get(env, f"commits/{commit}/pulls", list[_PullRequest])
    return [fork for each in pulls if (fork := each.pull().fork)]
