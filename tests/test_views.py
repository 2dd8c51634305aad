"""Every view is drawn from the verified result, works from a clean clone, and keeps hostile text as text."""

import asyncio
import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess
import sys
import textwrap
from html.parser import HTMLParser
from pathlib import Path

import duckdb
import msgspec
import pytest
from agent import Claude
from markdown_it import MarkdownIt
from test_forges import UPSTREAM, branch
from world import POLICY, ROOT, World, need, validator

from git_receipt.evidence.manifest import Cost
from git_receipt.report import outline, tasks
from git_receipt.verifier.result import CommitResult

HOSTILE = "<img src=x onerror=alert(1)>\x1b[2J\u202e`[a](https://evil.example)|@all"
BRANCH = "=cmd|<script>`x`"


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """An agent's commit that gives each rule something to find, as its author has it and as a reviewer does."""
    world = World(tmp_path_factory.mktemp("story"))
    ana = world.project(policy='[gates.test]\nrun = "echo PRIVATE-$((6*7))"\n')
    ana.sh("mkdir tests; echo one > tests/test_a.py; echo two > tests/test_b.py; echo hi > AGENTS.md")
    ana.commit()
    ana.sh(f"git push -q; git receipt install claude; git checkout -qb '{BRANCH}'; git push -q")
    claude = (
        Claude(ana)
        .prompt()
        .write("a.txt", ana.read("a.txt") + f"agent {HOSTILE}\n")
        .write(HOSTILE.replace("/", ""), "x\n")
    )
    claude.bash("rm tests/test_a.py; echo weaker > tests/test_b.py; echo more >> AGENTS.md # PRIVATE")
    claude.bash(
        "mkdir -p .github/workflows; echo x | tee .github/workflows/ci.yml package.json auth.py; echo '# x' >> "
        + POLICY
    )
    claude.fire("PreToolUse", tool_name="Bash", tool_input={"command": "sudo reboot"}, tool_use_id="denied")
    claude.fire("PermissionDenied", tool_use_id="denied")
    claude.stop()
    ana.sh(
        'echo by hand >> a.txt; git receipt mark "$TEXT"; git receipt gate; git add -A; git commit -qm "$TEXT"',
        TEXT=HOSTILE,
    )
    ana.push("origin HEAD:refs/heads/work")
    return ana, world.clone(options="-b work")


@pytest.mark.parametrize("folder", [".gitea", ".forgejo"])
def test_a_workflow_of_another_forge_is_a_change_to_ci(ana, folder):
    ana.sh(f"git receipt start; mkdir -p {folder}/workflows; echo x > {folder}/workflows/ci.yml")
    ana.commit()
    assert [task["rule"] for task in ana.json("show")["tasks"]] == ["ci-changed"]


def test_look_here_first(story):
    _, visitor = story
    review = visitor.json("show")
    assert [(task["rank"], task["rule"]) for task in review["tasks"]] == list(
        enumerate(
            "tests-deleted policy-changed ci-changed instructions-changed sensitive-file risky-command denied "
            "dependencies-changed outside-any-turn tests-changed-with-code".split(),
            1,
        )
    )
    for task in review["tasks"]:
        assert task["evidence"] and task["verified"] and visitor.sh(task["next"])
    claims = review["commits"][0]["claims"]
    assert (claims["agents"], claims["lines"]["a.txt"], claims["branch"]) == (
        ["claude"],
        {"agent": 1, "between-turns": 1},
        BRANCH,
    )
    assert [file["path"] for file in claims["instructions"]] == ["AGENTS.md"]
    text = visitor.sh("git receipt show")
    for said in (
        "PASS verified",
        "ana@example.com",
        "claude (claude-sonnet-4-5)",
        "5,000 tokens in",
        "test passed",
        "50% agent",
    ):
        assert said in text


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_an_untrusted_receipt_is_marked_and_no_shared_view_has_withheld_detail(story, form):
    ana, visitor = story
    assert "UNVERIFIED" not in (shown := ana.sh(f"git receipt show --format {form}"))
    assert "PRIVATE-42" not in shown and "# PRIVATE" not in shown
    visitor.write("../nobody.toml", "")
    assert visitor.sh(f"git receipt show --format {form} --policy ../nobody.toml").count("UNVERIFIED") > 5


@pytest.mark.parametrize(
    "command",
    [
        "show",
        "show --format markdown",
        "show --format html",
        "verify",
        "log",
        "replay",
        "blame a.txt",
        "status",
    ],
)
def test_no_escape_sequence_gets_through(story, command):
    said = story[0].says(f"git receipt {command}")
    assert "\x1b" not in said and "\u202e" not in said


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs


def test_markdown_stays_text(story):
    html = MarkdownIt("commonmark").enable("table").render(story[1].sh("git receipt show --format markdown"))
    assert Tags(html).tags <= set(
        "h3 p strong code ol li sub br details summary table thead tbody tr th td".split()
    )
    assert "@all" in html and "@all" not in re.sub("<code>.*?</code>", "", html)


def test_the_page_in_chromium(story):
    from playwright.sync_api import sync_playwright

    _, visitor = story
    visitor.sh("git receipt show --format html > ../page.html")
    parsed = Tags(visitor.read("../page.html"))
    assert not parsed.tags & {"img", "script"}
    links = {value[1:] for name, value in parsed.attributes if name == "href" and value != "data:,"}
    assert links and links <= {value for name, value in parsed.attributes if name == "id"}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=need("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        page, requests, colours = browser.new_page(viewport={"width": 360, "height": 740}), [], set()
        page.on("request", lambda request: requests.append(request.url))
        page.goto((visitor.path.parent / "page.html").as_uri())
        assert len(requests) == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            for selector in ("body", "tr.by-agent", "tr.by-between-turns", "tr.removed"):
                colours.add(page.locator(selector).first.evaluate("e => getComputedStyle(e).backgroundColor"))
        assert len(colours) == 8
        by_hand = page.locator("tr.by-between-turns").inner_text()
        assert "by hand" in by_hand and "no agent seen" in by_hand
        assert "between" not in page.locator("body").inner_text()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert page.locator(":target").is_visible()
        page.locator("summary").first.press("Enter")
        assert not page.locator("details").first.evaluate("e => e.open")


def test_replay_filters_and_has_detail_only_where_it_was_recorded(story):
    ana, visitor = story
    assert "# PRIVATE" in ana.sh("git receipt replay --type command") and "| PRIVATE-42" in ana.sh(
        "git receipt replay"
    )
    assert "# PRIVATE" not in visitor.sh("git receipt replay")
    assert [event["sequence"] for event in visitor.json("replay --sequence 2-4")["events"]] == [2, 3, 4]
    assert [event["type"] for event in visitor.json("replay --type gate")["events"]] == [
        "gate.start",
        "gate.result",
    ]
    assert [(e["type"], e["file"]) for e in visitor.json("replay --file a.txt")["events"]] == [
        ("file.written", "a.txt")
    ]


def test_replay_shows_a_one_off_gates_command_only_where_it_ran(world, ana):
    ana.sh("git receipt start; echo x >> a.txt; git receipt gate once -- echo PRIVATE; git commit -qam work")
    ana.push()
    assert "once: echo PRIVATE" in ana.sh("git receipt replay --type gate.start")
    assert "once: [withheld]" in world.clone().sh("git receipt replay --type gate.start")
    assert "PRIVATE" not in ana.sh("git receipt show --format html; git receipt show --json")


def test_work_with_no_agent_says_so_and_costs_zero():
    assert outline.share({"between-turns": 3}) == "+3, no agent seen"
    assert outline.share({"between-turns": 3, "agent": 1, "unknown": 1}) == "+5, 20% agent, 1 unknown"
    assert outline.share({"unknown": 2}) == "+2"
    assert outline.spent(Cost(0, 0, 0, (), (), 0, 0)).startswith("$0.00; 0 tokens in")


def test_lines_with_no_agent_stand_out_only_beside_an_agents(story):
    result = msgspec.convert(story[1].report()["commits"][0], CommitResult)

    def rules(counts):
        return [task.rule for task in tasks.of(result, [], {"a.txt": counts}, True)]

    assert "outside-any-turn" in rules({"between-turns": 1, "agent": 1})
    assert "outside-any-turn" not in rules({"between-turns": 2})


def test_log(story):
    ana, visitor = story
    assert [commit["grade"] for commit in visitor.json("log")["commits"]] == [
        "verified",
        "unverified",
        "unverified",
    ]
    (session,) = ana.json("log -n 1")["sessions"]
    assert (session["state"], session["agents"], session["commit"]) == ("committed", ["claude"], ana.head)


def test_stats_keep_unknown_cost_unknown_and_load_into_duckdb(story, tmp_path):
    _, visitor = story
    stats = visitor.json("stats")
    assert (stats["total"]["usd"], stats["total"]["usd_unknown_commits"], stats["total"]["recorded"]) == (
        None,
        2,
        1,
    )
    (model,) = stats["by_model"]
    assert (model["name"], model["usd"], model["agent_share"]) == (
        "claude-sonnet-4-5",
        pytest.approx(0.01575),
        round(8 / 9, 4),
    )
    assert "$0.02 + 2 unrecorded" in visitor.sh("git receipt stats")
    visitor.sh(
        f"for n in one two; do for f in jsonl csv; do git receipt stats --format $f > {tmp_path}/$n.$f; done; done"
    )
    for line in (tmp_path / "one.jsonl").read_text().splitlines():
        validator("stats-row").validate(json.loads(line))
    (query,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/review.md").read_text(), re.DOTALL)
    for source in (f"read_json('{tmp_path}/*.jsonl')", f"read_csv('{tmp_path}/*.csv')"):
        rows = duckdb.sql(query.replace("read_json('stats/*.jsonl')", source)).fetchall()
        assert [row[2:] for row in rows] == [(6, 2, pytest.approx(0.0315), 4)]


def test_csv_holds_no_formula_and_a_cherry_pick_counts_once(world, ana):
    ana.sh("git branch work; echo x >> b.txt; git commit -qam plain --author 'x <=cmd()@example.com>'")
    ana.sh("git receipt install claude; git checkout -q work")
    Claude(ana).turn("echo x >> a.txt; git commit -qam work").end()
    ana.sh("git checkout -q main; git cherry-pick work; git merge -q --no-edit work")
    rows = list(csv.DictReader(io.StringIO(ana.sh("git receipt stats --format csv"))))
    assert "'=cmd()@example.com" in [row["person"] for row in rows]
    assert sorted(row["input_tokens"] for row in rows) == ["", "", "0", "2000"]


def test_the_block_survives_quoting_and_no_field_can_be_changed(story):
    ana, visitor = story
    block = ana.sh("git receipt show --format block")
    assert len(block) < 1200 and "signer: ana@example.com;" in block and "gates: test=passed;" in block
    wrapped = "\r\n".join("> > " + part for line in block.splitlines() for part in textwrap.wrap(line, 30))
    for text in (block, f"\ufeffAs I said:\n```\n{wrapped}\n```\nThanks; bye", json.dumps(block)):
        visitor.sh("git receipt verify --block -", stdin=text)
    for field in ("receipt", "signer", "time", "patch", "gates", "verdict"):
        altered = block.replace(f"\n{field}: ", f"\n{field}: 1")
        assert f"differ in: {field}" in visitor.sh(
            "git receipt verify --block -", 1, stdin=block + "\n" + altered
        )
    visitor.sh(
        "git receipt verify --block -", 1, stdin=block.replace(ana.head, ana.sh("git rev-parse HEAD^"))
    )
    for text in ("", block[:-5], block + block.replace("time:", "gates: all;\ntime:")):
        visitor.sh("git receipt verify --block -", 2, stdin=text)


def test_a_block_stays_short(world):
    ana = world.project(
        policy="".join(f'[gates."{n} ;{"x" * 200}"]\nrun = "true"\nrequired = false\n' for n in range(50))
    )
    ana.write(POLICY, ana.read(POLICY).replace("ana@example.com", "Ana; é " * 50))
    ana.sh("git commit -qam policy; git push -q")
    ana.record("a.txt", 1)
    assert len(ana.sh("git receipt show --format block | tee ../block")) < 1200
    ana.sh("git receipt verify --block ../block")


def test_an_export_verifies_in_a_clone_with_no_receipt_refs(story, tmp_path):
    ana, _ = story
    out, clean = tmp_path / "out", ana.world.clone(options="-b work")
    ana.sh(f"git receipt export -o {out}; git receipt export --withheld -o {tmp_path}/more")
    assert "+by hand" in (out / "final.patch").read_text() and "exists already" in ana.says(
        f"git receipt export -o {out}", 2
    )
    clean.passes(f"--from {out}")
    assert [
        "# PRIVATE" in clean.sh(f"git receipt replay --from {path}") for path in (out, tmp_path / "more")
    ] == [False, True]
    assert clean.sh("git for-each-ref refs/receipts refs/notes") == ""
    patch = (out / "final.patch").read_bytes()
    for altered in (patch.replace(b"+by hand", b"+by foot"), b"All reviewed.\n" + patch, b""):
        (out / "final.patch").write_bytes(altered)
        clean.fails("integrity", "altered-export", f"--from {out}")
    (out / "final.patch").write_bytes(patch)
    # The author's clone has every artifact, and must not fall back on them.
    artifact = next(path for path in (out / "artifacts").rglob("*") if path.is_file())
    artifact.rename(tmp_path / "outside")
    ana.fails("integrity", "missing-artifact", f"--from {out}")
    artifact.symlink_to(tmp_path / "outside")
    assert "nothing outside" in ana.says(f"git receipt verify --from {out}", 2)
    shutil.rmtree(out / "artifacts")
    (out / "artifacts").symlink_to(tmp_path / "more/artifacts")
    ana.fails("integrity", "missing-artifact", f"--from {out}")


@pytest.mark.parametrize(
    ("how", "rev"), [("squash", "HEAD"), ("rebase", "HEAD"), ("rebase", "HEAD~3..HEAD"), ("merge", "HEAD")]
)
def test_an_export_of_landed_work(world, gated, how, rev):
    branch(gated)
    world.upstream(UPSTREAM)
    world.land("work", how).sh(f"git receipt export {rev} -o ../out; git receipt show {rev} --format html")
    world.clone().passes("--from ../out")


def test_mcp_through_the_sdks_client(story):
    from mcp import Client, StdioServerParameters

    ana, visitor = story
    refs = visitor.sh("git receipt fetch > /dev/null; git for-each-ref")

    async def talk():
        async with Client(
            StdioServerParameters(
                command=need("git-receipt"), args=["mcp"], cwd=visitor.path, env=visitor.env
            )
        ) as client:
            tools = (await client.list_tools()).tools
            assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
                ("verify_receipt", "show_receipt", "list_receipts", "why"), True
            )
            assert (await client.call_tool("verify_receipt", {})).structured_content == visitor.report()
            assert (
                await client.call_tool("show_receipt", {"rev": ana.head})
            ).structured_content == visitor.json("show")
            assert (
                len((await client.call_tool("list_receipts", {"limit": 2})).structured_content["commits"])
                == 2
            )
            refused = await client.call_tool("verify_receipt", {"rev": "--output=x"})
            assert refused.is_error and "not a commit" in refused.content[0].text

    asyncio.run(talk())
    assert visitor.sh("git for-each-ref") == refs


def on_terminal(checkout, script):
    master, terminal = pty.openpty()
    subprocess.run(
        ["sh", "-ec", script],
        cwd=checkout.path,
        env=checkout.env | {"TERM": "xterm"},
        stdout=terminal,
        check=True,
    )
    os.close(terminal)
    try:
        return os.read(master, 1 << 16).decode()
    finally:
        os.close(master)


@pytest.mark.process
def test_colour_the_pager_and_a_closed_pipe(ana):
    ana.record("a.txt", 1)
    assert "\x1b[" in on_terminal(ana, "git receipt verify") and "\x1b[" in ana.sh(
        "git -c color.ui=always receipt verify"
    )
    assert "\x1b[" not in on_terminal(
        ana, "NO_COLOR=1 git receipt verify; git -c color.ui=never receipt verify"
    )
    assert "paged: " in on_terminal(ana, "git -c core.pager='sed s/^/paged:\\ /' receipt log")
    assert "paged: " not in on_terminal(ana, "git -c core.pager='sed s/^/paged:\\ /' --no-pager receipt log")
    for command in ("log", "show --json", "schema", "status"):
        assert ana.run(f"git receipt {command} | true").stderr == ""


def test_progress_shows_only_on_a_terminal_and_only_when_slow(monkeypatch, capsys):
    from git_receipt.cli import output

    for terminal, quiet, shown in ((True, -1, True), (True, 60, False), (False, -1, False)):
        monkeypatch.setattr(sys.stderr, "isatty", lambda terminal=terminal: terminal)
        monkeypatch.setattr(output, "_QUIET_SECONDS", quiet)
        assert list(output.with_progress(["a", "b"])) == ["a", "b"]
        assert ("(0/2)" in capsys.readouterr().err) == shown


@pytest.mark.process
def test_the_man_page_and_completion(ana):
    need("man")
    assert Path(sys.prefix, "share/man/man1/git-receipt.1").exists()
    assert "git receipt verify" in ana.sh("git receipt --help")
    complete = 'source <(git receipt completion bash); COMP_WORDS=({}); COMP_CWORD={}; _git_receipt; echo "${{COMPREPLY[@]}}"'
    assert ana.sh("set +e; " + complete.format("git receipt st", 2)) == "start status stop stats"
    assert ana.sh("set +e; " + complete.format("git -C . receipt verify --wo", 5)) == "--worktree"
