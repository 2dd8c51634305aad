"""`serve` gives the command's verdicts over HTTP, writes nothing, and shows private text only for the token."""

import base64
import http.client
import json
import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import jsonschema
import openapi_spec_validator
import pytest
from agent import Claude
from world import POLICY, ROOT, World

from git_receipt.errors import GitError
from git_receipt.policy.model import Gate, Policy, Signer
from git_receipt.policy.source import Current
from git_receipt.server import cache, errors, guards, revisions, state

TOKEN = "0123456789abcdef-token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
DESCRIPTION = json.loads((ROOT / "docs/openapi.json").read_text())
PAGES = ["/", "/commits/HEAD", "/files", "/files?path=new.py", "/why?path=new.py&line=1", "/stats"]


class Client:
    def __init__(self, url, world):
        self.address, self.world = (urlsplit(url).hostname, urlsplit(url).port), world

    def ask(self, path, body=None, headers=None, method=None):
        """Every answer is held against the OpenAPI description, and searched for this machine's paths."""
        method = method or ("GET" if body is None else "POST")
        connection = http.client.HTTPConnection(*self.address, timeout=120)
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        assert str(self.world.root) not in response.text and "Traceback" not in response.text
        assert response.status != 500, path
        assert response.headers["Cache-Control"] == "no-store"
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
        name = "/v1/commits/{rev}" if path.startswith("/v1/commits/") else path
        if operation := DESCRIPTION["paths"].get(name, {}).get(method.lower()):
            content = operation["responses"][str(response.status)]["content"]
            schema = content[response.headers["Content-Type"]]["schema"]
            response.json = json.loads(response.text)
            jsonschema.Draft202012Validator(DESCRIPTION | schema).validate(response.json)
        return response

    def block(self, text):
        return self.ask("/v1/verify-receipt", json.dumps({"block": text}))

    def verdict(self, rev, status=200):
        response = self.ask(f"/v1/commits/{quote(rev)}")
        assert response.status == status, (rev, response.text)
        return response.json

    def raw(self, data):
        connection = socket.create_connection(self.address, timeout=120)
        connection.sendall(data)
        return connection


@contextmanager
def serving(checkout, *options, stop=signal.SIGINT, **env):
    command = [Path(sys.executable).with_name("git-receipt"), "serve", "--port", "0", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=checkout.path, env=checkout.env | env, **pipes) as process:
        try:
            url = process.stdout.readline()
            assert re.fullmatch(r"http://127\.0\.0\.[12]:\d+/\n", url), process.stderr.read()
            yield Client(url, checkout.world)
            process.send_signal(stop)
            out, err = process.communicate(timeout=60)
            assert (process.returncode, out) == (0, "")
            assert "Traceback" not in err and "internal error" not in err, err
        finally:
            process.kill()


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """An agent's commit on main, a branch with a commit that no session saw, and a server on a mirror."""
    world = World(tmp_path_factory.mktemp("serve"))
    ana = world.project()
    key = world.root / "reader"
    ana.sh(
        f"""ssh-keygen -q -t ed25519 -N '' -f {key}; git receipt readers add {key}.pub
        git commit -qam readers; git push -q; git receipt install claude; git receipt readers accept --yes"""
    )
    Claude(ana).prompt("SECRET-PROMPT").write("new.py", "one\ntwo\n").bash("echo SECRET-COMMAND").stop().end()
    ana.commit("retry")
    ana.push()
    other = world.clone("other")
    other.sh("git checkout -qb topic/plain; echo x >> a.txt; git commit -qam plain; git push -q origin HEAD")
    mirror = world.clone(options="--mirror")
    before = files(mirror.path)
    with serving(mirror) as client:
        block = ana.sh("git receipt show --format block")
        yield SimpleNamespace(world=world, ana=ana, client=client, block=block, key=key)
    assert files(mirror.path) == before


def test_verdicts_are_the_commands(story):
    server = story.world.server
    altered = story.block.replace("pass verified", "pass partial")
    for text, code in ((story.block, 0), ("> " + story.block.replace("\n", "\r\n> "), 0), (altered, 1)):
        printed = server.run("git receipt verify --block - --json", code, stdin=text).stdout
        for _ in ("cold", "warm"):
            response = story.client.block(text)
            assert (response.status, response.text) == (200, printed)
    for rev, ok in (("main", True), ("topic/plain", False), ("main~1..topic/plain^", True)):
        assert story.client.verdict(rev) == server.report(rev)
        assert story.client.verdict(rev)["ok"] is ok
    assert story.client.ask("/v1/commits/topic%2Fplain").json["ok"] is False


def test_the_description_is_valid_and_current(story):
    openapi_spec_validator.validate(DESCRIPTION)
    assert json.loads(story.client.ask("/openapi.json").text) == DESCRIPTION


def test_bad_bodies(story):
    extra = json.dumps({"block": story.block, "policy": "topic/plain"})
    for body in (
        "",
        "{",
        "[]",
        "{}",
        '{"block": 1}',
        '{"block": "\\ud800"}',
        b'{"block": "\xff"}',
        "[" * 9999,
        extra,
    ):
        assert story.client.ask("/v1/verify-receipt", body).status == 400, body
    assert "whole blocks" in story.client.block(story.block[:-9]).json["error"]
    assert story.client.block(story.block.replace(story.ana.head, "1" * 40)).status == 422
    saved = b"\xef\xbb\xbf" + json.dumps({"block": story.block}).encode() + b"\r\n"
    assert story.client.ask("/v1/verify-receipt", saved).json["ok"]
    assert story.client.ask("/v1/verify-receipt").headers["Allow"] == "POST"
    assert story.client.ask("/", method="DELETE").status == 405
    assert json.loads(story.client.ask("/v1/nothing").text)["ok"] is False


def test_a_revision_is_only_a_revision(story):
    malformed = [
        "--all",
        "main..--all",
        "a...b",
        "a..b..c",
        "main@{1}",
        ":/retry",
        "main:a.txt",
        "main\n",
        "\0",
    ]
    for rev in [*malformed, "main^{tree}", "main^!", "x" * 600]:
        story.client.verdict(rev, 400)
    log = story.world.server.sh("git for-each-ref --format='%(refname)' refs/receipts").split()[0]
    for rev in ("nothing", "packed-refs", POLICY, "FETCH_HEAD", "1" * 40, "main~99", "é", log):
        story.client.verdict(rev, 404)
    story.client.verdict("main..main", 422)


def test_a_long_range_is_refused(world):
    repo = world.repository()
    commit = "commit refs/heads/main\ncommitter a <a@example.com> 1 +0000\ndata 0\n\n"
    repo.sh("git fast-import --quiet", stdin=commit * (revisions.MOST_COMMITS + 2))
    span = f"main~{revisions.MOST_COMMITS + 1}..main"
    with serving(repo, stop=signal.SIGTERM) as client:
        assert "at most 1000" in client.verdict(span, 422)["error"]
        assert client.ask(f"/commits/{span}").status == 422


def test_pages(story):
    for path in [*PAGES, "/commits/topic/plain", "/?rev=topic%2Fplain&page=1"]:
        response = story.client.ask(path)
        assert (response.status, response.headers["Content-Type"]) == (200, "text/html; charset=utf-8"), path
        assert "SECRET" not in response.text
    bad = "/?page=0 /?page=x /?rev=--all /?rev=%3Cscript%3E /files?path=../config /files?path=%00 /files?path=%FF"
    bad += " /files?path=nothing /why /why?path=new.py&line=99 /why?path=--help /why?path=:(top) /nothing /commits/"
    for path in bad.split():
        response = story.client.ask(path)
        assert response.status in (400, 404) and "<script>" not in response.text, path


def test_twenty_clients_at_once(story):
    revs = [story.ana.head[: 8 + n % 5] for n in range(40)]
    with ThreadPoolExecutor(20) as pool:
        assert all(report["ok"] for report in pool.map(story.client.verdict, revs))


def test_the_host_header(story):
    for host in (
        "example.com",
        "localhost.example.com",
        "127.0.0.1.example.com:80",
        "localhost:1@example.com",
        "",
    ):
        for path in ("/", "/v1/commits/main"):
            response = story.client.ask(path, headers={"Host": host})
            assert response.status == 403 and "retry" not in response.text
    for host in ("localhost", "LOCALHOST:8000", "[::1]:8000"):
        assert story.client.ask("/v1/commits/main", headers={"Host": host}).status == 200


def test_large_requests(story):
    client, start = story.client, b"POST /v1/verify-receipt HTTP/1.1\r\nHost: localhost\r\n"
    with client.raw(start + b"Content-Length: 9999999999\r\n\r\n") as unsent:
        assert unsent.recv(12) == b"HTTP/1.1 413"
    body = b" " * (guards.BODY_BYTES + 1)
    assert client.ask("/v1/verify-receipt", body).status == 413
    assert client.ask("/v1/verify-receipt", iter([body])).status == 413
    with client.raw(start + b"X: " + b"x" * guards.HEAD_BYTES + b"\r\n\r\n") as large:
        assert large.recv(12) in (b"HTTP/1.1 431", b"HTTP/1.1 400")
    for broken in (b"\x16\x03\x01\r\n\r\n", start + b"Transfer-Encoding: chunked\r\n\r\nzz\r\n"):
        with client.raw(broken) as connection:
            assert connection.recv(12) == b"HTTP/1.1 400"


def test_slow_clients_are_cut_off_and_hold_up_nobody(story):
    start = b"POST /v1/verify-receipt HTTP/1.1\r\nHost: localhost\r\n"
    slow = [story.client.raw(data) for data in (b"", start, start + b"Content-Length: 9\r\n\r\n{") * 7]
    assert story.client.verdict("main")["ok"]
    for connection in slow:
        with connection, suppress(ConnectionResetError):
            assert connection.recv(1) == b""


def test_private_text_is_only_for_the_token(story, tmp_path):
    private = ("/commits/HEAD", "/why?path=new.py&line=1")
    story.ana.sh("echo SECRET-STASH >> a.txt; git stash -q")
    with serving(story.ana, GIT_RECEIPT_TOKEN=TOKEN) as client:
        for path in PAGES:
            response = client.ask(path, headers=BEARER)
            assert response.status == 200 and "SECRET" not in response.text
        for rev in ("stash", story.ana.sh("git rev-parse stash")):
            assert client.ask(f"/files?rev={rev}&path=a.txt", headers=BEARER).status == 404
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbf" + TOKEN.encode() + b"\r\n")
    basic = {"Authorization": "Basic " + base64.b64encode(f"anyone:{TOKEN}".encode()).decode()}
    with serving(story.ana, "--private", "--token-file", tmp_path / "token") as client:
        for path in private:
            for headers in (BEARER, basic):
                assert "SECRET-PROMPT" in client.ask(path, headers=headers).text
            for given in ("", "Bearer", f"Bearer {TOKEN}x", f"Token {TOKEN}", "Basic é", "Bearer é"):
                response = client.ask(path, headers={"Authorization": given})
                assert response.status == 401 and "SECRET" not in response.text
                assert response.headers["WWW-Authenticate"].startswith("Basic ")
        assert "SECRET" not in client.ask("/v1/commits/HEAD", headers=BEARER).text


def test_a_readers_key_opens_private_text_on_the_server(story):
    with serving(story.world.server, "--private", "-i", story.key, GIT_RECEIPT_TOKEN=TOKEN) as client:
        assert "SECRET-PROMPT" in client.ask("/why?path=new.py&line=1", headers=BEARER).text


def test_a_repository_with_no_commit(world):
    with serving(world.repository(options="--bare")) as client:
        assert client.ask("/").status == 200
        client.verdict("HEAD", 404)


def test_what_needs_a_token(story):
    for options in ("--host 127.0.0.2", "--private"):
        assert "needs a token" in story.ana.says(f"git receipt serve --port 0 {options}", 2)
    assert "16 to" in story.ana.says("git receipt serve --port 0", 2, GIT_RECEIPT_TOKEN="short")
    assert "another --port" in story.ana.says(f"git receipt serve --port {story.client.address[1]}", 2)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has all of 127/8 on loopback")
def test_another_address(story):
    with serving(story.world.server, "--host", "127.0.0.2", GIT_RECEIPT_TOKEN=TOKEN) as client:
        client.verdict("main", 401)
        assert client.ask("/v1/commits/main", headers=BEARER | {"Host": "receipts.example.com"}).json["ok"]


def test_pushes_and_revocations_show_at_once(world, ana):
    first = ana.record("a.txt", 1)
    ana.push()
    mirror = world.clone(options="--mirror")
    with serving(world.server) as own, serving(mirror) as copy:

        def verdicts(rev):
            mirror.sh("git remote update")
            assert own.verdict(rev) == copy.verdict(rev)
            return own.verdict(rev)

        assert verdicts("main")["commits"][0]["commit"] == first
        second = ana.record("a.txt", 2)
        ana.push()
        assert copy.verdict("main")["commits"][0]["commit"] == first
        assert verdicts("main")["commits"][0]["commit"] == second
        assert verdicts(first)["ok"]
        world.upstream(f"sed -i.old 's/^key = /revoked = true\\n&/' {POLICY}; rm {POLICY}.old")
        mirror.sh("git receipt fetch")
        assert not copy.verdict(first)["ok"]
        assert verdicts(first)["commits"][0]["layers"]["signature"]["reason"] == "revoked"
        world.server.sh(f"git branch trunk {second}")
        assert not own.verdict(first)["ok"]
        world.server.sh("git symbolic-ref HEAD refs/heads/trunk")
        assert (own.verdict(first)["ok"], own.verdict(first)["policy"]["source"]) == (True, "trunk")


def test_a_new_clone_gets_its_receipts_before_it_answers(story):
    new = story.world.clone()
    with serving(new) as client:
        before = files(new.path)
        assert client.verdict("HEAD")["ok"]
        assert not client.verdict("origin/topic/plain")["ok"]
    assert files(new.path) == before
    cut_off = story.world.clone()
    cut_off.sh("git remote set-url origin ../missing")
    refused = cut_off.run("git receipt serve --port 0", 2)
    assert (refused.stdout, "missing" in refused.stderr) == ("", True)


def test_a_shallow_clone_cannot_tell(story):
    shallow = story.world.clone(options="--depth 1")
    shallow.sh("git receipt fetch")
    with serving(shallow) as client:
        assert "shallow" in client.verdict("HEAD", 503)["error"]
        assert client.block(story.block).status == 503
        shallow.sh("git fetch -q --unshallow")
        assert client.verdict("HEAD")["ok"]


def test_a_partial_clone_fetches_nothing(story):
    story.world.server.sh("git config uploadpack.allowFilter true")
    partial = story.world.clone(options="--mirror --filter=blob:none")
    before = files(partial.path)
    with serving(partial) as client:
        client.verdict("HEAD", 503)
        assert client.ask("/files?path=a.txt").status == 503
    assert files(partial.path) == before


def test_dates_in_the_policy_end_an_answer():
    def until(tip="1" * 40, **policy):
        return state.holds_until(Current(Policy(**policy), "main", tip, lambda: None))

    def retired(year):
        return Signer("ana", "ssh-ed25519 AAAA", retired=datetime(year, 1, 1, tzinfo=UTC))

    assert until() == until(signers=(retired(2000),)) == float("inf")
    assert until(signers=(retired(2999), retired(2998))) == retired(2998).retired.timestamp()
    assert until(gates={"test": Gate("true", stale_after_days=1)}) <= time.time() + 1
    assert until(tip=None) <= time.time()


def test_the_cache_is_bounded_and_expires():
    kept = cache.Cache()
    kept.put("old", cache.Answer(b"x", time.time()))
    assert kept.get("old") is None
    for key in range(cache.MOST_ANSWERS + 1):
        kept.put(key, cache.Answer(b"x", float("inf")))
    assert (kept.get(0), kept.get(1)) == (None, b"x")
    kept.put("large", cache.Answer(bytes(cache.MOST_BYTES - 1), float("inf")))
    assert (kept.get(2), kept.get(1)) == (None, b"x")


def test_errors_name_no_folder():
    error = GitError("cannot open '/srv/our repos/a.git/HEAD' or /etc/gitconfig for origin/main")
    told = errors.for_client(error, [Path("/srv/our repos/a.git")])
    assert (told.status, told.cause) == (503, "cannot open '(a path)' or (a path) for origin/main")


def test_no_other_command_imports_the_server():
    script = "import sys, git_receipt.cli.generate as g; g.files(); print({'starlette', 'uvicorn'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
