"""Pull requests on a real Gitea: its jobs, their tokens, the comment, and every merge button."""

import base64
import re
from contextlib import contextmanager

import pytest
from gitea import Runner, running
from world import NO_HOOKS, POLICY, World, eventually, numbered

from git_receipt.workflows.comment import MARKER

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("gitea")]

# The job of a team that checks its pull requests out, beside the one that `init --ci` writes.
CHECKED_OUT = """on: pull_request
jobs:
  checked-out:
    runs-on: ubuntu-latest
    steps:
      - run: git receipt ci --comment
"""


class Team:
    """Ana's project, where Ben may only read. She has run `install` and `init --ci`."""

    def __init__(self, gitea, world, name, private=False):
        self.gitea, self.world, self.name = gitea, world, name
        self.api = f"/repos/ana/{name}"
        self.url = f"{gitea.url}/ana/{name}.git"
        gitea.api("POST", "/user/repos", {"name": name, "default_branch": "main", "private": private})
        gitea.api("PATCH", self.api, {"has_pull_requests": True, "allow_fast_forward_only_merge": True})
        self.runner = Runner(gitea, world, f"ana/{name}")
        # A failing job need not wait for receipts, since each push has ended before its job begins.
        world.folder("runner").sh("git config --global receipt.ciWait 0")
        self.ana = ana = self.member("ana", self.url)
        for letter in "abc":
            ana.write(f"{letter}.txt", numbered(letter))
        ana.write(".gitea/workflows/checked-out.yml", CHECKED_OUT)
        ana.sh("git receipt install; git receipt init --ci gitea")
        ana.add_policy(bottom='[gates.test]\nrun = "! grep -q BROKEN a.txt"\n')
        ana.commit("Adopt receipts")
        ana.sh("git push -q -u origin main")
        eventually(lambda: not gitea.api("GET", self.api)["empty"])

    def member(self, person, url):
        checkout = self.world.folder(person)
        login = self.gitea.url.replace("://", f"://{person}:{self.gitea.tokens[person]}@")
        checkout.sh(
            f"echo {login} > ~/.git-credentials; git config --global credential.helper store; git clone -q {url} ."
        )
        return checkout

    @contextmanager
    def fork(self):
        """Ben's clone of a new fork, which he deletes afterwards. Ana trusts him, if `install` asks for that."""
        fork = self.gitea.api("POST", f"{self.api}/forks", {}, "ben")
        ben = self.member("ben", fork["clone_url"])
        if command := re.search(r"git receipt trust add [^`\n]+", ben.says("git receipt install")):
            self.ana.sh(f"git checkout -q main; git pull -q --ff-only; {command[0]}")
            self.ana.commit("Trust Ben")
            self.ana.sh("git push -q")
        try:
            yield ben
        finally:
            self.gitea.api("DELETE", f"/repos/{fork['full_name']}", person="ben")

    def tip(self, branch="main"):
        return self.ana.sh(f"git ls-remote origin refs/heads/{branch}").split()[0]

    def move_main(self, line=1):
        """Ana edits a file that the pull requests edit too."""
        self.ana.sh("git checkout -q main; git pull -q --ff-only")
        self.ana.record("a.txt", line)
        self.ana.sh("git push -q")

    def propose(self, author, branch, line):
        """A pull request of two recorded commits."""
        author.sh(f"git fetch -q {self.url} main; git checkout -qb {branch} FETCH_HEAD")
        author.record("a.txt", line)
        author.record("b.txt", line)
        author.sh("git push -q -u origin HEAD")
        return Pull(self, author, branch)

    def rendered(self, comment):
        body = {"Text": comment, "Mode": "comment"}
        status, html = self.gitea.request("POST", f"/api/v1{self.api}/markup", body, self.gitea.login("ana"))
        assert status == 200
        return html

    def visitor(self):
        return self.world.clone(url=self.url)


class Pull:
    def __init__(self, team, author, branch):
        self.team, self.gitea, self.author, self.branch = team, team.gitea, author, branch
        body = {"title": f"Change {branch}", "head": f"{author.person}:{branch}", "base": "main"}
        self.number = self.gitea.api("POST", f"{team.api}/pulls", body, author.person)["number"]
        self.api = f"{team.api}/pulls/{self.number}"
        self.thread = f"{team.api}/issues/{self.number}/comments"

    @property
    def head(self):
        return self.author.sh(f"git ls-remote origin refs/heads/{self.branch}").split()[0]

    def job(self, event="pull_request_target"):
        return self.team.runner.job(event, self.head)

    def approve(self):
        """Lets a newcomer's jobs run."""

        def runs():
            found = self.gitea.api(
                "GET", f"{self.team.api}/actions/runs?event=pull_request&head_sha={self.head}"
            )
            return found["workflow_runs"]

        eventually(runs)
        for run in runs():
            self.gitea.press("ana", run["html_url"].removeprefix(self.gitea.url) + "/approve")

    def merge(self, style):
        """Presses the button, deletes the branch, and returns the job for the push to main."""
        body = {"Do": style, "head_commit_id": self.head}

        def merged():
            status, text = self.gitea.request(
                "POST", f"/api/v1{self.api}/merge", body, self.gitea.login("ana")
            )
            # Gitea works out in the background whether it can merge.
            assert status == 200 or "try again later" in text, text
            return status == 200

        eventually(merged)
        person = self.author.person
        self.gitea.api("DELETE", f"/repos/{person}/{self.team.name}/branches/{self.branch}", person=person)
        return self.team.runner.job("push", self.team.tip())

    def comments(self):
        return self.gitea.api("GET", self.thread)


@pytest.fixture(scope="module")
def gitea(tmp_path_factory):
    with running(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture(scope="module")
def team(gitea, tmp_path_factory):
    """One project for the tests that leave its main verified, since each push to Gitea is costly."""
    return Team(gitea, World(tmp_path_factory.mktemp("team")), "project")


@pytest.fixture
def branch(request):
    return re.sub(r"\W+", "-", request.node.name).strip("-")


@pytest.mark.parametrize(
    ("style", "line", "matches"),
    [
        ("merge", 5, ["exact", "exact", "merge"]),
        ("rebase", 9, ["replayed", "exact"]),
        ("rebase-merge", 13, ["replayed", "exact", "merge"]),
        ("squash", 17, ["replayed"]),
    ],
)
def test_a_merge_button_after_main_has_moved(team, branch, style, line, matches):
    pull = team.propose(team.ana, branch, line)
    team.move_main()
    before = team.tip()
    pull.job("pull_request").ci()
    pull.merge(style).run()
    report = team.visitor().report(f"{before}..")
    assert (report["ok"], report["grade"]) == (True, "verified")
    assert [commit["match"] for commit in report["commits"]] == matches


@pytest.mark.parametrize(("update", "line", "commits"), [("merge", 21, 3), ("rebase", 25, 2)])
def test_update_branch_and_then_fast_forward(team, branch, update, line, commits):
    pull = team.propose(team.ana, branch, line)
    team.move_main()
    before = team.tip()
    team.gitea.api("POST", f"{pull.api}/update?style={update}")
    updated = pull.head
    assert updated != team.ana.sh(f"git rev-parse {branch}")
    pull.job().run()
    pull.merge("fast-forward-only").ci()
    visitor = team.visitor()
    assert visitor.passes(f"{before}..")["commit"] == updated
    assert visitor.sh(f"git rev-list --count {before}..") == str(commits)


def receipt_refs(checkout):
    return dict(
        reversed(line.split()) for line in checkout.sh("git ls-remote origin '*/receipts*'").splitlines()
    )


def test_a_forks_receipts_are_copied_after_the_merge(team, branch):
    team.move_main()
    with team.fork() as ben:
        # Gitea keeps our refs, but gives a fork none of them.
        upstream = receipt_refs(team.ana)
        assert "refs/notes/receipts" in upstream and any(ref.startswith("refs/receipts/") for ref in upstream)
        assert receipt_refs(ben) == {}
        pull = team.propose(ben, branch, 29)
        assert receipt_refs(ben)

        # Whatever its event, a fork's job has a token that may only read. On Gitea a reader may comment.
        pull.approve()
        pull.job("pull_request").ci("--comment")
        (created,) = pull.comments()
        ben.record("c.txt", 29)
        ben.sh("git push -q")
        pull.job().run()
        (edited,) = pull.comments()
        assert edited["id"] == created["id"] and pull.head[:7] in edited["body"]
        assert receipt_refs(team.ana) == upstream

        team.move_main()
        assert "copied 3 receipts" in pull.merge("squash").run()
    assert team.visitor().passes()["match"] == "replayed"


def test_with_a_secret_a_fork_can_go_as_soon_as_it_is_merged(gitea, team, branch, request):
    secret = f"{team.api}/actions/secrets/RECEIPTS_TOKEN"
    gitea.api("PUT", secret, {"data": gitea.new_token("ana", "ci", ["write:repository", "write:issue"])})
    request.addfinalizer(lambda: gitea.api("DELETE", secret))
    with team.fork() as ben:
        pull = team.propose(ben, branch, 37)
        assert "copied 2 receipts" in pull.job().run()
        (created,) = pull.comments()
        # The token lacks `read:user`, so it cannot ask whose it is.
        gitea.api("PATCH", pull.api, {"title": "Another title"})
        pull.job().run()
        assert [comment["id"] for comment in pull.comments()] == [created["id"]]
        team.move_main()
        before = team.tip()
        after_merge = pull.merge("rebase-merge")
    after_merge.run()
    team.visitor().passes(f"{before}..")


def test_an_altered_pull_request_of_a_private_project_fails_and_so_does_its_merge(gitea, world):
    team = Team(gitea, world, "altered", private=True)
    pull = team.propose(team.ana, "work", 5)
    # Gitea's own editor, which no hook sees.
    content = base64.b64encode(b"slipped in\n").decode()
    gitea.api("POST", f"{team.api}/contents/extra.txt", {"branch": "work", "content": content})
    assert "added: extra.txt" in pull.job().run(code=1)

    # Another base lets that pass, but the pass does not follow the pull request back.
    team.ana.sh("git checkout -qb lenient main")
    team.ana.add_policy('unrecorded = "allow"\n')
    team.ana.sh(f"sed -i '/^.gates.test/,$d' {POLICY}; git commit -qam Allow; git push -q origin HEAD")
    gitea.api("PATCH", pull.api, {"base": "lenient"})
    pull.job().run()
    gitea.api("PATCH", pull.api, {"base": "main"})
    pull.job().run(code=1)
    (comment,) = pull.comments()
    assert "failed" in comment["body"]

    assert "added: extra.txt" in pull.merge("squash").run(code=1)
    assert team.member("ana", team.url).uncovered() == ["extra.txt"]


def test_one_comment_is_kept_current_and_mentions_nobody(gitea, team, branch):
    ana, pull = team.ana, team.propose(team.ana, branch, 33)
    theirs = gitea.api("POST", pull.thread, {"body": f"{MARKER}\nNot the job's."}, "ben")
    first = pull.job("pull_request")

    read_only = gitea.new_token("ana", "read", ["read:repository", "read:issue", "read:user"])
    said = first.ci("--comment", token=read_only)
    assert "could not comment" in said and "403" in said and read_only not in said
    assert pull.comments() == [theirs]

    first.ci("--comment")
    _, created = pull.comments()
    assert created["user"]["login"] == "gitea-actions"
    assert "passed" in created["body"] and pull.head[:7] in created["body"]

    name = "auth/for `@ben` #1 (50%) @ben.txt"
    ana.write(name, "sensitive\n")
    ana.sh(f"git add -A; {NO_HOOKS} commit -qm '</details> ask @ben about #1 <img src=x>'; git push -q")
    pull.job().run(code=1)
    untouched, edited = pull.comments()
    assert untouched == theirs and edited["id"] == created["id"]
    assert "failed" in edited["body"] and pull.head[:7] in edited["body"]
    assert "ask @ben" in edited["body"] and name in edited["body"]

    html = team.rendered(edited["body"])
    assert "<img" not in html and html.count("<details>") == html.count("</details>") > 0
    links = re.findall(r'href="([^"]+)"', html)
    # Gitea itself links the commits' ids.
    (link,) = (link for link in links if not link.startswith(f"{gitea.url}/ana/project/commit/"))
    assert link.startswith(f"{gitea.url}/ana/project/src/commit/{pull.head}/auth/")
    assert gitea.request("GET", link.removeprefix(gitea.url))[0] == 200

    # Gitea looks for mentions when a comment is created.
    gitea.api("POST", pull.thread, {"body": edited["body"]})
    assert gitea.mentioned() == []
    gitea.api("POST", pull.thread, {"body": "ask @ben"})
    assert gitea.mentioned() == ["ben"] and '/ben"' in team.rendered("ask @ben")
