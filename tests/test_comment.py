"""`git receipt ci --comment`, against doubles of the forges."""

import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from types import SimpleNamespace

import msgspec
import pytest
from agent import Claude
from forge_doubles import STRANGER, TOKEN, Gitea, GitHub, GitLab
from markdown_it import MarkdownIt
from msgspec.structs import replace
from test_ci import checkout
from test_why import with_reader
from world import World

from git_receipt.errors import ReceiptError
from git_receipt.forges import client
from git_receipt.report import annotations, comment
from git_receipt.report.review import Review
from git_receipt.report.tasks import Place
from git_receipt.workflows import comment as keeping
from git_receipt.workflows.ci_job import Job
from git_receipt.workflows.comment import MARKER


@pytest.fixture(params=[GitHub, GitLab, Gitea])
def forge(request):
    with request.param() as double:
        yield double


@pytest.fixture
def github():
    with GitHub() as double:
        yield double


def run(job, forge, code=0, options="", event=None, **env):
    """The job for the double's pull request, as it is now."""
    repo = {"clone_url": str(job.world.origin), "full_name": "team/app"}
    pull = {"number": 1, "head": {"sha": forge.head, "repo": repo}, "base": {"ref": forge.base, "repo": repo}}
    path = job.world.root / "event.json"
    path.write_text(json.dumps(event or {"pull_request": pull}))
    env = forge.env | {"GITHUB_EVENT_PATH": str(path)} | env
    done = job.run(f"git receipt ci --comment {options}", code, **env)
    assert TOKEN not in done.stdout + done.stderr + "".join(forge.bodies)
    return done


def test_one_comment_follows_the_pull_request(world, gated, forge):
    gated.sh("git checkout -qb work")
    forge.head = gated.record("a.txt", 1)
    gated.push()
    job = checkout(world, "main")
    assert run(job, forge).stderr == ""
    (body,) = forge.bodies
    assert body.startswith(f"{MARKER}\n### ✅ git-receipt: passed, verified")
    assert "test passed" in body.split("<details>")[0]
    gated.write("Dockerfile", "FROM scratch\n")
    forge.head = gated.commit()
    gated.push("--no-verify origin HEAD")
    done = run(job, forge, 1)
    assert ("::error file=Dockerfile," in done.stdout) == (not isinstance(forge, GitLab))
    glance = forge.bodies[0].split("<details>")[0]
    assert "failed, unverified" in glance and "git receipt amend" in glance
    assert f"[`Dockerfile`]({forge.url}/{forge.files}/{forge.head}/Dockerfile)" in glance
    run(job, forge, 1)
    job.sh("git remote set-url origin file:///absent")
    run(job, forge, 2)
    assert "could not be checked" in forge.bodies[0] and "unverified" not in forge.bodies[0]
    assert forge.writes == ["POST", forge.edit_method, forge.edit_method]


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """An agent skips a test and claims too much. Its author, who is a reader, has the keys and the journal."""
    world = World(tmp_path_factory.mktemp("comment"))
    ana, _ = with_reader(world)
    ana.add_policy(bottom='\n[gates.lint]\nrun = "true"\n')
    ana.write("tests/test_retry.py", "def test_retry():\n    assert retry()\n")
    ana.commit()
    ana.sh("git push -q --no-verify; git checkout -qb work")
    claude = Claude(ana).prompt("SECRET-PROMPT").write("auth/retry.py", "def retry():\n    return 1\n")
    claude.write("tests/test_retry.py", "@pytest.mark.skip\ndef test_retry():\n    assert retry()\n")
    claude.bash(f"rm -rf {world.root}/SECRET-COMMAND")
    claude.call("Bash", {"command": "pytest"}, lambda: "==== 1 failed, 2 passed in 0.10s ====")
    claude.stop("SECRET-ANSWER. All tests pass.").end()
    head = ana.commit("Retry the login")
    ana.sh("git receipt gate lint")
    ana.push()
    shown = msgspec.convert(ana.json("show origin/main..HEAD"), Review)
    return SimpleNamespace(ana=ana, head=head, review=shown, job=checkout(world, "main"))


def test_a_glance_has_it_all_and_nothing_private(story, github):
    github.head = story.head
    assert "SECRET-PROMPT" in story.ana.sh("git receipt show --private")
    done = run(story.ana, github, options="--code-quality ../quality.json")
    (body,) = github.bodies
    print(body, done.stdout)
    assert "SECRET" not in body + done.stdout + story.ana.read("../quality.json")
    glance = body.split("<details>")[0]
    for text in ("contradicted", "lint passed", "100% agent", "$0.0", "/tests/test_retry.py?plain=1#L1)"):
        assert text in glance
    assert re.findall(r"(?m)^(\d)\. ", glance) == ["1", "2", "3"]
    assert (
        "\n::warning file=tests/test_retry.py,line=1,title=git-receipt%3A tests-skipped::"
        in f"\n{done.stdout}"
    )
    first = json.loads(story.ana.read("../quality.json"))[0]
    assert first["location"] == {"path": "tests/test_retry.py", "lines": {"begin": 1}}
    assert first.keys() == {"description", "check_name", "fingerprint", "severity", "location"}


def test_a_read_only_token_is_one_line_and_json_stays_whole(story, forge):
    forge.head, forge.read_only = story.head, True
    done = run(story.job, forge, options="--json")
    assert json.loads(done.stdout)["ok"]
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith("::")]
    assert "could not comment: the forge answered 403" in line and re.search("write|`api` scope", line)
    assert ("::warning" in done.stderr) == (not isinstance(forge, GitLab))


def test_a_rerun_with_no_verdict_withdraws_the_pass_of_a_retargeted_pull_request(story, github):
    github.head, github.base = story.head, "absent"
    github.add(ours("passed"))
    repo = {"clone_url": str(story.job.world.origin)}
    pull = {"number": 1, "head": {"sha": story.head, "repo": repo}, "base": {"ref": "main", "repo": repo}}
    run(story.job, github, 2, event={"pull_request": pull}, GITHUB_RUN_ATTEMPT="2")
    assert "could not be checked" in github.bodies[0]


def test_a_push_comments_nowhere(story, github):
    event = {"ref": "refs/heads/work", "before": "0" * 40, "after": story.head}
    done = run(story.job, github, event=event | {"repository": {"default_branch": "main"}}, GITHUB_TOKEN="")
    assert (done.stderr, github.requests) == ("", [])


def keep(forge, text, head=None, **env):
    keeping.keep_current(forge.env | env, Job(head or forge.head, "main", number=1), lambda _: text)


def ours(text):
    return f"{MARKER}\n{text}"


def test_only_its_own_comment_is_touched_on_any_page(forge):
    forge.add(ours("forged"), STRANGER)
    forge.add(f"> {ours('quoted by another workflow')}")
    for number in range(230):
        forge.add(str(number), STRANGER)
    forge.comments[5][forge.author_field] = None
    others = forge.bodies
    keep(forge, "one")
    keep(forge, "two")
    assert forge.bodies == [*others, ours("two")] and forge.writes == ["POST", forge.edit_method]


@pytest.mark.parametrize("login", ["maintainer", "an-app[bot]"])
def test_another_kind_of_token_knows_its_comment(github, login):
    github.add(ours("of the job's own token"))
    github.account = {"id": 1, "login": login}
    keep(github, "one", GITHUB_TOKEN="", GH_TOKEN=TOKEN)
    keep(github, "two")
    assert github.bodies == [ours("of the job's own token"), ours("two")] and github.writes == [
        "POST",
        "PATCH",
    ]


@pytest.mark.parametrize("kind", [GitHub, Gitea])
def test_a_token_that_may_not_ask_who_it_is(kind):
    with kind() as forge:
        forge.who = lambda path: (403, {}) if path.endswith(("user", "graphql")) else None
        keep(forge, "one")
        keep(forge, "two")
        assert forge.writes == ["POST", "PATCH"]
        forge.comments, forge.account = [], {"id": 3, "login": "other"}
        keep(forge, "one")
        keep(forge, "two")
        assert forge.bodies == [ours("two")]


def test_two_jobs_that_race_leave_one_comment(forge):
    both = threading.Barrier(2, timeout=60)

    def intercept(request):
        if request.method == "POST" and "body" in request.body:
            both.wait()

    forge.intercept = intercept
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda text: keep(forge, text), ["one", "two"]))
    assert forge.writes.count("POST") == 2 and len(forge.bodies) == 1


@pytest.mark.parametrize("change", [{"head": "b" * 40}, {"base": "release"}])
@pytest.mark.parametrize("bodies", [[], [ours("newer")]])
def test_an_older_run_writes_nothing(forge, change, bodies):
    for body in bodies:
        forge.add(body)
    vars(forge).update(change)
    with pytest.raises(keeping.Outdated):
        keep(forge, "older", "a" * 40)
    assert forge.writes == []


def test_an_older_run_that_is_overtaken_takes_its_comment_back(forge):
    def overtake(request):
        if request.method == "POST" and "body" in request.body:
            forge.head = "b" * 40
            forge.add(ours("newer"))

    forge.intercept = overtake
    with pytest.raises(keeping.Outdated):
        keep(forge, "older")
    assert forge.bodies == [ours("newer")]


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(client, "time", SimpleNamespace(sleep=seconds.append, time=time.time))
    return seconds


def refuse_writes(forge, *answers):
    left = list(answers)
    forge.intercept = lambda request: left.pop() if left and "body" in (request.body or {}) else None


@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (429, "", lambda now: {"Retry-After": "7"}, 7),
        (403, "", lambda now: {"Retry-After": formatdate(now + 30, usegmt=True)}, 30),
        (403, "", lambda now: {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(now + 40)}, 40),
        (429, "", lambda now: {"RateLimit-Remaining": "0", "RateLimit-Reset": str(now + 20)}, 20),
        (403, "You have exceeded a secondary rate limit", lambda now: {}, 60),
        (502, "", lambda now: {}, 1),
    ],
)
def test_it_waits_as_long_as_the_forge_asks(github, waits, status, message, headers, seconds):
    github.clock = 1_000_000_000
    refuse_writes(github, (status, {"message": message}, headers(github.clock)))
    keep(github, "one")
    assert (waits, github.bodies) == ([seconds], [ours("one")])


@pytest.mark.parametrize(("after", "waited"), [("3600", []), ("50", [50]), ("1", [1, 1, 1])])
def test_waiting_is_bounded(github, waits, after, waited):
    refuse_writes(github, *[(429, {}, {"Retry-After": after})] * 10)
    with pytest.raises(ReceiptError, match="429"):
        keep(github, "one")
    assert waits == waited


def test_a_push_during_the_wait_is_seen(github, waits, monkeypatch):
    github.add(ours("newer"))
    refuse_writes(github, (429, {}, {"Retry-After": "5"}))
    monkeypatch.setattr(client.time, "sleep", lambda _: setattr(github, "head", "b" * 40))
    with pytest.raises(keeping.Outdated):
        keep(github, "older")
    assert github.bodies == [ours("newer")]


def test_a_forge_that_stalls_is_given_up(github, monkeypatch):
    released = threading.Event()
    github.intercept = lambda request: released.wait(60) and (400, {})
    monkeypatch.setattr(keeping, "_SECONDS", 0.1)
    with pytest.raises(ReceiptError, match="took more than"):
        keep(github, "one")
    released.set()


@pytest.mark.parametrize("how", ["redirect", "link", "userinfo"])
def test_the_token_goes_to_no_other_host(forge, github, how):
    answer = {
        "redirect": (307, {}, {"Location": f"{github.url}/x"}),
        "link": (200, [], {"Link": f'<{github.url}/x>; rel="next"'}),
        "userinfo": (302, {}, {"Location": github.url.replace("://", f"://{forge.url[7:]}@")}),
    }[how]
    forge.intercept = lambda request: answer if forge.listing in request.path else None
    with pytest.raises(ReceiptError, match="another host"):
        keep(forge, "one")
    assert github.requests == []


def test_a_renamed_repository_is_followed_and_netrc_is_not_used(github, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login a password b\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))

    def moved(request):
        return (
            (301, {}, {"Location": request.path.replace("/old/", "/app/")})
            if "/old/" in request.path
            else None
        )

    github.intercept = moved
    keep(github, "one", GITHUB_REPOSITORY="team/old")
    assert github.bodies == [ours("one")]


@pytest.mark.parametrize(
    "answer",
    [
        (400, {"message": f"no {TOKEN}"}),
        (200, f"<html>{TOKEN}".encode()),
        (200, {"id": TOKEN}),
        (200, [{"id": TOKEN}]),
        (200, [None]),
        (200, [], {"Link": '<?page=1>; rel="next"'}),
        (302, {}, {"Location": "?again"}),
    ],
)
def test_a_bad_answer_is_an_error_without_the_token(forge, answer):
    forge.intercept = lambda request: answer if forge.listing in request.path else None
    with pytest.raises(ReceiptError) as raised:
        keep(forge, "one")
    assert TOKEN not in raised.value.cause + raised.value.remedy


@pytest.mark.parametrize(("token", "said"), [("", "is not set"), (f"{TOKEN}\nx", "holds a space")])
def test_a_bad_token_is_sent_nowhere(forge, token, said):
    with pytest.raises(ReceiptError, match=said):
        keep(forge, "one", GITHUB_TOKEN=token, GITLAB_TOKEN=token, CI_JOB_TOKEN="job")
    assert forge.requests == []


def test_no_verdict_quotes_no_credential():
    assert "hunter2" not in comment.undecided("a" * 40, "cannot fetch https://ci:hunter2@forge.example/x", "")


def with_text(review, text):
    """The review as a failure, with `text` in each field that a user can fill."""
    free = {
        "title",
        "path",
        "summary",
        "next",
        "detail",
        "name",
        "source",
        "model",
        "agent",
        "branch",
        "runner",
    }
    free |= {"paths", "signers", "agents"}

    def filled(value, key=None):
        if isinstance(value, dict):
            return {name: filled(item, name) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [filled(item, key) for item in value]
        return text if key in free and isinstance(value, str) else value

    review = msgspec.convert(filled(msgspec.to_builtins(review)), Review)
    return replace(review, ok=False, commits=tuple(replace(commit, ok=False) for commit in review.commits))


@pytest.mark.parametrize(
    "text",
    ["@EVIL #1", "\n/close EVIL\r/merge", "`EVIL`` | ```", "</details><img src=EVIL>", "x) [EVIL](y) \\"],
)
def test_users_text_stays_in_code(story, text):
    files = "https://forge.example/blob"
    rendered = comment.render(with_text(story.review, text), story.head, files)
    for body in (rendered, comment.undecided(story.head, text, text)):
        assert "EVIL" in body and not re.search(r"(?m)^\s*/|\r", body)
        for block in MarkdownIt("commonmark").enable("table").parse(body):
            for token in block.children or [block]:
                assert token.type == "code_inline" or not re.search(r"EVIL|@|#\d", token.content)
                assert token.attrs.get("href", files).startswith(files)


@pytest.mark.parametrize(
    "text", ["short", "` " * 2000, "\U000e0001" * 4000, "\U0001f600" * 4000], ids=range(4)
)
def test_any_review_fits(story, text):
    review = with_text(story.review, text)
    places = tuple(Place(text, line, False) for line in range(1, 9))
    tasks = [replace(task, places=places) for task in review.tasks] * 100
    body = comment.render(replace(review, commits=review.commits * 100, tasks=tasks), story.head, "https://x")
    assert len(body.encode()) < 65_000 and body.count("<details") == body.count("</details>")
    assert "No room for" in body


def test_workflow_commands_are_escaped_and_within_the_limits(story):
    review = with_text(story.review, "a,b::c%0A\n::error::x")
    first = next(annotations.workflow_commands(review))
    assert first.startswith("::warning file=a%2Cb%3A%3Ac%250A\\n%3A%3Aerror%3A%3Ax,line=1,")
    assert first.split("::", 2)[2].startswith("a,b::c%250A\\n::error::x%0ANext: ")
    tasks = [replace(review.tasks[0], summary=f"{number}{'x' * 5000}") for number in range(30)]
    commands = list(annotations.workflow_commands(replace(review, tasks=tasks)))
    assert len(commands) == 10 and max(map(len, commands)) < 4200


def test_no_fence_is_longer_than_the_forges_read(story):
    assert "`" * 81 not in comment.render(
        with_text(story.review, "`" * 90 + " @EVIL"), story.head, "https://x"
    )


def test_commits_that_fail_alike_do_not_hide_other_places(story):
    first, *others = story.review.tasks
    body = comment.render(
        replace(story.review, tasks=(first, first, first, *others)), story.head, "https://x"
    )
    assert "Sensitive files changed" in body.split("<details>")[0] and body.count(first.summary) == 3
