"""A pull request's head and comments, in each forge's API."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

from git_receipt.errors import ReceiptError
from git_receipt.forges.client import Absent, Client, Denied

# The variables that may hold the job's token, in the order that they are tried.
GITHUB_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
GITEA_TOKENS = ("GITEA_TOKEN", "FORGEJO_TOKEN", "GITHUB_TOKEN")


class Comment(NamedTuple):
    """A comment on a pull request. Later ones have higher ids."""

    id: int
    author: str
    body: str


def is_gitea(env: Mapping[str, str]) -> bool:
    """Whether the job runs on Gitea or Forgejo, whose runners set GitHub's variables too."""
    return bool(env.get("GITEA_ACTIONS") or env.get("FORGEJO_ACTIONS"))


def _token(env: Mapping[str, str], names: Sequence[str], remedy: str) -> str:
    for name in names:
        if token := env.get(name, "").strip():
            return token
    raise ReceiptError(f"{' or '.join(names)} is not set", remedy)


def _variable(env: Mapping[str, str], name: str) -> str:
    if not env.get(name):
        raise ReceiptError(f"{name} is not set")
    return env[name].rstrip("/")


class Pull(ABC):
    """A pull request. Every address comes from the job's variables, and none from the event."""

    client: Client
    # The page of a commit's file is at `{files}/COMMIT/PATH`.
    files: str
    # What to do about a token that may not comment.
    permission: str
    _comments: str
    _edits: str
    _edit_method = "PATCH"
    _list_query = "?per_page=100"

    @abstractmethod
    def tip(self) -> tuple[str, str]:
        """The head commit and the base branch that it has now."""

    @abstractmethod
    def account(self) -> str:
        """The author that the token's comments have."""

    @abstractmethod
    def _author(self, comment: Any) -> str: ...

    def _comment(self, fields: Any) -> Comment:
        return Comment(int(fields["id"]), self._author(fields), fields.get("body") or "")

    def comments(self) -> list[Comment]:
        """Every comment, oldest first."""
        return sorted(set(map(self._comment, self.client.items(self._comments + self._list_query))))

    def add(self, body: str, before: Callable[[], None]) -> Comment:
        """Posts a comment, unless `before` raises."""
        return self._comment(self.client.call("POST", self._comments, {"body": body}, before))

    def edit(self, comment: Comment, body: str, before: Callable[[], None]) -> None:
        """Replaces a comment's text, unless `before` raises."""
        self.client.call(self._edit_method, f"{self._edits}/{comment.id}", {"body": body}, before)

    def delete(self, comment: Comment) -> None:
        """Deletes a comment, if another job has not done so."""
        with suppress(Absent):
            self.client.call("DELETE", f"{self._edits}/{comment.id}")


class _GitHubLike(Pull):
    """The routes that Gitea has in common with GitHub."""

    def __init__(self, client: Client, env: Mapping[str, str], number: int, files: str) -> None:
        name = quote(_variable(env, "GITHUB_REPOSITORY"))
        self.client = client
        self.files = f"{_variable(env, 'GITHUB_SERVER_URL')}/{name}/{files}"
        self._pull = f"{client.root}/repos/{name}/pulls/{number}"
        self._comments = f"{client.root}/repos/{name}/issues/{number}/comments"
        self._edits = f"{client.root}/repos/{name}/issues/comments"

    def tip(self) -> tuple[str, str]:
        pull = self.client.call("GET", self._pull)
        return pull["head"]["sha"], pull["base"]["ref"]


class _GitHub(_GitHubLike):
    permission = "The job needs `pull-requests: write`, which a fork's `pull_request` job never has."

    def __init__(self, env: Mapping[str, str], number: int) -> None:
        token = _token(env, GITHUB_TOKENS, "Pass the job's token in the step's `env`.")
        headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        super().__init__(Client(_variable(env, "GITHUB_API_URL"), token, headers), env, number, "blob")

    def _author(self, comment: Any) -> str:
        # A deleted account's comment has no user.
        return str((comment["user"] or {}).get("login"))

    def account(self) -> str:
        with suppress(Denied, Absent):
            return str(self.client.call("GET", f"{self.client.root}/user")["login"])
        # An app's token, as the job's own is, may ask who it is only through GraphQL.
        with suppress(ReceiptError, LookupError, TypeError):
            url = f"{self.client.root.removesuffix('/v3')}/graphql"
            login: str = self.client.call("POST", url, {"query": "{viewer{login}}"})["data"]["viewer"][
                "login"
            ]
            return login.removesuffix("[bot]") + "[bot]"
        return "github-actions[bot]"


class _Gitea(_GitHubLike):
    permission = (
        "Use the job's own token, or one with the scopes `write:issue`, `read:repository` and `read:user`."
    )
    _list_query = ""
    # The jobs' own account has this id on Gitea and on Forgejo, under different names.
    _ACTIONS_USER = "-2"

    def __init__(self, env: Mapping[str, str], number: int) -> None:
        token = _token(env, GITEA_TOKENS, "Pass the job's token in the step's `env`.")
        root = env.get("GITHUB_API_URL") or f"{_variable(env, 'GITHUB_SERVER_URL')}/api/v1"
        super().__init__(Client(root, token, {"Authorization": f"token {token}"}), env, number, "src/commit")

    def _author(self, comment: Any) -> str:
        return str((comment["user"] or {}).get("id"))

    def account(self) -> str:
        with suppress(Denied, Absent):
            return str(self.client.call("GET", f"{self.client.root}/user")["id"])
        return self._ACTIONS_USER


class _GitLab(Pull):
    permission = (
        "Set GITLAB_TOKEN to a token with the `api` scope and the Reporter role; CI_JOB_TOKEN cannot comment."
    )
    _edit_method = "PUT"
    # Oldest first, so that a note which arrives meanwhile does not shift the pages.
    _list_query = "?per_page=100&order_by=created_at&sort=asc"

    def __init__(self, env: Mapping[str, str], number: int) -> None:
        token = _token(env, ["GITLAB_TOKEN"], self.permission)
        self.client = Client(_variable(env, "CI_API_V4_URL"), token, {"PRIVATE-TOKEN": token})
        # A branch pipeline has only its own project's variables.
        prefix = "CI_MERGE_REQUEST" if env.get("CI_MERGE_REQUEST_IID") else "CI"
        self.files = f"{_variable(env, f'{prefix}_PROJECT_URL')}/-/blob"
        project = quote(_variable(env, f"{prefix}_PROJECT_ID"), safe="")
        self._pull = f"{self.client.root}/projects/{project}/merge_requests/{number}"
        self._comments = self._edits = f"{self._pull}/notes"

    def _author(self, comment: Any) -> str:
        return str((comment["author"] or {}).get("id"))

    def tip(self) -> tuple[str, str]:
        pull = self.client.call("GET", self._pull)
        return pull["sha"], pull["target_branch"]

    def account(self) -> str:
        return str(self.client.call("GET", f"{self.client.root}/user")["id"])


def of(env: Mapping[str, str], number: int) -> Pull:
    """The pull request with this number, on the forge that runs the job."""
    if is_gitea(env):
        return _Gitea(env, number)
    if env.get("GITHUB_ACTIONS"):
        return _GitHub(env, number)
    return _GitLab(env, number)
