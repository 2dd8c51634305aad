"""GitHub, GitLab and Gitea on loopback, as their API descriptions give the routes for comments."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

TOKEN = "t0k3n-of-the-job"
STRANGER = {"id": 7, "login": "stranger"}


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: object


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def date_time_string(self, timestamp=None):
        return super().date_time_string(self.server.forge.clock)

    def answer(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, dict(self.headers), json.loads(raw or "null"))
        status, body, *headers = self.server.forge.answer(request)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(*headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer


class Forge:
    """Pull request 1 of team/app. `intercept` sees each request first, and may answer it."""

    author_field, edit_method, page_size, limit = "user", "PATCH", 100, 65_536
    pull, listing = "/repos/team/app/pulls/1", "/repos/team/app/issues/1/comments"
    single = "/repos/team/app/issues/comments"

    def __init__(self):
        self.head, self.base = "a" * 40, "main"
        self.comments, self.requests, self.read_only = [], [], False
        self.clock = None
        self.intercept = lambda request: None
        self._ids = count(1000)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.forge = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def bodies(self):
        return [comment["body"] for comment in self.comments]

    @property
    def writes(self):
        return [r.method for r in self.requests if r.method != "GET" and not r.path.endswith("graphql")]

    def add(self, body, author=None):
        comment = {"id": next(self._ids), "body": body.strip(), self.author_field: author or self.account}
        self.comments.append(comment)
        return comment

    def tip(self):
        return {"head": {"sha": self.head}, "base": {"ref": self.base}}

    def who(self, path):
        return (200, self.account) if path == f"{self.prefix}/user" else None

    def answer(self, request):
        self.requests.append(request)
        if answer := self.intercept(request):
            return answer
        if self.credential not in request.headers.items():
            return 401, {"message": "Bad credentials"}
        address = urlsplit(request.path)
        if answer := self.who(address.path):
            return answer
        if request.method != "GET" and self.read_only:
            return 403, {"message": "Resource not accessible by integration"}
        if request.body and len(request.body["body"]) > self.limit:
            return 422, {"message": "Validation Failed"}
        if (request.method, address.path) == ("GET", self.prefix + self.pull):
            return 200, self.tip()
        if (request.method, address.path) == ("GET", self.prefix + self.listing):
            return self._page(address)
        if (request.method, address.path) == ("POST", self.prefix + self.listing):
            return 201, self.add(request.body["body"])
        match = re.fullmatch(rf"{self.prefix}{self.single}/(\d+)", address.path)
        # As a maintainer's token may, this one can change anyone's comment.
        for comment in self.comments:
            if match and comment["id"] == int(match[1]) and request.method == "DELETE":
                self.comments.remove(comment)
                return 204, b""
            if match and comment["id"] == int(match[1]) and request.method == self.edit_method:
                comment["body"] = request.body["body"].strip()
                return 200, comment
        return 404, {"message": "Not Found"}

    def _page(self, address):
        if self.page_size is None:
            return 200, self.comments
        page = int(parse_qs(address.query).get("page", ["1"])[0])
        end, headers = page * self.page_size, {}
        if end < len(self.comments):
            headers["Link"] = f'<{self.url}{address.path}?per_page=100&page={page + 1}>; rel="next"'
        return 200, self.comments[end - self.page_size : end], headers

    @property
    def env(self):
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.url + self.prefix,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": "team/app",
            "GITHUB_TOKEN": TOKEN,
        }


class GitHub(Forge):
    prefix, credential, files = "/api/v3", ("Authorization", f"Bearer {TOKEN}"), "team/app/blob"

    def __init__(self):
        super().__init__()
        self.account = {"id": 41898282, "login": "github-actions[bot]"}

    def who(self, path):
        if path == "/api/graphql":
            return 200, {"data": {"viewer": {"login": self.account["login"]}}}
        if path == "/api/v3/user" and self.account["login"].endswith("[bot]"):
            return 403, {"message": "Resource not accessible by integration"}
        return super().who(path)


class Gitea(Forge):
    prefix, credential, files = "/api/v1", ("Authorization", f"token {TOKEN}"), "team/app/src/commit"
    page_size = None

    def __init__(self):
        super().__init__()
        self.account = {"id": -2, "login": "gitea-actions"}

    @property
    def env(self):
        return super().env | {"GITEA_ACTIONS": "true"}


class GitLab(Forge):
    prefix, credential, files = "/api/v4", ("PRIVATE-TOKEN", TOKEN), "team/app/-/blob"
    author_field, edit_method, limit = "author", "PUT", 1_000_000
    pull = "/projects/5/merge_requests/1"
    listing = single = f"{pull}/notes"

    def __init__(self):
        super().__init__()
        self.account = {"id": 90, "username": "project_5_bot"}

    def tip(self):
        return {"sha": self.head, "target_branch": self.base}

    @property
    def env(self):
        project = f"{self.url}/team/app"
        return {
            "GITLAB_CI": "true",
            "GITLAB_TOKEN": TOKEN,
            "CI_API_V4_URL": self.url + self.prefix,
            "CI_COMMIT_SHA": self.head,
            "CI_DEFAULT_BRANCH": "main",
            "CI_PROJECT_ID": "5",
            "CI_PROJECT_URL": project,
            "CI_MERGE_REQUEST_IID": "1",
            "CI_MERGE_REQUEST_PROJECT_ID": "5",
            "CI_MERGE_REQUEST_PROJECT_URL": project,
            "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "5",
            "CI_MERGE_REQUEST_SOURCE_PROJECT_URL": project,
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": self.base,
        }
